"""poetry.lock and pylock.toml, and what they share with uv.lock."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from hf_compat.environment import Entry, Options, ParsedRequirements, Place, Target
from hf_compat.inputs.requirement_files import poetry as poetry_rules
from hf_compat.inputs.requirement_files.entries import canonical, located, pinned, reading

FROM_SOURCE = {"git", "directory", "editable", "virtual", "vcs"}


class _PoetryPackage(msgspec.Struct):
    name: str
    version: str
    source: dict[str, Any] = {}
    markers: str | dict[str, str] = ""
    groups: tuple[str, ...] = ("main",)
    dependencies: dict[str, poetry_rules.Rules] = {}


class _PylockPackage(msgspec.Struct):
    name: str
    version: str = ""
    marker: str = ""
    vcs: Any = None
    directory: Any = None
    archive: dict[str, Any] = {}


class _Pylock(msgspec.Struct, rename="kebab"):
    packages: list[_PylockPackage]
    requires_python: str = ""
    extras: list[str] = []
    dependency_groups: list[str] = []
    default_groups: list[str] = []


class Locator:
    """Makes the entry for a lock's nth package, at the line of its name."""

    def __init__(self, text: str, file: str) -> None:
        self._file, self._lines = file, list[int]()
        at, number = 0, 1
        for header in re.finditer(r"\[\[packages?\]\]", text):
            at, number = header.start(), number + text.count("\n", at, header.start())
            self._lines.append(number + 1)

    def place(self, index: int) -> Place:
        return Place(self._file, self._lines[index] if index < len(self._lines) else 1)

    def entry(self, index: int, name: str, version: str, from_source: bool, url: object) -> Entry:
        place = self.place(index)
        with reading(place, f"{name} {version}"):
            if str(url).endswith(".whl"):  # only its name may have the build's label
                return located(name, str(url), place)
            if not version:
                return Entry(canonical(name), place, from_source=True)
            return pinned(name, version, place, from_source)


def poetry(document: dict[str, Any], text: str, name: str, target: Target) -> ParsedRequirements:
    metadata = msgspec.convert(document["metadata"], dict[str, Any])
    target = target.within(poetry_rules.as_range(str(metadata.get("python-versions", "*"))))
    packages = msgspec.convert(document["package"], list[_PoetryPackage])
    # Before Poetry 2, a lock does not say which extra or group a package is there for.
    tells = any("groups" in each for each in document["package"])
    extras = msgspec.convert(document.get("extras", {}), dict[str, Any]) if tells else {}
    options = Options.named(extras, {e for each in packages for e in each.groups} - {"main"})

    def selected(chosen: Target) -> list[int]:
        numbered = enumerate(packages)
        return [i for i, each in numbered if any(_applies(each, e, chosen) for e in each.groups)]

    chosen, notes = choose(target, options, [each.name for each in packages], selected)
    locator, entries, bounds = Locator(text, name), [], {}
    for index in selected(chosen):
        each, place = packages[index], locator.place(index)
        from_source = str(each.source.get("type")) in FROM_SOURCE
        entries.append(
            locator.entry(index, each.name, each.version, from_source, each.source.get("url"))
        )
        bounds[entries[-1].name] = _poetry_bounds(each, place, target)
    return ParsedRequirements(
        name, "lock", target, tuple(entries), notes, options=options, bounds=bounds
    )


def _applies(package: _PoetryPackage, group: str, target: Target) -> bool:
    markers = package.markers
    marker = markers.get(group, "") if isinstance(markers, dict) else markers
    return (group == "main" or canonical(group) in target.groups) and target.meets(marker)


def _poetry_bounds(package: _PoetryPackage, place: Place, target: Target) -> tuple[str, ...]:
    found: list[Entry] = []
    for name, rules in package.dependencies.items():
        try:
            found += poetry_rules.entries(name, rules, place, replace(target, extras=frozenset()))
        except ValueError:
            continue  # a bound from before versions were standard, which binds nothing now
    return tuple(each.as_bound() for each in found)


def pylock(document: dict[str, Any], text: str, name: str, target: Target) -> ParsedRequirements:
    lock = msgspec.convert(document, _Pylock)
    target = target.within(lock.requires_python)
    options = Options.named(lock.extras, lock.dependency_groups)
    always = frozenset(map(canonical, lock.default_groups))

    def selected(chosen: Target) -> list[int]:
        chosen = replace(chosen, groups=chosen.groups | always)
        return [index for index, each in enumerate(lock.packages) if chosen.meets(each.marker)]

    chosen, notes = choose(target, options, [each.name for each in lock.packages], selected)
    locator, entries = Locator(text, name), []
    for index in selected(chosen):
        each = lock.packages[index]
        from_source = each.vcs is not None or each.directory is not None
        url = each.archive.get("url") or each.archive.get("path")
        entries.append(locator.entry(index, each.name, each.version, from_source, url))
    return ParsedRequirements(name, "lock", target, tuple(entries), notes, options=options)


def choose(
    target: Target, options: Options, names: list[str], selected: Callable[[Target], Iterable[int]]
) -> tuple[Target, tuple[str, ...]]:
    """Unless some are asked for, each extra and group that goes with those before it."""
    if target.extras or target.groups:
        return target, ()
    if len(set(names)) == len(names):
        return replace(
            target, extras=frozenset(options.extras), groups=frozenset(options.groups)
        ), ()

    def fits(old: Target, new: Target) -> bool:
        after = set(selected(new))
        return len({names[index] for index in after}) == len(after) and after >= {*selected(old)}

    return add_while(target, options, fits)


def add_while(
    target: Target, options: Options, fits: Callable[[Target, Target], bool]
) -> tuple[Target, tuple[str, ...]]:
    for extra in options.extras:
        more = replace(target, extras=target.extras | {extra})
        target = more if fits(target, more) else target
    for group in options.groups:
        more = replace(target, groups=target.groups | {group})
        target = more if fits(target, more) else target
    left_out = Options.named(
        (each for each in options.extras if each not in target.extras),
        (each for each in options.groups if each not in target.groups),
    ).as_flags()
    note = f"Not all extras and groups can be installed together. Check these apart: {left_out}."
    return target, ((note,) if left_out else ())
