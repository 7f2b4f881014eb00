"""Versions and bounds. The same few are parsed over and over, so parsing is cached."""

from collections.abc import Mapping
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

ABSENT = "absent"  # as a range, it holds only for a stack without the package
NOT, OR = "not ", " || "
PYTHON = "python"  # among a stack's versions, it counts as one more package
SOURCE_LABEL = "+source."  # marks a version that was built from a repository or folder

parse_version = cache(Version)
parse_requirement = cache(Requirement)
_parse_specifier = cache(SpecifierSet)


@cache
def is_release(version: str) -> bool:
    """What is known of a release says nothing of a build from source that shares its number."""
    return SOURCE_LABEL not in version and not parse_version(version).is_prerelease


@cache
def in_range(version: str | None, versions: str) -> bool:
    """A range is a specifier or `absent`, several joined by `||`, or one of those after `not`."""
    if versions.startswith(NOT):
        return not in_range(version, versions.removeprefix(NOT))
    if OR in versions:
        return any(in_range(version, each) for each in versions.split(OR))
    if version is None or versions == ABSENT:
        return version is None and versions == ABSENT
    return _parse_specifier(versions).contains(parse_version(version), prereleases=True)


@cache
def bounds(requires: tuple[str, ...] | None) -> dict[str, str]:
    """A release's requirements that hold on every platform, as a range for each package."""
    found: dict[str, list[str]] = {}
    for each in map(parse_requirement, requires or ()):
        if not each.marker:
            found.setdefault(each.name, []).append(str(each.specifier))
    return {name: ",".join(filter(None, ranges)) for name, ranges in found.items()}


def in_words(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
