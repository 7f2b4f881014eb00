"""Everything that an answer may draw on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from hf_compat.advisor.measurements import Measured
from hf_compat.model.catalog import Catalog
from hf_compat.model.evidence import Device, Releases


@dataclass(frozen=True)
class Knowledge:
    catalog: Catalog
    releases: Releases
    stacks: Mapping[str, Measured]
    device: Device

    @cached_property
    def yanked(self) -> frozenset[tuple[str, str]]:
        return frozenset(
            (package, release.version)
            for package, releases in self.releases.items()
            for release in releases
            if release.yanked
        )

    @cached_property
    def locked_packages(self) -> frozenset[str]:
        return frozenset(name for each in self.stacks.values() for name in each.versions)

    def tracked(self, measured: Measured, role: str | None = None) -> dict[str, str]:
        """The stack's tracked packages, in the catalog's order."""
        return {
            name: measured.versions[name]
            for name, package in self.catalog.packages.items()
            if name in measured.versions and role in (None, package.role)
        }
