"""Looking for a stack that works with one release held, by moving everything else in time."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from hf_compat.catalog.checklist import checklist
from hf_compat.catalog.plans import StackSpec
from hf_compat.plans.dated import last_patches
from hf_compat.plans.named_versions import compose, of_the_day
from hf_compat.plans.schedule import Specs
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import passing

MONTH = timedelta(days=30)
NEARBY = (0, 1, -1, 3, -3)  # months from the release's own day


class _Held:
    """One pin, and what is known of it with the other libraries of a given day."""

    def __init__(self, known: Evidence, package: str, version: str, models: Sequence[str]) -> None:
        self.known, self.package, self.version, self.models = known, package, version, models
        self.tasks = known.catalog.plans.held_pin.tasks
        self.listed = checklist(known.catalog, models[0], self.tasks)
        self.passes = passing(known, self.listed) & known.stacks.having(package, version)
        self.own_day = known.timeline.latest_day([(package, version)])

    def spec(self, day: date, tag: str) -> StackSpec | None:
        timeline = self.known.timeline
        wished = of_the_day(timeline, timeline.plans.requires, day)
        fixed = {self.package: self.version}
        options = {"models": tuple(self.models), "tasks": self.tasks, "tags": (tag,)}
        return compose(timeline, fixed, wished, **options)

    def passed(self, spec: StackSpec) -> bool:
        pins = {name: f"=={version}" for name, version in spec.pins.items()}
        return bool(self.passes & self.known.stacks.inside(pins))

    def doomed(self, spec: StackSpec) -> bool:
        breakages = self.known.breakages_of(self.listed.required)
        return any(each.covers(spec.pins) for each in breakages)


class _Search:
    tag = ""

    def __init__(self) -> None:
        self._proposed: set[str] = set()

    def next_round(self, known: Evidence) -> Specs:
        specs = {}
        for held in self._pins(known):
            for day, spec in self._attempts(held):
                name = f"{self.tag}-{held.package}-{held.version}-{day}"
                if name not in self._proposed:
                    self._proposed.add(name)
                    specs[name] = spec
                    break
        return specs

    def _pins(self, known: Evidence) -> Iterator[_Held]:
        raise NotImplementedError

    def _attempts(self, held: _Held) -> Iterator[tuple[date, StackSpec]]:
        """Stacks that have not passed, in order. Going on past one means that it failed."""
        raise NotImplementedError

    def _nearby(self, held: _Held) -> Iterator[tuple[date, StackSpec]]:
        for months in NEARBY:
            day = held.own_day + months * MONTH
            if held.passes:
                return
            if (spec := held.spec(day, self.tag)) and not held.doomed(spec):
                yield day, spec


class LastPatches(_Search):
    """Any working stack for each minor release's last patch, if its own day gave none."""

    tag = "last-patches"

    def _pins(self, known: Evidence) -> Iterator[_Held]:
        plan = known.catalog.plans
        for package in (*plan.release_day.every_patch, *plan.release_day.every_minor):
            for release in (
                last_patches(known.timeline, package) if package in plan.requires else ()
            ):
                yield _Held(known, package, release.version, plan.held_pin.models[:1])

    def _attempts(self, held: _Held) -> Iterator[tuple[date, StackSpec]]:
        return self._nearby(held)


class HeldPins(_Search):
    """A pin with today's everything else, and then bisected to the newest day that works."""

    tag = "held-pin"

    def _pins(self, known: Evidence) -> Iterator[_Held]:
        plan = known.catalog.plans.held_pin
        for package, _, version in (pin.partition("==") for pin in plan.pins):
            yield _Held(known, package, version, plan.models)

    def _attempts(self, held: _Held) -> Iterator[tuple[date, StackSpec]]:
        works, fails = held.own_day, held.known.timeline.today
        if spec := held.spec(fails, self.tag):
            if held.passed(spec):
                return
            yield fails, spec
        if works < held.known.catalog.plans.oldest:
            return
        yield from self._nearby(held)
        while held.passes and fails - works > 2 * MONTH:
            day = works + (fails - works) // 2
            spec = held.spec(day, self.tag)
            if spec and held.passed(spec):
                works = day
                continue
            if spec and not held.doomed(spec):
                yield day, spec
            fails = day
