"""Everything that an answer may draw on, read from compiled tables as it is needed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.schema import Catalog
from hf_compat.rules.from_source import SourceRules
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.store.matrix import Matrix
from hf_compat.store.records import Device, Release
from hf_compat.store.results import StackResults
from hf_compat.store.tables import Tables
from hf_compat.store.timeline import Timeline
from hf_compat.versions import is_release


class StoredReleases(Mapping[str, tuple[Release, ...]]):
    def __init__(self, tables: Tables) -> None:
        self._tables, self._names = tables, dict.fromkeys(tables.list("releases", str))

    def __getitem__(self, package: str) -> tuple[Release, ...]:
        if package not in self._names:
            raise KeyError(package)
        return self._tables.get(f"releases/{package}", tuple[Release, ...]) or ()

    def __contains__(self, package: object) -> bool:
        return package in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Evidence:
    def __init__(self, tables: Tables, catalog: Catalog, device: Device) -> None:
        self.tables, self.catalog, self.device = tables, catalog, device
        self.releases = StoredReleases(tables)
        self.stacks = Matrix(tables)
        self.timeline = Timeline(self.releases, catalog.plans)
        self._rules_of: dict[ProbeCase, Sequence[int]] = {}

    @property
    def newest(self) -> date | None:
        """A user's own runs do not bring the matrix up to date."""
        return self.tables.get("newest/planned", date) or self.tables.get("newest/any", date)

    @cached_property
    def worked_around(self) -> frozenset[str | None]:
        """The probes that another probe repeats with a setting."""
        return frozenset(each.works_around for each in self.catalog.probes.values())

    @cached_property
    def source(self) -> SourceRules:
        return SourceRules(self.catalog)

    @cached_property
    def breakages(self) -> list[Rule]:
        """Those that runs have shown. `source` has the ones that were only read."""
        return [self._rule(number) for number in range(self.tables.get("rules", int) or 0)]

    def breakages_of(self, cases: Iterable[ProbeCase]) -> list[Rule]:
        return list(map(self._rule, sorted({each for case in cases for each in self._of(case)})))

    def _of(self, case: ProbeCase) -> Sequence[int]:
        if case not in self._rules_of:
            by_case = self.tables.list(f"rules/{case.probe}", tuple[str, str, int])
            self._rules_of[case] = [
                number
                for model, variant, number in by_case
                if model == ANY_MODEL or (model, variant) == case[1:]
            ]
        return self._rules_of[case]

    def _rule(self, number: int) -> Rule:
        found = self.tables.get(f"rule/{number}", Rule)
        assert found is not None
        return found

    def is_released(self, measured: StackResults) -> bool:
        """A stack with a build from source is evidence for that very build alone."""
        return all(map(is_release, self.tracked(measured).values()))

    @cached_property
    def yanked(self) -> frozenset[tuple[str, str]]:
        """Among the tracked packages' releases."""
        return frozenset(self.tables.list("yanked", tuple[str, str]))

    def tracked(self, measured: StackResults, role: str | None = None) -> dict[str, str]:
        """The stack's tracked packages, in the catalog's order."""
        return {
            name: measured.versions[name]
            for name, package in self.catalog.packages.items()
            if name in measured.versions and role in (None, package.role)
        }
