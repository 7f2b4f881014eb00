"""Every stack that is known in advance, and how a sweep picks, splits and orders them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from packaging.version import Version

from hf_compat.catalog.loading import load_stacks
from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.schema import Catalog
from hf_compat.names import look_up
from hf_compat.plans import dated
from hf_compat.store.records import Releases
from hf_compat.store.timeline import Timeline

Specs = dict[str, StackSpec]


def all_stacks(catalog: Catalog, releases: Releases) -> Specs:
    timeline = Timeline(releases, catalog.plans)
    return {
        **load_stacks(catalog),
        **dict(dated.release_days(timeline)),
        **dict(dated.other_pythons(timeline)),
        **dict(dated.torch_minors(timeline)),
        **dict(dated.first_releases(catalog, timeline)),
        **dict(dated.starting_points(catalog, timeline)),
        **dict(dated.frontiers(catalog, timeline)),
        **dict(dated.drift(catalog, timeline)),
    }


def stacks_for(catalog: Catalog, releases: Releases, typed: Sequence[str]) -> Specs:
    """Drawing the plans takes seconds, which a sweep of declared stacks need not spend."""
    declared = load_stacks(catalog)
    if typed and all(select(declared, [name]) for name in typed):
        return declared
    return all_stacks(catalog, releases)


def plan_names(specs: Specs, typed: Sequence[str], searches: Collection[str]) -> set[str]:
    """The ids, tags and searches that were typed, or all of them if none was."""
    names = [*(each for name, spec in specs.items() for each in (name, *spec.tags)), *searches]
    hint = "`compat sweep --dry-run` lists the stacks and their tags."
    ids = {name: name for name in names}
    return {look_up("plan", plan, ids, hint) for plan in typed} or set(names)


def select(specs: Specs, names: Collection[str]) -> Specs:
    return {name: spec for name, spec in specs.items() if {name, *spec.tags}.intersection(names)}


def in_cheap_order(specs: Mapping[str, StackSpec]) -> Specs:
    """Neighbours share Python and torch and are close in date, so few packages change."""

    def place(name: str) -> tuple[str, Version, date, str]:
        spec = specs[name]
        return spec.python, Version(spec.pins.get("torch", "0")), spec.as_of, name

    return {name: specs[name] for name in sorted(specs, key=place)}


def shard(specs: Specs, number: int, count: int) -> Specs:
    """Part `number` of `count`, from 1. A part has one torch release if there are parts enough."""
    by_torch: dict[str, list[str]] = {}
    for name, spec in in_cheap_order(specs).items():
        by_torch.setdefault(spec.pins.get("torch", ""), []).append(name)
    parts = sorted(by_torch.values(), key=len, reverse=True)
    while len(parts) > count:
        smallest, next_smallest = parts.pop(), parts.pop()
        parts = sorted([*parts, smallest + next_smallest], key=len, reverse=True)
    while parts and len(parts) < count:
        largest = parts.pop(0)
        half = len(largest) // 2
        parts = sorted([*parts, largest[:half], largest[half:]], key=len, reverse=True)
    return {name: specs[name] for name in parts[number - 1]} if parts else {}
