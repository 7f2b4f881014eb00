"""Opens stores as knowledge. An index by check lets a question read only what concerns it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.loading import load_catalog
from hf_compat.catalog.tables import Catalog, Model
from hf_compat.evidence import cache
from hf_compat.evidence.records import Device, Observation, Stack
from hf_compat.evidence.releases import read_releases
from hf_compat.evidence.results import StackResults, measurements
from hf_compat.evidence.runs import read_runs
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.causes import Cause, causes
from hf_compat.snapshot.evidence import Evidence

T = TypeVar("T")
_CODE = Path(__file__).parents[1]
_DERIVING_CODE = ("", "catalog", "evidence", "rules", "snapshot")
_ROWS = msgpack.Decoder(list[tuple[str, Observation, bool]])  # stack id, result, flaky
_STACK = msgpack.Decoder(tuple[Stack, dict[str, str]])


class _Index(Struct):
    packages: frozenset[str]
    newest: date | None
    stacks: dict[str, Raw]
    columns: list[tuple[ProbeCase, Raw]]


class Library:
    def __init__(self, stores: Sequence[Path], device: Device) -> None:
        self.stores, self._device = stores, device
        with_releases = dict.fromkeys([locations.SHIPPED_RESULTS, *stores])
        rules = [*(_CODE / each for each in _DERIVING_CODE), locations.MATRIX]
        self._key = cache.fingerprint(
            [
                *(store / "runs" for store in stores),
                *(store / "releases" for store in with_releases),
                *rules,
            ]
        )
        self.catalog = cache.remembered("catalog", cache.fingerprint(rules), Catalog, load_catalog)
        self.releases = read_releases(with_releases)

    @property
    def own_store(self) -> Path:
        """Where new runs go."""
        return self.stores[-1]

    def reopened(self) -> "Library":
        library = Library(self.stores, self._device)
        library.catalog = self.catalog
        return library

    def add_model(self, name: str, model: Model) -> None:
        self.catalog = replace(self.catalog, models={**self.catalog.models, name: model})

    @property
    def models(self) -> set[str]:
        """Those that have results."""
        return {check.model for check, _ in self._index.columns}

    @property
    def newest_evidence(self) -> date | None:
        return self._index.newest

    @property
    def locked_packages(self) -> frozenset[str]:
        return self._index.packages

    def knowledge(self, checks: Iterable[ProbeCase] | None = None) -> Evidence:
        """With `checks`, it holds only their results, and still every breakage."""
        wanted = None if checks is None else set(checks)
        stacks: dict[str, StackResults] = {}
        for check, column in self._index.columns:
            if wanted is None or check in wanted:
                for stack_id, result, flaky in _ROWS.decode(column):
                    if (measured := stacks.get(stack_id)) is None:
                        stack, versions = _STACK.decode(self._index.stacks[stack_id])
                        measured = stacks[stack_id] = StackResults(
                            stack_id, stack, versions, {}, set()
                        )
                    measured.results[check] = result
                    if flaky:
                        measured.flaky.add(check)
        return Evidence(self.catalog, self.releases, stacks, self._device, self._breakages)

    def causes(self) -> list[Cause]:
        return self._remembered("causes", list[Cause], lambda: causes(self.knowledge()))

    def _breakages(self) -> list[Rule]:
        return self._remembered("breakages", list[Rule], lambda: self.knowledge().derive())

    @cached_property
    def _index(self) -> _Index:
        return self._remembered("index", _Index, self._build_index)

    def _remembered(self, what: str, kind: type[T], work_out: Callable[[], T]) -> T:
        name = repr((what, self._device, [store.absolute() for store in self.stores]))
        return cache.remembered(name, self._key, kind, work_out)

    def _build_index(self) -> _Index:
        stacks = measurements(self.catalog, read_runs(self.stores), self._device).values()
        columns = defaultdict(list)
        for measured in stacks:
            for check, result in measured.results.items():
                columns[check].append((measured.id, result, check in measured.flaky))
        # A user's own runs have no name, and do not bring the matrix up to date.
        newest = [
            (e.stack.name, max(one.time for one in e.results.values()).date()) for e in stacks
        ]
        days, planned = [day for _, day in newest], [day for name, day in newest if name]
        return _Index(
            frozenset().union(*(each.versions for each in stacks)),
            max(planned or days, default=None),
            {each.id: Raw(msgpack.encode((each.stack, each.versions))) for each in stacks},
            [(check, Raw(msgpack.encode(rows))) for check, rows in sorted(columns.items())],
        )
