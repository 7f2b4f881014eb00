"""The plans that follow from release dates alone."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from msgspec.structs import replace

from hf_compat.catalog.checklist import PLAINEST_MODEL, checklist
from hf_compat.catalog.plans import Pair, Sample, StackSpec
from hf_compat.catalog.schema import Catalog
from hf_compat.plans.named_versions import compose, named_versions, of_the_day
from hf_compat.rules.model_types import PACKAGE, first_release
from hf_compat.store.records import Release
from hf_compat.store.timeline import Timeline
from hf_compat.versions import bounds, parse_version

Named = Iterator[tuple[str, StackSpec]]


def last_patches(timeline: Timeline, package: str) -> list[Release]:
    """Of each minor release since the release-day plan starts."""
    by_minor = {
        parse_version(each.version).release[:2]: each
        for each in timeline.releases[package]
        if not each.yanked and each.supports(timeline.python)
    }
    return [each for each in by_minor.values() if each.date >= timeline.plans.release_day.since]


def _dated_releases(timeline: Timeline) -> Iterator[tuple[str, Release]]:
    plan = timeline.plans.release_day
    for package in plan.every_patch:
        for release in timeline.releases[package]:
            if release.date >= plan.since and release.supports(timeline.python):
                yield package, release
    for package in plan.every_minor:
        for release in last_patches(timeline, package):
            yield package, release


def release_days(timeline: Timeline) -> Named:
    for package, release in _dated_releases(timeline):
        yield _on_its_day(timeline, "release-day", package, release)


def other_pythons(timeline: Timeline) -> Named:
    """The release days again, on the Pythons that most people have."""
    plans, plan = timeline.plans, timeline.plans.other_pythons
    for python in plan.pythons:
        its_own = Timeline(timeline.releases, plans, python)
        for package, release in _dated_releases(its_own):
            if package in plan.packages and release.date >= plans.pythons[python]:
                name, spec = _on_its_day(its_own, f"python-{python}", package, release)
                tags = ("other-pythons", *spec.tags)
                yield name, replace(spec, tasks=plan.tasks, required_only=True, tags=tags)


def torch_minors(timeline: Timeline) -> Named:
    kept = {parse_version(version).release[:2] for version in timeline.plans.torch}
    for release in last_patches(timeline, "torch"):
        if parse_version(release.version).release[:2] not in kept:
            yield _on_its_day(timeline, "minors", "torch", release)


def _on_its_day(
    timeline: Timeline, plan: str, package: str, release: Release
) -> tuple[str, StackSpec]:
    pins = {"torch": timeline.on("torch", release.date).version, package: release.version}
    pins |= timeline.plans.torch.get(pins["torch"], {})
    tags = (plan, f"{plan}-{package}")
    spec = StackSpec(timeline.python, release.date, timeline.plans.requires, pins, tags=tags)
    return f"{plan}-{package}-{release.version}", spec


def first_releases(catalog: Catalog, timeline: Timeline) -> Named:
    """Each architecture on the release that it came in, with the other libraries of that day."""
    arrivals: dict[str, list[str]] = {}
    for name, model in catalog.models.items():
        if model.from_defaults and (version := first_release(model.model_type)):
            arrivals.setdefault(version, []).append(name)
    for version, models in arrivals.items():
        release = timeline.release(PACKAGE, version)
        if release and release.date >= timeline.plans.release_day.since:
            name, spec = _on_its_day(timeline, "first-releases", PACKAGE, release)
            yield name, replace(spec, models=tuple(models), tasks=("lora",), required_only=True)


def starting_points(catalog: Catalog, timeline: Timeline) -> Named:
    """The libraries of a popular project's day, within its bounds. It is not installed itself."""
    plan = timeline.plans.starting_points
    for project, version in (pin.split("==") for pin in plan.pins):
        if not (release := timeline.release(project, version)):
            continue
        # Its bounds on the packages that an installer picks, such as numpy, hold too.
        others = tuple(
            name + held
            for name, held in bounds(release.requires).items()
            if name in plan.also and name not in timeline.plans.requires
        )
        spec = StackSpec(timeline.python, release.date, timeline.plans.requires, {project: version})
        pins = named_versions(spec, catalog, timeline)
        del pins[project]
        yield (
            f"start-{project}-{version}",
            replace(
                spec,
                requires=spec.requires + others,
                pins=pins,
                tasks=plan.tasks,
                required_only=True,
                tags=("starting-points",),
            ),
        )


def frontiers(catalog: Catalog, timeline: Timeline) -> Named:
    """Both sides of each pair's working band, at intervals. Narrowing then finds the edges."""
    plan = timeline.plans.frontiers
    reach = timedelta(days=plan.reach_days)
    for pair in plan.pairs:
        days = range(0, (timeline.today - plan.since).days + plan.every_days, plan.every_days)
        for day in (plan.since + timedelta(days=each) for each in days):
            for far_day in (day - reach, day + reach):
                yield from _stretched(catalog, timeline, pair, day, far_day)


def _stretched(catalog: Catalog, timeline: Timeline, pair: Pair, day: date, far_day: date) -> Named:
    """The first package on its day, with the second as far towards `far_day` as bounds allow."""
    first, second = pair.packages
    needed = [name for probe in pair.probes for name in catalog.probes[probe].needs]
    wished = of_the_day(timeline, [*pair.packages, *needed, catalog.dependencies.seeded], day)
    far = timeline.on(second, max(far_day, timeline.plans.oldest)).version
    fixed = timeline.settle({first: wished[first]}, {second: far})
    if fixed and fixed[second] != wished[second]:
        tags = ("frontiers", f"frontier-{first}-{second}")
        if spec := compose(timeline, fixed, wished, probes=pair.probes, tags=tags):
            yield f"frontier-{first}-{fixed[first]}-{second}-{fixed[second]}", spec


def drift(catalog: Catalog, timeline: Timeline) -> Named:
    for name, sample in timeline.plans.drift.samples.items():
        yield from drawn(catalog, timeline, name, sample)


def drawn(catalog: Catalog, timeline: Timeline, name: str, sample: Sample) -> Named:
    """A day's releases with one or two libraries moved, where no declared bound objects."""
    plans, source, count = timeline.plans, random.Random(sample.seed), 0
    timelines = [Timeline(timeline.releases, plans, e) for e in sample.pythons or (plans.python,)]
    required = checklist(catalog, PLAINEST_MODEL, sample.tasks).required
    options = {
        "tasks": sample.tasks or plans.drift.tasks,
        "probes": tuple(each.probe for each in required),
        "tags": (name,),
    }
    while count < sample.count:
        if spec := _drifted(timelines[count % len(timelines)], source, **options):
            count += 1
            yield f"{name}-{sample.seed}-{count}", spec


def _drifted(timeline: Timeline, source: random.Random, **options: Any) -> StackSpec | None:
    plan, first_day = timeline.plans.drift, timeline.plans.pythons[timeline.python]
    since = max(plan.since, first_day)
    day = since + timedelta(days=source.randrange((plan.until - since).days))
    wished, moved = of_the_day(timeline, timeline.plans.requires, day), {}
    for package in source.sample(plan.moves, source.choice((1, 2))):
        gap = timedelta(days=source.randint(*plan.days_moved)) * source.choice((-1, 1))
        moved[package] = timeline.on(package, max(first_day, min(day + gap, plan.until))).version
    start = compose(timeline, {}, wished)
    if start is None or any(start.pins[each] == moved[each] for each in moved):
        return None
    axes = {each: start.pins[each] for each in timeline.plans.requires}
    return compose(timeline, {**axes, **moved}, start.pins, **options)
