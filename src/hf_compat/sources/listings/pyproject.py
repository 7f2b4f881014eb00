"""The dependencies that a pyproject.toml declares."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from hf_compat.environment import Entry, Listing, Place, Target
from hf_compat.sources.listings.entries import reading, requirement_entries
from hf_compat.sources.listings.poetry import as_specifier

_SOURCES = {"git", "path", "url", "workspace"}


class _Project(msgspec.Struct, rename="kebab"):
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, Any] = {}


class _PoetryRule(msgspec.Struct):
    version: str = ""
    python: str = "*"
    markers: str = ""
    extras: list[str] = []
    optional: bool = False


class _Poetry(msgspec.Struct):
    dependencies: dict[str, str | dict[str, Any] | list[dict[str, Any]]] = {}


class _Uv(msgspec.Struct, rename="kebab"):
    sources: dict[str, dict[str, Any] | list[dict[str, Any]]] = {}
    constraint_dependencies: list[str] = []
    override_dependencies: list[str] = []


class _Tools(msgspec.Struct):
    poetry: _Poetry = msgspec.field(default_factory=_Poetry)
    uv: _Uv = msgspec.field(default_factory=_Uv)


def read(document: dict[str, Any], text: str, name: str, target: Target) -> Listing:
    project = msgspec.convert(document.get("project", {}), _Project)
    tools = msgspec.convert(document.get("tool", {}), _Tools)
    poetry = dict(tools.poetry.dependencies)
    poetry_python = as_specifier(str(poetry.pop("python", "*")).split("|")[0])
    target = target.within(project.requires_python or poetry_python)
    places = _first_mentions(text, name)

    def entries(lines: list[str]) -> Iterator[Entry]:
        for line in lines:
            package = canonicalize_name(re.split(r"[^\w.-]", line.strip())[0])
            with reading(places.get(package, Place(name)), line):
                yield from requirement_entries(
                    line.strip(), places.get(package, Place(name)), target
                )

    lines = list(project.dependencies)
    for package, rules in poetry.items():
        with reading(places.get(canonicalize_name(package), Place(name)), package):
            lines += _poetry_lines(package, rules, target)
    overrides = {each.name: each for each in entries(tools.uv.override_dependencies)}
    built = {
        canonicalize_name(package)
        for package, sources in tools.uv.sources.items()
        for source in (sources if isinstance(sources, list) else [sources])
        if _SOURCES & source.keys()
    }
    found = [
        Entry(each.name, each.place, from_source=True)
        if each.name in built
        else overrides.get(each.name, each)
        for each in entries(lines)
    ]
    bounds = (*entries(tools.uv.constraint_dependencies), *overrides.values())
    found += [replace(each, only_constrains=True) for each in bounds]
    optional = project.optional_dependencies or "dependency-groups" in document
    notes = ["Extras and dependency groups were left out; a lock file has them."] * bool(optional)
    return Listing(name, "requirements", target, tuple(found), tuple(notes))


def _poetry_lines(
    package: str, rules: str | dict[str, Any] | list[dict[str, Any]], target: Target
) -> Iterator[str]:
    for each in rules if isinstance(rules, list) else [rules]:
        table = {"version": each} if isinstance(each, str) else each
        rule = msgspec.convert(table, _PoetryRule)
        if rule.optional or not target.allows(as_specifier(rule.python)):
            continue
        if target.meets(rule.markers):
            where = " @ file:." if _SOURCES & table.keys() else as_specifier(rule.version)
            yield f"{package}[{','.join(rule.extras)}]{where}"


def _first_mentions(text: str, file: str) -> dict[str, Place]:
    """TOML parsers keep no lines. A name with a version after it is preferred to a bare one."""
    places: dict[str, Place] = {}
    for pattern in (r"""["']([\w.-]+) *[\[<>=!~@;]|^([\w.-]+) *=""", r"""["']([\w.-]+)["']()"""):
        for number, line in enumerate(text.split("\n"), 1):
            for quoted, key in re.findall(pattern, line.partition(" #")[0]):
                places.setdefault(canonicalize_name(quoted or key), Place(file, number))
    return places
