"""The tracked packages' releases in time, and which of them their declared bounds let meet."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property

from hf_compat.catalog.plans import Plans
from hf_compat.store.records import Release, Releases
from hf_compat.versions import bounds, in_range, parse_version

_MONTH = timedelta(days=30)


class Timeline:
    def __init__(self, releases: Releases, plans: Plans, python: str | None = None) -> None:
        self.releases, self.plans, self.python = releases, plans, python or plans.python
        self._by_version: dict[str, dict[str, Release]] = {}
        self._usable: dict[str, list[Release]] = {}
        self._installable: dict[tuple[str, str, str | None], list[str]] = {}

    def release(self, package: str, version: str) -> Release | None:
        if (known := self._by_version.get(package)) is None:
            known = {each.version: each for each in self.releases.get(package, ())}
            if known:
                self._by_version[package] = known
        return known.get(version)

    def spelling(self, package: str, version: str) -> str:
        """As the index spells it: 4.48 is 4.48.0."""
        if self.release(package, version):
            return version
        known = (each.version for each in self.releases.get(package, ()))
        return next((e for e in known if parse_version(e) == parse_version(version)), version)

    @cached_property
    def today(self) -> date:
        """The day of the newest release known, so that plans do not change with the clock."""
        return max(each.date for name in self.plans.requires for each in self.releases[name])

    def usable(self, package: str) -> list[Release]:
        """The releases that a plan may pick, oldest version first."""
        if package not in self._usable:
            self._usable[package] = [
                each
                for each in self.releases.get(package, ())
                if not each.yanked
                and each.supports(self.python)
                and (package != "torch" or each.version in self.plans.torch)
            ]
        return self._usable[package]

    def installable(self, package: str, python: str, near: str | None = None) -> list[str]:
        """The releases that an installer may pick, nearest to a version first, or else newest."""
        if (package, python, near) not in self._installable:
            releases = self.releases.get(package, ())
            versions = [e.version for e in releases if not e.yanked and e.supports(python)]
            ordered = _nearest_first(versions, near) if near else versions[::-1]
            self._installable[package, python, near] = ordered
        return self._installable[package, python, near]

    def requires(self, package: str, other: str) -> bool:
        """Whether its newest release depends on the other."""
        return any(other in bounds(each.requires) for each in self.releases.get(package, ())[-1:])

    def on(self, package: str, day: date) -> Release:
        """The newest usable release of that day, or the first if there was none yet."""
        usable = self.usable(package) or self.releases[package]
        return next((each for each in reversed(usable) if each.date <= day), usable[0])

    def came_after(self, package: str, version: str, day: date) -> bool:
        """Whether it is newer than what a plan for the month after that day would pick."""
        if any(pins.get(package) == version for pins in self.plans.torch.values()):
            return False
        return parse_version(version) > parse_version(self.on(package, day + _MONTH).version)

    def long_gone(self, package: str, version: str, day: date) -> bool:
        return parse_version(version) < parse_version(self.on(package, day - 6 * _MONTH).version)

    def fits(self, package: str, version: str, pins: Mapping[str, str]) -> bool:
        own = self._bounds(package, version)
        return all(
            in_range(pins[other], own.get(other, ""))
            and in_range(version, self._bounds(other, pins[other]).get(package, ""))
            for other in pins
            if other != package
        )

    def consistent(self, pins: Mapping[str, str]) -> bool:
        return all(self.fits(package, version, pins) for package, version in pins.items())

    def settle(self, fixed: Mapping[str, str], wished: Mapping[str, str]) -> dict[str, str] | None:
        """Adds each wished version in turn, or the nearest that fits. None if bounds conflict."""
        if not self.consistent(fixed):
            return None
        pins = dict(fixed)
        for package, wish in wished.items():
            if package not in pins:
                nearby = (wish, *self.nearest_first(package, wish))
                version = next((each for each in nearby if self.fits(package, each, pins)), None)
                if version is None:
                    return None
                pins[package] = version
        return pins

    def nearest_first(self, package: str, version: str) -> list[str]:
        return _nearest_first([each.version for each in self.usable(package)], version)

    def latest_day(self, pins: Iterable[tuple[str, str]]) -> date:
        return max((r.date for pin in pins if (r := self.release(*pin))), default=self.today)

    def _bounds(self, package: str, version: str) -> dict[str, str]:
        release = self.release(package, version)
        return bounds(release.requires if release else None)


def _nearest_first(versions: list[str], version: str) -> list[str]:
    here = sum(parse_version(each) < parse_version(version) for each in versions)
    order = sorted(range(len(versions)), key=lambda index: (abs(index - here), -index))
    return [versions[index] for index in order]
