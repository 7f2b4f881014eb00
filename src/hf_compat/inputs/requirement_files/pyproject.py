"""The dependencies that a pyproject.toml declares."""

import re
from collections.abc import Container, Iterable
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from hf_compat.environment import Entry, Options, ParsedRequirements, Target
from hf_compat.inputs.requirement_files import poetry, requirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import Mentions, canonical, located, reading
from hf_compat.inputs.text import label

_SOURCES = ("git", "path", "url", "workspace")


class _Project(msgspec.Struct, rename="kebab"):
    name: str = ""
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _PoetryGroup(msgspec.Struct, rename="kebab"):
    dependencies: dict[str, poetry.Rules] = {}
    include_groups: list[str] = []


class _Poetry(msgspec.Struct, rename="kebab"):
    dependencies: dict[str, poetry.Rules] = {}
    dev_dependencies: dict[str, poetry.Rules] = {}
    group: dict[str, _PoetryGroup] = {}
    extras: dict[str, list[str]] = {}


class _Uv(msgspec.Struct, rename="kebab"):
    sources: dict[str, dict[str, Any] | list[dict[str, Any]]] = {}
    constraint_dependencies: list[str] = []
    override_dependencies: list[str | dict[str, Any]] = []  # a table is for one package alone
    exclude_newer: Any = None
    dev_dependencies: list[str] = []


class _Files(msgspec.Struct):
    file: str | list[str] = []


class _Dynamic(msgspec.Struct, rename="kebab"):
    dependencies: _Files = field(default_factory=_Files)
    optional_dependencies: dict[str, _Files] = {}


class _Setuptools(msgspec.Struct):
    dynamic: _Dynamic = field(default_factory=_Dynamic)


class _Tools(msgspec.Struct):
    poetry: _Poetry = field(default_factory=_Poetry)
    uv: _Uv = field(default_factory=_Uv)
    setuptools: _Setuptools = field(default_factory=_Setuptools)


def read(into: Collector, document: dict[str, Any], text: str, name: str) -> ParsedRequirements:
    project = msgspec.convert(document.get("project", {}), _Project)
    tools = msgspec.convert(document.get("tool", {}), _Tools)
    groups = msgspec.convert(document.get("dependency-groups", {}), dict[str, list[Any]])
    python = tools.poetry.dependencies.pop("python", "*")
    target = into.target = into.target.within(
        project.requires_python or poetry.as_range(str(python))
    )
    mentions, dynamic = Mentions(text, label(name)), tools.setuptools.dynamic

    found = with_extras(
        project.name, project.dependencies, project.optional_dependencies, mentions, target
    )
    found += mentions.entries(_group_lines(groups, target.groups), target)
    found += mentions.entries(tools.uv.dev_dependencies * ("dev" in target.groups), target)
    if own := [e for e in found if e.name == canonical(project.name)]:  # a group asks for extras
        asking = replace(target, extras=frozenset(canonical(e) for o in own for e in o.extras))
        found = [each for each in found if each not in own]
        found += with_extras(project.name, [], project.optional_dependencies, mentions, asking)
    found += _poetry_entries(tools.poetry, mentions, target)
    for files in (dynamic.dependencies, *_chosen(dynamic.optional_dependencies, target.extras)):
        for path in [files.file] if isinstance(files.file, str) else files.file:
            requirements.read_option(into, f"-r {Path(path)}", mentions.place(path), name)
    into.entries = _as_uv_would(tools.uv, [*found, *into.entries], mentions, target)

    has_dev = tools.uv.dev_dependencies or tools.poetry.dev_dependencies
    options = Options.named(
        (*project.optional_dependencies, *tools.poetry.extras, *dynamic.optional_dependencies),
        (*groups, *tools.poetry.group, *(["dev"] if has_dev else [])),
    )
    overrides = tuple(_overrides(tools.uv, mentions, target))
    listing = replace(declared(into, name, options), overrides=overrides)
    if day := re.match(r"\d{4}-\d\d-\d\d", str(tools.uv.exclude_newer)):
        with reading(mentions.place("exclude-newer"), day[0]):
            return replace(listing, until=date.fromisoformat(day[0]))
    return listing


def declared(into: Collector, name: str, options: Options) -> ParsedRequirements:
    """A declaration gives its main dependencies, and the extras and groups that were asked for."""
    if not (into.target.extras or into.target.groups) and (flags := options.as_flags()):
        into.notes.append(f"Left out, unless you ask for them: {flags}.")
    return replace(into.listing(name, "requirements"), options=options)


def with_extras(
    project: str, main: list[str], extras: dict[str, list[str]], mentions: Mentions, target: Target
) -> list[Entry]:
    """An extra may ask for others, as `all = ["project[a,b]"]` does."""
    found, done = mentions.entries(main, target), set[str]()
    while True:
        own = (e for each in found if each.name == canonical(project) for e in each.extras)
        if not (new := {*target.extras, *map(canonical, own)} - done):
            return [each for each in found if not project or each.name != canonical(project)]
        done |= new
        found += mentions.entries((e for lines in _chosen(extras, new) for e in lines), target)


def _chosen(table: dict[str, Any], names: Container[str]) -> list[Any]:
    return [value for name, value in table.items() if canonical(name) in names]


def _group_lines(groups: dict[str, list[Any]], asked: frozenset[str]) -> Iterable[str]:
    if not (names := [each for each in groups if canonical(each) in asked]):
        return ()
    from packaging.dependency_groups import resolve_dependency_groups
    from packaging.errors import ExceptionGroup

    try:
        return resolve_dependency_groups(groups, *names)
    except ExceptionGroup as errors:
        raise ValueError(errors.exceptions[0]) from errors


def _poetry_entries(tool: _Poetry, mentions: Mentions, target: Target) -> list[Entry]:
    optional = {canonical(e) for names in _chosen(tool.extras, target.extras) for e in names}
    asked = set(target.groups)
    for _ in tool.group:
        asked |= {canonical(e) for g in _chosen(tool.group, asked) for e in g.include_groups}
    tables = [tool.dependencies, *(each.dependencies for each in _chosen(tool.group, asked))]
    found: list[Entry] = []
    for table in tables + ([tool.dev_dependencies] if "dev" in asked else []):
        for package, rules in table.items():
            place = mentions.place(package)
            with reading(place, package):
                found += poetry.entries(
                    package, rules, place, target, canonical(package) in optional
                )
    return found


def _overrides(uv: _Uv, mentions: Mentions, target: Target) -> Iterable[tuple[str, Entry]]:
    for each in uv.override_dependencies:
        table = {"dependencies": [each]} if isinstance(each, str) else each
        scope = canonical(msgspec.convert(table.get("package", {}), dict[str, str]).get("name", ""))
        lines = msgspec.convert(table.get("dependencies", []), list[str])
        yield from ((scope, entry) for entry in mentions.entries(lines, target))


def _as_uv_would(uv: _Uv, found: list[Entry], mentions: Mentions, target: Target) -> list[Entry]:
    overrides = {e.name: e for scope, e in _overrides(uv, mentions, target) if not scope}
    locations = {
        canonical(package): str(source[key])
        for package, sources in uv.sources.items()
        for source in (sources if isinstance(sources, list) else [sources])
        for key in _SOURCES
        if key in source
        and target.meets(str(source.get("marker", "")))
        and all(
            canonical(str(source[k])) in asked for k, asked in _selectors(target) if k in source
        )
    }
    asked = [
        located(each.name, locations[each.name], each.place)
        if each.name in locations
        else overrides.get(each.name, each)
        for each in found
    ]
    bounds = (*mentions.entries(uv.constraint_dependencies, target), *overrides.values())
    return [*asked, *(replace(each, only_constrains=True) for each in bounds)]


def _selectors(target: Target) -> tuple[tuple[str, frozenset[str]], ...]:
    return ("extra", target.extras), ("group", target.groups)
