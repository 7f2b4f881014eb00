"""Gives a judge everything that is read and not run."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.catalog.tables import Catalog
from hf_compat.environment import Environment
from hf_compat.questions.own_code import OwnCode
from hf_compat.rules.binary import binary_conflicts
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Reader


def judge_for(
    known: Evidence,
    question: Question,
    tasks_were_named: bool = True,
    ignored: Collection[str] = (),
    code: OwnCode | None = None,
) -> Judge:
    catalog = known.catalog
    code = code or OwnCode()
    asked = {*question.holds, *code.packages} & catalog.neighbours.keys()
    neighbours = asked if tasks_were_named else catalog.neighbours.keys()
    readers: list[Reader] = [partial(_binaries, catalog), code.read]
    return Judge(known, question, tasks_were_named, ignored, readers, neighbours, code.touches)


def _binaries(
    catalog: Catalog, setup: Environment, listed: Checklist, unsettled: Sequence[ProbeCase]
) -> Iterator[Fault]:
    for rule in binary_conflicts(catalog, setup):
        # No run had a labelled build, so no pass speaks for one.
        is_labelled = rule.packages[0] in setup.builds
        cases = tuple(rule.affected(listed.required if is_labelled else unsettled))
        if cases or is_labelled or not rule.affected(listed.required):
            yield Fault(replace(rule, error=rule.summary), "declared", cases, certain=bool(cases))
