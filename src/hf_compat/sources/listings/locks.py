"""uv.lock, poetry.lock and pylock.toml."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from packaging.utils import canonicalize_name

from hf_compat.environment import Entry, Listing, Place, Target
from hf_compat.sources.listings.entries import pinned, reading
from hf_compat.sources.listings.poetry import as_specifier

_FROM_SOURCE = {"git", "directory", "editable", "virtual", "vcs"}
# Every extra and group counts as installed, so a marker's test for one is dropped.
_EXTRA_TEST = re.compile(r"""extra *== *(['"]).*?\1|(['"])[^'"]*\2 in (extras|dependency_groups)""")


class _Edge(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    extra: list[str] = []


class _UvPackage(msgspec.Struct, rename="kebab"):
    name: str
    version: str = ""
    source: dict[str, Any] = {}
    resolution_markers: list[str] = []
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    dev_dependencies: dict[str, list[_Edge]] = {}

    def edges(self, extras: Iterable[str]) -> list[_Edge]:
        groups = {**self.dev_dependencies, **self.optional_dependencies}
        return [*self.dependencies, *(edge for e in extras for edge in groups.get(e, ()))]

    def all_edges(self) -> list[_Edge]:
        return self.edges([*self.dev_dependencies, *self.optional_dependencies])


class _PoetryPackage(msgspec.Struct):
    name: str
    version: str
    source: dict[str, Any] = {}
    markers: str | dict[str, str] = ""


class _PylockPackage(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    vcs: Any = None
    directory: Any = None


def uv(document: dict[str, Any], text: str, name: str, target: Target) -> Listing:
    """The lock serves every platform, so only what the project reaches on this one counts."""
    target = target.within(str(document.get("requires-python", "")))
    packages = msgspec.convert(document["package"], list[_UvPackage])
    by_name = defaultdict(list)
    for index, package in enumerate(packages):
        if any(map(target.meets, package.resolution_markers or [""])):
            by_name[package.name].append(index)
    required = {e.name for each in packages for e in each.all_edges() if e.name != each.name}
    roots = [index for each in by_name.keys() - required for index in by_name[each]]
    reached, followed = set(roots), set()
    edges = [edge for index in roots for edge in packages[index].all_edges()]
    while edges:
        edge = edges.pop()
        for index in by_name[edge.name] if target.meets(edge.marker) else ():
            if (
                edge.version in ("", packages[index].version)
                and (index, *edge.extra) not in followed
            ):
                followed.add((index, *edge.extra))
                reached.add(index)
                edges += packages[index].edges(edge.extra)
    entry = _locating(text, name)
    chosen = ((index, packages[index]) for index in sorted(reached))
    entries = (entry(i, e.name, e.version, bool(_FROM_SOURCE & e.source.keys())) for i, e in chosen)
    return Listing(name, "lock", target, tuple(entries))


def poetry(document: dict[str, Any], text: str, name: str, target: Target) -> Listing:
    metadata = msgspec.convert(document["metadata"], dict[str, Any])
    target = target.within(as_specifier(str(metadata.get("python-versions", "*")).split("|")[0]))
    entry, entries = _locating(text, name), []
    for index, each in enumerate(msgspec.convert(document["package"], list[_PoetryPackage])):
        markers = each.markers.values() if isinstance(each.markers, dict) else [each.markers]
        if any(_meets(target, marker) for marker in markers):
            from_source = str(each.source.get("type")) in _FROM_SOURCE
            entries.append(entry(index, each.name, each.version, from_source))
    return Listing(name, "lock", target, tuple(entries))


def pylock(document: dict[str, Any], text: str, name: str, target: Target) -> Listing:
    target = target.within(str(document.get("requires-python", "")))
    entry = _locating(text, name)
    entries = (
        entry(index, each.name, each.version, each.vcs is not None or each.directory is not None)
        for index, each in enumerate(msgspec.convert(document["packages"], list[_PylockPackage]))
        if _meets(target, each.marker)
    )
    return Listing(name, "lock", target, tuple(entries))


def _meets(target: Target, marker: str) -> bool:
    return target.meets(_EXTRA_TEST.sub("os_name != ''", marker))


def _locating(text: str, file: str) -> Callable[[int, str, str, bool], Entry]:
    """Makes the entry for a lock's nth package, at the line of its name."""
    lines = enumerate(text.split("\n"), 1)
    headers = [number for number, line in lines if re.match(r"\s*\[\[packages?\]\]", line)]

    def entry(index: int, name: str, version: str, from_source: bool) -> Entry:
        place = Place(file, headers[index] + 1 if index < len(headers) else 1)
        if not version:
            return Entry(canonicalize_name(name), place, from_source=True)
        with reading(place, f"{name} {version}"):
            return pinned(name, version, place, from_source)

    return entry
