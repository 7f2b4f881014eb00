"""Gives a judge everything that is read and not run."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.catalog.schema import OWN_PREFIX, Catalog
from hf_compat.environment import Environment
from hf_compat.question.own_code import OwnCode
from hf_compat.rules.binaries import binary_conflicts
from hf_compat.rules.model_types import PACKAGE, unknown_type_rules
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Reader
from hf_compat.versions import is_release


def judge_for(
    known: Evidence,
    question: Question,
    tasks_were_named: bool = True,
    ignored: Collection[str] = (),
    code: OwnCode | None = None,
) -> Judge:
    catalog = known.catalog
    code = code or OwnCode()
    asked = {*question.constraints, *code.packages} & catalog.neighbours.keys()
    neighbours = asked if tasks_were_named else catalog.neighbours.keys()
    readers: list[Reader] = [partial(_binaries, catalog), partial(_model_types, known), code.read]
    return Judge(known, question, tasks_were_named, ignored, readers, neighbours, code)


def _binaries(
    catalog: Catalog, setup: Environment, listed: Checklist, unsettled: Sequence[ProbeCase]
) -> Iterator[Fault]:
    for rule in binary_conflicts(catalog, setup):
        # No run had a labelled build, so no pass speaks for one.
        is_labelled = rule.packages[0] in setup.builds
        cases = tuple(rule.affected(listed.required if is_labelled else unsettled))
        if cases or is_labelled or not rule.affected(listed.required):
            yield Fault(replace(rule, error=rule.summary), "declared", cases, certain=bool(cases))


def _model_types(
    known: Evidence, setup: Environment, listed: Checklist, unsettled: Sequence[ProbeCase]
) -> Iterator[Fault]:
    version = setup.versions.get(PACKAGE)
    if not (version and is_release(version) and setup.is_certain(PACKAGE)):
        return
    for model_id in dict.fromkeys(case.model for case in unsettled if case.model):
        cases = tuple(case for case in unsettled if case.model == model_id)
        model = known.catalog.model(model_id)
        name = model.model_type.replace("_", "-") if model_id.startswith(OWN_PREFIX) else model_id
        for rule in unknown_type_rules(name, model.model_type, cases):
            seen = (e for e in known.breakages_of(listed.required) if e.id == rule.id)
            if rule.covers(setup.versions) and not any(e.covers(setup.versions) for e in seen):
                yield Fault(rule, "source", cases)
