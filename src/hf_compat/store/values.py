"""The values that the behaviour probes gave on real releases."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from hf_compat import locations
from hf_compat.store import files
from hf_compat.versions import OR, parse_version

Values = dict[str, dict[str, dict[str, str]]]  # by package, release and probe


class Stretch(NamedTuple):
    first: str  # the release from which the value holds
    value: str

    @property
    def raises(self) -> bool:
        return self.value.startswith("raises ")


class History(NamedTuple):
    """Between two releases with one value, the others are taken to have it too."""

    stretches: tuple[Stretch, ...]  # from the first release in which the probe worked
    is_of_all: bool = True  # it worked on the oldest release that was measured

    def at(self, version: str) -> Stretch | None:
        """Older releases are taken to do what the oldest that was measured does."""
        here = parse_version(version.partition("+")[0])
        earlier = [each for each in self.stretches if parse_version(each.first) <= here]
        return (
            earlier[-1]
            if earlier
            else self.stretches[0]
            if self.stretches and self.is_of_all
            else None
        )

    def has_changed_by(self, version: str) -> bool:
        here = self.at(version)
        return here is not None and here.value != self.stretches[0].value

    def unlike(self, value: str) -> str:
        """The range of the releases that give another value."""
        ends = [*(f",<{each.first}" for each in self.stretches[1:]), ""]
        pairs = zip(self.stretches, ends, strict=True)
        return OR.join(f">={each.first}{end}" for each, end in pairs if each.value != value)


def path_in(store: Path) -> Path:
    return store / f"behaviours{files.SUFFIX}"


def read(store: Path) -> Values:
    if not path_in(store).exists():
        return {}
    with files.reading(path_in(store)) as body:
        return msgspec.json.decode(body, type=Values)


@cache
def _known() -> Values:
    found: Values = {}
    for store in locations.default_stores():
        for package, releases in read(store).items():
            for version, values in releases.items():
                found.setdefault(package, {}).setdefault(version, {}).update(values)
    return found


@cache
def history(package: str, probe: str) -> History:
    releases, found = _known().get(package, {}), list[Stretch]()
    for version in sorted((e for e in releases if probe in releases[e]), key=parse_version):
        each = Stretch(version, releases[version][probe])
        if found[-1].value != each.value if found else not each.raises:
            found.append(each)
    return History(tuple(found), bool(found) and found[0].first == min(releases, key=parse_version))
