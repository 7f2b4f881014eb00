"""uv.lock. It serves every platform, so only what the project reaches on this one counts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from hf_compat.environment import Entry, Options, ParsedRequirements, Place, Target
from hf_compat.inputs.requirement_files.locks import FROM_SOURCE, Locator, add_while


class _Edge(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    extra: tuple[str, ...] = ()
    specifier: str = ""


class _Metadata(msgspec.Struct, rename="kebab"):
    requires_dist: list[_Edge] = []
    requires_dev: dict[str, list[_Edge]] = {}


class _Package(msgspec.Struct, rename="kebab"):
    name: str
    version: str = ""
    source: dict[str, Any] = {}
    resolution_markers: list[str] = []
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    dev_dependencies: dict[str, list[_Edge]] = {}
    metadata: _Metadata = field(default_factory=_Metadata)

    def edges(self, extras: Iterable[str], groups: Iterable[str] = ()) -> list[_Edge]:
        return [
            *self.dependencies,
            *(edge for each in extras for edge in self.optional_dependencies.get(each, ())),
            *(edge for each in groups for edge in self.dev_dependencies.get(each, ())),
        ]


class _Side(msgspec.Struct):
    package: str
    extra: str = ""
    group: str = ""


class _Manifest(msgspec.Struct):
    members: list[str] = []
    constraints: list[_Edge] = []
    overrides: list[_Edge] = []


class _Lock(msgspec.Struct, rename="kebab"):
    package: list[_Package]
    requires_python: str = ""
    conflicts: list[list[_Side]] = []
    manifest: _Manifest = field(default_factory=_Manifest)


def read(document: dict[str, Any], text: str, name: str, target: Target) -> ParsedRequirements:
    lock = msgspec.convert(document, _Lock)
    target, packages = target.within(lock.requires_python), lock.package
    required = {
        edge.name
        for each in packages
        for edge in each.edges(each.optional_dependencies, each.dev_dependencies)
        if edge.name != each.name
    }
    roots = [
        index
        for index, each in enumerate(packages)
        if each.name not in required
        or each.name in lock.manifest.members
        or "." in (each.source.get("editable"), each.source.get("virtual"))
    ]
    options = Options.named(
        (extra for index in roots for extra in packages[index].optional_dependencies),
        (group for index in roots for group in packages[index].dev_dependencies),
    )
    chosen, notes = target, tuple[str, ...]()
    if not (target.extras or target.groups):
        chosen, notes = add_while(target, options, lambda _, new: not _conflict(lock, new))
    elif clash := _conflict(lock, target):
        raise ValueError(f"it declares a conflict between {clash}. Check one at a time.")

    reached, locator = _reached(packages, roots, chosen), Locator(text, name)
    entries = tuple(
        locator.entry(
            index,
            packages[index].name,
            packages[index].version,
            bool(FROM_SOURCE & packages[index].source.keys()),
            packages[index].source.get("url") or packages[index].source.get("path"),
        )
        for index in reached
    )
    bounds = _bounds(lock, reached, roots, chosen)
    return ParsedRequirements(name, "lock", target, entries, notes, options=options, bounds=bounds)


def _conflict(lock: _Lock, target: Target) -> str:
    for sides in lock.conflicts:
        extras = [each.extra for each in sides if each.extra in target.extras]
        groups = [each.group for each in sides if each.group in target.groups]
        projects = [each.package for each in sides if not (each.extra or each.group)]
        if len(named := [*extras, *groups, *projects[:1]]) > 1:
            return " and ".join(named)
    return ""


def _flags(package: str, extras: Iterable[str], groups: Iterable[str] = ()) -> set[str]:
    """Where there are conflicts, markers test for each choice as an extra with such a name."""
    owner = f"{len(package)}-{package}"
    return {*(f"extra-{owner}-{e}" for e in extras), *(f"group-{owner}-{e}" for e in groups)}


def _reached(packages: list[_Package], roots: list[int], chosen: Target) -> list[int]:
    by_name = defaultdict(list)
    for index, package in enumerate(packages):
        by_name[package.name].append(index)
    flags = {f"project-{len(packages[i].name)}-{packages[i].name}" for i in roots}
    flags = flags.union(*(_flags(packages[i].name, chosen.extras, chosen.groups) for i in roots))
    own = {packages[index].name for index in roots}
    while True:  # again, if an extra of the project turns out to ask for another
        target = replace(chosen, extras=frozenset(flags))

        def is_for_target(index: int, target: Target = target) -> bool:
            return any(map(target.meets, packages[index].resolution_markers or [""]))

        followed: set[tuple[int, tuple[str, ...]]] = {(i, ()) for i in roots if is_for_target(i)}
        edges = [e for i, _ in followed for e in packages[i].edges(chosen.extras, chosen.groups)]
        while edges:
            edge = edges.pop()
            for index in by_name[edge.name] if target.meets(edge.marker) else ():
                fits = edge.version in ("", packages[index].version) and is_for_target(index)
                if fits and (index, edge.extra) not in followed:
                    followed.add((index, edge.extra))
                    edges += packages[index].edges(edge.extra)
                    flags |= _flags(edge.name, edge.extra) if edge.name in own else set()
        if flags == target.extras:
            return sorted({index for index, _ in followed})


def _bounds(
    lock: _Lock, reached: list[int], roots: list[int], chosen: Target
) -> dict[str, tuple[str, ...]]:
    """A lock has the metadata of the project, and of what does not come from an index."""
    overridden = {each.name for each in lock.manifest.overrides}
    declared: dict[str, list[_Edge]] = {"": list(lock.manifest.constraints)}
    for index in reached:
        package = lock.package[index]
        target = (
            chosen if index in roots else replace(chosen, extras=frozenset(), groups=frozenset())
        )
        groups = (
            e for group in target.groups for e in package.metadata.requires_dev.get(group, ())
        )
        if edges := [
            e for e in (*package.metadata.requires_dist, *groups) if target.meets(e.marker)
        ]:
            declared.setdefault("" if index in roots else package.name, []).extend(edges)
    declared = {k: [e for e in edges if e.name not in overridden] for k, edges in declared.items()}
    declared[""] = [e for e in (*declared[""], *lock.manifest.overrides) if chosen.meets(e.marker)]
    return {
        owner: tuple(Entry(each.name, Place(""), each.specifier).as_bound() for each in edges)
        for owner, edges in declared.items()
    }
