"""A user's own versions: as a file lists them, and as they are checked."""

import re
from collections.abc import Iterable
from datetime import date
from functools import reduce
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from hf_compat import markers
from hf_compat.store.records import Release
from hf_compat.versions import (
    OR,
    SOURCE_LABEL,
    in_range,
    is_release,
    parse_requirement,
    parse_version,
)

if TYPE_CHECKING:
    from packaging.markers import Marker
    from packaging.requirements import Requirement

_EXACT = re.compile(r"(?:^|,)===?([^,*]+)(?:,|$)")


class Place(Struct, frozen=True):
    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Target(Struct, frozen=True):
    """The Python and platform that versions are meant for. The first to state one decides."""

    python: str
    platform: str
    python_is_stated: bool = False
    platform_is_stated: bool = False
    extras: frozenset[str] = frozenset()  # of the project, as --extra and --group ask for them
    groups: frozenset[str] = frozenset()

    def stating(self, python: str | None = None, platform: str | None = None) -> "Target":
        target = self
        if python and not self.python_is_stated:
            target = replace(target, python=python, python_is_stated=True)
        if platform and not self.platform_is_stated:
            target = replace(target, platform=platform, platform_is_stated=True)
        return target

    def within(self, requires_python: str) -> "Target":
        """Keeps the active Python if a project allows it, and else takes the oldest it allows."""
        others = (self.stating(f"3.{minor}") for minor in range(8, 30))
        return next((each for each in (self, *others) if each.allows(requires_python)), self)

    def allows(self, requires_python: str) -> bool:
        if in_range(f"{self.python}.99", requires_python):
            return True
        minor = SpecifierSet(f"=={self.python}.*").to_range()
        ranges = (SpecifierSet(each).to_range() for each in requires_python.split(OR))
        return not all(map(minor.is_disjoint, ranges))

    def meets(self, marker: "Marker | str | None") -> bool:
        return not marker or markers.holds(
            str(marker), self.python, self.platform, self.extras, self.groups
        )

    def requirements(self, release: Release | None) -> "Iterable[Requirement]":
        lines = map(parse_requirement, (release and release.requires) or ())
        return [each for each in lines if self.meets(each.marker)]


class Entry(Struct, frozen=True):
    """One package in a user's file."""

    name: str
    place: Place
    versions: str = ""  # a specifier, or several joined by ||. It may have a label like +cu121.
    extras: tuple[str, ...] = ()
    from_source: bool = False  # a repository, folder or archive in place of a release
    only_constrains: bool = False

    @property
    def public_versions(self) -> str:
        return re.sub(r"\+[^, ]*", "", self.versions) if "+" in self.versions else self.versions

    @property
    def pin(self) -> str:
        """The one version that it asks for, if it does."""
        exact = OR not in self.versions and _EXACT.search(self.versions)
        return exact[1] if exact else ""

    @property
    def specifier(self) -> str:
        """For an installer, which knows no ||. A gap that no specifier can spell is filled."""
        if OR not in (versions := self.public_versions):
            return versions
        first, *others = (SpecifierSet(each).to_range() for each in versions.split(OR))
        either = reduce(lambda a, b: a.union(b), others, first)
        named = sorted(map(parse_version, re.findall(r"\d+(?:\.\d+)*", versions)))
        filled = either.union(SpecifierSet(f">={named[0]},<={named[-1]}").to_range())
        return str(either.to_specifier_set() or filled.to_specifier_set() or "")

    def as_bound(self) -> str:
        return self.name + self.specifier


class Options(Struct, frozen=True):
    """The extras and dependency groups that an input has."""

    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    @classmethod
    def named(cls, extras: Iterable[str], groups: Iterable[str]) -> "Options":
        spelt = ({re.sub(r"[-_.]+", "-", e).lower() for e in names} for names in (extras, groups))
        return cls(*(tuple(sorted(each)) for each in spelt))

    def as_flags(self) -> str:
        kinds = (("--extra", self.extras), ("--group", self.groups))
        return "; ".join(f"{flag} {', '.join(names[:20])}" for flag, names in kinds if names)


class ParsedRequirements(Struct, frozen=True):
    """What one input says. Entries whose markers exclude the target are already left out."""

    source: str
    kind: Literal["requirements", "lock", "pasted", "installed"]
    target: Target
    entries: tuple[Entry, ...]
    notes: tuple[str, ...] = ()
    absent: frozenset[str] = frozenset()  # what it says is not installed
    options: Options = Options()
    bounds: dict[str, tuple[str, ...]] = {}  # as in an Environment
    until: date | None = None  # no release after this day may be picked
    overrides: tuple[tuple[str, Entry], ...] = ()  # each with the one package it is for, or ""


class Environment(Struct, frozen=True):
    source: str
    target: Target
    versions: dict[str, str]  # untracked packages too
    unknown: frozenset[str] = frozenset()  # tracked, and neither known nor known to be absent
    unversioned: frozenset[str] = frozenset()  # the unknown ones that are certainly there
    places: dict[str, Place] = {}  # of the tracked packages
    notes: tuple[str, ...] = ()
    refusal: str = ""  # the installer's words, if it found that the requirements conflict
    lists_untracked: bool = False  # so that one which is not listed is absent
    all_places: dict[str, Place] = {}  # of every listed package
    # Requirements whose markers hold, by the package that declares them; "" is the project.
    # Its exact pins are left out, since they are what a fix changes.
    bounds: dict[str, tuple[str, ...]] = {}
    builds: dict[str, str] = {}  # local labels, such as cu121, which `versions` leaves out
    is_installed: bool = False  # already, so that no installer has to accept it
    from_source: frozenset[str] = frozenset()  # to be built from a repository or a folder
    pinned: frozenset[str] = frozenset()  # what the user's file asks for by its exact version
    overridden: frozenset[tuple[str, str]] = frozenset()  # whose bound ("" for all), and on what

    def is_overridden(self, declarer: str, package: str) -> bool:
        return not self.overridden.isdisjoint({("", package), (declarer, package)})

    def has(self, package: str) -> bool:
        return package in self.versions or package in self.unversioned

    def is_certain(self, package: str) -> bool:
        """Whether what is known of releases applies: it is one, or is known to be absent."""
        if package in self.versions:
            return is_release(self.versions[package])
        return package not in self.unknown

    def can_be_rebuilt(self, tracked: Iterable[str], seeded: str) -> bool:
        """Whether these very versions could be installed somewhere else, to be probed there."""
        built = any(SOURCE_LABEL in self.versions.get(name, "") for name in tracked)
        return not built and self.unknown <= {seeded}

    def moved(self, changes: dict[str, str]) -> "Environment":
        other = {name for name, version in changes.items() if self.versions.get(name) != version}
        return replace(
            self,
            versions={**self.versions, **changes},
            unknown=self.unknown.difference(changes),
            unversioned=self.unversioned.difference(changes),
            refusal="",
            bounds={name: each for name, each in self.bounds.items() if name not in other},
            builds={name: each for name, each in self.builds.items() if name not in other},
        )
