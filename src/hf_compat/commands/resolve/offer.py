"""Judged versions as an answer: their pins, and what the user must know about them."""

from collections.abc import Collection

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.environment import Target
from hf_compat.verdict import remedies
from hf_compat.verdict.assessment import evidence_rows
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.notes import not_covered, outlook_reason, warnings


def offer(
    judge: Judge, answer: Resolution, judgement: Judgement, named: Collection[str] = ()
) -> Resolution:
    """`named` are the untracked packages that nothing would bring along."""
    known, question, setup, chosen = judge.known, judge.question, judgement.setup, judgement.chosen
    catalog, versions, parts = known.catalog, setup.versions, known.catalog.dependencies
    left = {name for name in versions if parts.comes_with_torch(name, question.constraints)}
    pins = {name: versions[name] for name in catalog.packages if name in versions.keys() - left}
    stack = chosen.measured.stack if chosen else None
    asked = (
        e for e in (*(stack.requested if stack else ()), *named) if e in versions or e in named
    )
    others = {name: versions.get(name, "") for name in asked if name not in left}
    others |= {name: versions.get(name, str(held)) for name, held in question.constraints.items()}
    lock = sorted(f"{name}=={each}" for name, each in versions.items() if setup.lists_untracked)
    # Left to the installer, the others would be today's releases and not those that were judged.
    is_whole = setup.lists_untracked and setup.target.platform == question.platform
    locked = {e: versions[e] for e in sorted(versions.keys() - left)} if is_whole else {}
    here = judgement
    if setup.target.platform != question.platform:
        here = judge.judge(replace(setup, target=replace(setup.target, platform=question.platform)))
    return replace(
        answer,
        verdict="untested" if here.faults else here.verdict,
        stack_verdict="untested" if here.faults else here.stack_verdict,
        outlook="unknown" if here.faults else here.outlook,
        outlook_reason=here.faults[0].rule.summary if here.faults else outlook_reason(here),
        python=setup.target.python,
        notes=(*answer.notes, *_target_notes(question, setup.target, bool(chosen))),
        stack=chosen.measured.id if chosen else None,
        pins=pins,
        lock=tuple(pin for pin in lock if pin.partition("==")[0] not in left),
        left_to_torch=tuple(pin for pin in lock if pin.partition("==")[0] in left),
        install=remedies.install_line(
            {**pins, **others, **locked}, stack.overrides if stack else ()
        ),
        requested={**pins, **others},
        env=remedies.workaround_variables(catalog, chosen) if chosen else {},
        overrides=stack.overrides if stack else (),
        advice=(*(remedies.gate_advice(catalog, chosen) if chosen else ()), *answer.advice),
        warnings=tuple(warnings(judge, judgement)),
        evidence=evidence_rows(chosen.measured, chosen.passes) if chosen else answer.evidence,
        not_covered=not_covered(known, question, judgement.listed, chosen),
    )


def _target_notes(question: Question, target: Target, has_passed: bool) -> list[str]:
    notes = []
    if target.python != question.python:
        why = "no stack as good has passed" if has_passed else "no stack was found"
        notes.append(f"Use Python {target.python}: {why} on your {question.python}.")
    if target.platform != question.platform:
        notes.append(
            f"These pins passed on {target.platform}, and a pass does not carry over to "
            f"{question.platform}. If you will train there, add --platform {target.platform}."
        )
    return notes
