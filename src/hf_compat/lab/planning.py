"""Which stacks there are, which versions they name, and the order in which to run them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from packaging.requirements import Requirement
from packaging.version import Version

from hf_compat.model.catalog import Catalog
from hf_compat.model.errors import UnresolvableError
from hf_compat.model.evidence import Release, Releases
from hf_compat.model.names import look_up
from hf_compat.model.plans import ReleaseDayPlan, StackSpec
from hf_compat.store.matrix import load_plans, load_stacks


def all_stacks(catalog: Catalog, releases: Releases) -> dict[str, StackSpec]:
    stacks = load_stacks(catalog)
    for name, plan in load_plans(catalog).items():
        stacks.update(_release_days(name, plan, releases))
    return stacks


def _release_days(
    name: str, plan: ReleaseDayPlan, releases: Releases
) -> Iterator[tuple[str, StackSpec]]:
    torches = [release for release in releases["torch"] if release.version in plan.torch]
    for package in (*plan.every_patch, *plan.every_minor):
        minors = set()
        for release in releases[package]:
            minor = Version(release.version).release[:2]
            wanted = package in plan.every_patch or minor not in minors
            minors.add(minor)
            if wanted and release.date >= plan.since and release.supports(plan.python):
                torch = [torches[0], *(each for each in torches if each.date <= release.date)][-1]
                pins = {package: release.version, "torch": torch.version}
                yield (
                    f"{name}-{package}-{release.version}",
                    StackSpec(
                        python=plan.python,
                        as_of=release.date,
                        requires=plan.requires,
                        pins={**pins, **plan.torch[torch.version]},
                        tags=(name, f"{name}-{package}"),
                    ),
                )


def named_versions(spec: StackSpec, catalog: Catalog, releases: Releases) -> dict[str, str]:
    """Names every axis, in order: left to itself, an installer may take an ancient release."""
    pins = {**spec.pins, **spec.overrides}
    for name in spec.requires:
        if name not in pins and name in catalog.packages and catalog.packages[name].role == "axis":
            pins[name] = _newest_fitting(name, spec.as_of, spec.python, pins, releases)
    return pins


def _newest_fitting(
    package: str, day: date, python: str, pins: Mapping[str, str], releases: Releases
) -> str:
    pinned = [
        each for name in pins for each in releases.get(name, ()) if each.version == pins[name]
    ]
    for release in reversed(releases.get(package, ())):
        if (
            release.date <= day
            and not release.yanked
            and release.supports(python)
            and _accepts(release, pins)
            and all(_accepts(other, {package: release.version}) for other in pinned)
        ):
            return release.version
    raise UnresolvableError(f"no release of {package} up to {day} fits the stack's pins and Python")


def _accepts(release: Release, versions: Mapping[str, str]) -> bool:
    return all(
        each.marker or each.name not in versions or versions[each.name] in each.specifier
        for each in map(Requirement, release.requires or ())
    )


def select(specs: Mapping[str, StackSpec], plans: Sequence[str]) -> dict[str, StackSpec]:
    """The stacks with one of these ids or tags, or all of them if none is given."""
    names = {each: each for name, spec in specs.items() for each in (name, *spec.tags)}
    hint = "`compat sweep --dry-run` lists the stacks and their tags."
    wanted = {look_up("plan", plan, names, hint) for plan in plans} or set(names)
    return {name: spec for name, spec in specs.items() if wanted & {name, *spec.tags}}


def in_cheap_order(specs: Mapping[str, StackSpec]) -> dict[str, StackSpec]:
    """Neighbours share Python and torch and are close in date, so few packages change."""

    def place(name: str) -> tuple[str, Version, date, str]:
        spec = specs[name]
        return spec.python, Version(spec.pins.get("torch", "0")), spec.as_of, name

    return {name: specs[name] for name in sorted(specs, key=place)}
