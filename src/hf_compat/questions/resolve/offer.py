"""The answer when a stack passed: its pins, and what the user must know about them."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Advice, Question, Resolution
from hf_compat.catalog.checklist import Checklist
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.records import Stack
from hf_compat.questions.resolve.why_not_newer import why_not_newer
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import Assessment, evidence_rows
from hf_compat.verdict.cautions import cautions
from hf_compat.verdict.install_line import comes_with_torch, install_line


def offer(
    known: Evidence,
    question: Question,
    listed: Checklist,
    answer: Resolution,
    chosen: Assessment,
    rivals: Sequence[Assessment],
) -> Resolution:
    catalog, measured, stack = known.catalog, chosen.measured, chosen.measured.stack
    carries_over = stack.platform == question.platform
    left = {name for name in measured.versions if comes_with_torch(name, question.holds)}
    pins = {name: version for name, version in known.tracked(measured).items() if name not in left}
    own_code_ran = not stand_ins.replaced(catalog, question.model)
    return replace(
        answer,
        verdict="verified" if own_code_ran and carries_over else "untested",
        python=stack.python,
        notes=(*answer.notes, *_setup_notes(question, stack)),
        stack=measured.id,
        pins=pins,
        lock=tuple(pin for pin in stack.lock if pin.partition("==")[0] not in left),
        left_to_torch=tuple(pin for pin in stack.lock if pin.partition("==")[0] in left),
        install=install_line(stack, pins, list(question.holds)),
        env=workaround_variables(catalog, chosen),
        overrides=stack.overrides,
        advice=(*gate_advice(catalog, chosen), *answer.advice),
        warnings=tuple(cautions(known, listed, measured)),
        why_not_newer=why_not_newer(known, question, listed, chosen, rivals),
        evidence=evidence_rows(measured, chosen.passes),
    )


def workaround_variables(catalog: Catalog, chosen: Assessment) -> dict[str, str]:
    return {k: v for probe in chosen.worked_around for k, v in catalog.probes[probe].env.items()}


def gate_advice(catalog: Catalog, chosen: Assessment) -> list[Advice]:
    return [
        Advice(name, pitfall.text)
        for name, pitfall in catalog.pitfalls.items()
        if pitfall.workaround in chosen.worked_around
    ]


def _setup_notes(question: Question, stack: Stack) -> list[str]:
    notes = []
    if stack.python != question.python:
        notes.append(
            f"Use Python {stack.python}: no stack as good has passed on your {question.python}."
        )
    if stack.platform != question.platform:
        notes.append(
            f"These pins passed on {stack.platform}, and a pass does not carry over to "
            f"{question.platform}. If you will train there, add --platform {stack.platform}."
        )
    return notes
