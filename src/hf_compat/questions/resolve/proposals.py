"""Stacks that may work within a user's constraints, likeliest first."""

from collections.abc import Iterator
from datetime import date

from msgspec.structs import replace

from hf_compat.answers import Question
from hf_compat.catalog.checklist import checklist, needs
from hf_compat.catalog.plans import StackSpec
from hf_compat.evidence.timeline import Timeline
from hf_compat.planner.composing import compose, of_the_day
from hf_compat.planner.held_pins import MONTH
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import candidates, stand_ins
from hf_compat.verdict.assessment import assess
from hf_compat.versions import in_range

_MONTHS_AWAY = (0, -1, 1, -2, 2, -4, 4, -6, 6, -9, 9, -12, 12, -18, 18, -24)
_STACKS_TO_START_FROM = 3


def proposals(known: Evidence, question: Question) -> Iterator[StackSpec]:
    """The nearest stacks that passed, with the held versions put in, then other days' releases."""
    catalog = known.catalog
    timeline = Timeline(known.releases, catalog.plans, question.python)
    listed = checklist(
        catalog, question.model, question.tasks, question.framework, question.variant
    )
    needed = {name for check in listed.required for name in needs(catalog, check)}
    holds = dict(question.holds)
    for name, cap in stand_ins.caps(catalog, question.model).items():
        holds[name] = holds.get(name, cap) & cap
    tracked = [name for name in catalog.packages if name in needed or name in holds]
    extras = [*(f"{e}{holds[e]}" for e in holds if e not in tracked), *sorted(needed - {*tracked})]
    probes = {check.probe for check in (*listed.required, *listed.if_installed, *listed.warns)}
    breakages = known.breakages_of(listed.required)

    def held_near(wished: dict[str, str]) -> dict[str, str]:
        fixed = {}
        for name in holds.keys() & catalog.packages.keys():
            exact = [e.version for e in holds[name] if e.operator == "==" and "*" not in e.version]
            choices = [*exact, *timeline.installable(name, question.python, wished.get(name))]
            if fitting := next((e for e in choices if in_range(e, str(holds[name]))), None):
                fixed[name] = timeline.spelling(name, fitting)
        return fixed

    def starts() -> Iterator[dict[str, str]]:
        passed = [e for e in known.stacks.values() if assess(catalog, listed, e).verified]
        passed.sort(key=lambda each: timeline.latest_day(known.tracked(each).items()), reverse=True)
        passed.sort(key=lambda each: candidates.distance(known, question, each)[::-1])
        for each in passed[:_STACKS_TO_START_FROM]:
            day = timeline.latest_day(known.tracked(each, "axis").items())
            wished = of_the_day(timeline, [*tracked, "setuptools"], day)
            yield {name: each.versions.get(name, version) for name, version in wished.items()}
        first_day: date = timeline.latest_day(held_near({}).items())
        for months in _MONTHS_AWAY:
            yield of_the_day(timeline, [*tracked, "setuptools"], first_day + months * MONTH)

    seen = []
    for wished in starts():
        spec = compose(timeline, held_near(wished), wished, extras, models=(question.model,))
        if spec and spec.pins not in seen and not any(e.covers(spec.pins) for e in breakages):
            seen.append(spec.pins)
            # An untracked package that the user holds may be newer than the rest.
            as_of = timeline.today if holds.keys() - catalog.packages.keys() else spec.as_of
            options = {"tasks": question.tasks, "framework": question.framework, "as_of": as_of}
            yield replace(spec, probes=tuple(sorted(probes)), **options)
