"""Versions and bounds. The same few are parsed over and over, so parsing is cached."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

if TYPE_CHECKING:
    from packaging.requirements import Requirement

ABSENT = "absent"  # as a range, it holds only for a stack without the package
EVERY_RELEASE = ">=0"
NOT, OR = "not ", " || "
PYTHON = "python"  # among a stack's versions, it counts as one more package
SOURCE_LABEL = "+source."  # marks a version that was built from a repository or folder

_cache = lru_cache(100_000)  # bounded, since a service is asked about versions without end
parse_version = _cache(Version)
_parse_specifier = _cache(SpecifierSet)
_STORED_BOUND = re.compile(r"([a-z0-9-]+)((?:[<>=!~][^;\s]*)?)(?:; (.+))?")


@_cache
def is_release(version: str) -> bool:
    """What is known of a release says nothing of a build from source that shares its number."""
    return SOURCE_LABEL not in version and not parse_version(version).is_prerelease


@_cache
def in_range(version: str | None, versions: str) -> bool:
    """A range is a specifier or `absent`, several joined by `||`, or one of those after `not`."""
    if versions.startswith(NOT):
        return not in_range(version, versions.removeprefix(NOT))
    if OR in versions:
        return any(in_range(version, each) for each in versions.split(OR))
    if version is None or versions == ABSENT:
        return version is None and versions == ABSENT
    return _parse_specifier(versions).contains(parse_version(version), prereleases=True)


@_cache
def parse_requirement(line: str) -> "Requirement":
    # Imported late: it brings much of the standard library along.
    from packaging.requirements import Requirement

    return Requirement(line)


class Bound(NamedTuple):
    name: str
    versions: str
    marker: str


@_cache
def parse_bound(line: str) -> Bound:
    """A requirement as release lists spell it. A full parse would take most of an answer's time."""
    if found := _STORED_BOUND.fullmatch(line):
        return Bound(found[1], found[2], found[3] or "")
    each = parse_requirement(line)
    name = re.sub(r"[-_.]+", "-", each.name).lower()
    return Bound(name, str(each.specifier), str(each.marker or ""))


@_cache
def bounds(requires: tuple[str, ...] | None) -> dict[str, str]:
    """A release's requirements that hold on every platform, as a range for each package."""
    found: dict[str, list[str]] = {}
    for each in map(parse_bound, requires or ()):
        if not each.marker:
            found.setdefault(each.name, []).append(each.versions)
    return {name: ",".join(filter(None, ranges)) for name, ranges in found.items()}


@_cache
def series(version: str) -> tuple[int, ...]:
    """The minor release, which its patches share."""
    return (*parse_version(version).release, 0)[:2]


def from_series(version: str) -> str:
    return ">={}.{}".format(*series(version))


def up_to_series(version: str) -> str:
    major, minor = series(version)
    return f"<{major}.{minor + 1}"


def in_words(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def range_in_words(package: str, versions: str) -> str:
    if versions == ABSENT:
        return f"no {package}"
    if versions.startswith(NOT):
        return f"{package} outside {versions.removeprefix(NOT).replace(OR, ' and ')}"
    return package + versions.replace(OR, " or ")


class ReleaseSet(NamedTuple):
    """Some of a package's releases. A run that reaches either end of the list is open there."""

    releases: Sequence[str]  # all of them, oldest first
    chosen: Container[str]

    def runs(self) -> Iterator[tuple[str, str]]:
        """The first and last release of each unbroken run."""
        for is_chosen, group in groupby(self.releases, self.chosen.__contains__):
            if is_chosen:
                run = list(group)
                yield run[0], run[-1]

    def specifiers(self, open_below: bool = True) -> list[str]:
        found = []
        for first, last in self.runs():
            floor = [] if open_below and first == self.releases[0] else [f">={first}"]
            ceiling = [] if last == self.releases[-1] else [f"<={last}"]
            is_single = first == last and floor and ceiling
            found.append(f"=={first}" if is_single else ",".join(floor + ceiling) or EVERY_RELEASE)
        return found

    @property
    def range(self) -> str:
        """As `in_range` reads it."""
        return OR.join(self.specifiers())

    def __str__(self) -> str:
        return " or ".join(self.specifiers())
