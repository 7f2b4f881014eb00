"""Everything that an answer may draw on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.records import Device, Releases
from hf_compat.evidence.results import StackResults
from hf_compat.evidence.timeline import Timeline
from hf_compat.rules.learning import derive
from hf_compat.rules.rule import Rule
from hf_compat.versions import is_release, parse_version


@dataclass(frozen=True)
class Evidence:
    catalog: Catalog
    releases: Releases
    stacks: Mapping[str, StackResults]
    device: Device
    recall: Callable[[], list[Rule]] | None = None  # in place of deriving them from `stacks`

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.releases, self.catalog.plans)

    @cached_property
    def breakages(self) -> list[Rule]:
        return (self.recall or self.derive)()

    def derive(self) -> list[Rule]:
        return derive(self.catalog, self.timeline, filter(self.is_released, self.stacks.values()))

    def is_released(self, measured: StackResults) -> bool:
        """A stack with a build from source is evidence for that very build alone."""
        return all(map(is_release, self.tracked(measured).values()))

    def breakages_of(self, checks: Iterable[ProbeCase]) -> list[Rule]:
        wanted = list(checks)
        return [each for each in self.breakages if each.affected(wanted)]

    def run_since(self, breakage: Rule, package: str) -> bool:
        """Whether its checks have run on a release past the end of its range."""
        last = parse_version(breakage.releases_run[package][-1])
        return any(
            parse_version(each.versions.get(package, "0")) > last
            and breakage.affected(each.results)
            for each in self.stacks.values()
        )

    @cached_property
    def yanked(self) -> frozenset[tuple[str, str]]:
        return frozenset(
            (package, release.version)
            for package, releases in self.releases.items()
            for release in releases
            if release.yanked
        )

    def tracked(self, measured: StackResults, role: str | None = None) -> dict[str, str]:
        """The stack's tracked packages, in the catalog's order."""
        return {
            name: measured.versions[name]
            for name, package in self.catalog.packages.items()
            if name in measured.versions and role in (None, package.role)
        }
