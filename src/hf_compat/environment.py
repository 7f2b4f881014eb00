"""A user's own versions: as a file lists them, and as they are checked."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from hf_compat.errors import UsageError
from hf_compat.evidence.records import Release
from hf_compat.versions import SOURCE_LABEL, is_release, parse_requirement

_SYSTEMS = {"linux": "linux", "darwin": "darwin", "windows": "win32"}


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
        minor = SpecifierSet(f"=={self.python}.*").to_range()
        return not minor.is_disjoint(SpecifierSet(requires_python).to_range())

    def meets(self, marker: Marker | str | None) -> bool:
        return not marker or _evaluate(str(marker), self.python, self.platform)

    def requirements(self, release: Release | None) -> Iterable[Requirement]:
        lines = map(parse_requirement, (release and release.requires) or ())
        return [each for each in lines if self.meets(each.marker)]


@cache
def _evaluate(marker: str, python: str, platform: str) -> bool:
    system, _, machine = platform.partition("-")
    environment = {
        "python_version": python,
        **dict.fromkeys(("python_full_version", "implementation_version"), f"{python}.99"),
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "nt" if system == "windows" else "posix",
        "sys_platform": _SYSTEMS.get(system, system),
        "platform_system": system.capitalize(),
        "platform_machine": "AMD64" if platform == "windows-x86_64" else machine,
    }
    try:
        return Marker(marker).evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError) as error:
        raise UsageError(f"cannot evaluate the marker {marker!r}: {error}") from error


class Entry(Struct, frozen=True):
    """One package in a user's file."""

    name: str
    place: Place
    versions: str = ""  # a specifier, which may carry a label such as +cu121
    extras: tuple[str, ...] = ()
    from_source: bool = False  # a repository, folder or archive in place of a release
    only_constrains: bool = False

    @property
    def public_versions(self) -> str:
        return re.sub(r"\+[^,]*", "", self.versions)


class Listing(Struct, frozen=True):
    """What one input says. Entries whose markers exclude the target are already left out."""

    source: str
    kind: Literal["requirements", "lock", "pasted", "installed"]
    target: Target
    entries: tuple[Entry, ...]
    notes: tuple[str, ...] = ()
    absent: frozenset[str] = frozenset()  # what it says is not installed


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
    bounds: dict[str, tuple[str, ...]] = {}
    builds: dict[str, str] = {}  # local labels, such as cu121, which `versions` leaves out

    def has(self, package: str) -> bool:
        return package in self.versions or package in self.unversioned

    def is_certain(self, package: str) -> bool:
        """Whether what is known of releases applies: it is one, or is known to be absent."""
        if package in self.versions:
            return is_release(self.versions[package])
        return package not in self.unknown

    def can_be_rebuilt(self, tracked: Iterable[str]) -> bool:
        """Whether these very versions could be installed somewhere else, to be probed there."""
        built = any(SOURCE_LABEL in self.versions.get(name, "") for name in tracked)
        return not built and self.unknown <= {"setuptools"}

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
