"""Everything that an answer may draw on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from hf_compat.advisor.learning.deriving import derive
from hf_compat.advisor.measurements import Measured
from hf_compat.model.breakages import Breakage
from hf_compat.model.catalog import Catalog
from hf_compat.model.checklist import Check
from hf_compat.model.evidence import Device, Releases
from hf_compat.model.timeline import Timeline
from hf_compat.model.versions import is_release, parse_version


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog
    releases: Releases
    stacks: Mapping[str, Measured]
    device: Device
    recall: Callable[[], list[Breakage]] | None = None  # in place of deriving them from `stacks`

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.releases, self.catalog.plans)

    @cached_property
    def breakages(self) -> list[Breakage]:
        return (self.recall or self.derive)()

    def derive(self) -> list[Breakage]:
        return derive(self.catalog, self.timeline, filter(self.is_released, self.stacks.values()))

    def is_released(self, measured: Measured) -> bool:
        """A stack with a build from source is evidence for that very build alone."""
        return all(map(is_release, self.tracked(measured).values()))

    def breakages_of(self, checks: Iterable[Check]) -> list[Breakage]:
        wanted = list(checks)
        return [each for each in self.breakages if each.affected(wanted)]

    def run_since(self, breakage: Breakage, package: str) -> bool:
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

    def tracked(self, measured: Measured, role: str | None = None) -> dict[str, str]:
        """The stack's tracked packages, in the catalog's order."""
        return {
            name: measured.versions[name]
            for name, package in self.catalog.packages.items()
            if name in measured.versions and role in (None, package.role)
        }
