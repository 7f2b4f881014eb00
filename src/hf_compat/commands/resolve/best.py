"""A stack that passed if one fits; else a proof that none can; else a composed one."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.checklist import Checklist, checklist, too_old_rules
from hf_compat.commands.resolve.offer import offer
from hf_compat.commands.resolve.why_not_newer import why_not_newer
from hf_compat.environment import Environment, Target
from hf_compat.log import step
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.store.results import StackResults
from hf_compat.verdict import rank, remedies, stand_ins
from hf_compat.verdict.assessment import passing
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.notes import not_covered
from hf_compat.verdict.scope import tasks_without_probes


def unanswered(question: Question, reason: str = "") -> Resolution:
    return Resolution(
        verdict="untested",
        model=question.model,
        variant=question.variant,
        tasks=question.tasks,
        framework=question.framework,
        python=question.python,
        platform=question.platform,
        outlook="unknown",
        outlook_reason=reason,
    )


def best_answer(judge: Judge, use_index: bool = False) -> Resolution:
    known, question = judge.known, judge.question
    catalog, model = known.catalog, question.model
    if gaps := tasks_without_probes(catalog, question):
        return replace(unanswered(question, gaps), notes=(gaps,), not_covered=(gaps,))

    listed = checklist(catalog, model, question.tasks, question.framework, question.variant)
    passed = passing(known, listed)
    answer = replace(
        unanswered(question),
        notes=stand_ins.notes(catalog, model),
        findings=stand_ins.cap_findings(catalog, model),
        advice=tuple(remedies.pitfall_advice(judge, listed)),
        first_working={}
        if stand_ins.caps(catalog, model)
        else _first_working(known, listed, passed),
        not_covered=not_covered(known, question, listed, None),
    )
    offered = passed & rank.fitting(known, question) & ~rank.withdrawn(known, question)
    step(f"{offered.bit_count()} stacks that passed fit the question")
    judgement, met = _best_stored(judge, listed, offered)
    if judgement and judgement.chosen:
        newer = why_not_newer(judge, listed, judgement, met)
        return replace(offer(judge, answer, judgement), why_not_newer=newer)
    # Imported late, since most questions have a stack that passed.
    from hf_compat.commands.resolve.no_pass import without_a_pass

    return without_a_pass(judge, listed, answer, met, use_index)


def as_run(measured: StackResults) -> Environment:
    target = Target(measured.stack.python, measured.stack.platform)
    return Environment(measured.id, target, measured.versions, lists_untracked=True)


def _best_stored(
    judge: Judge, listed: Checklist, stacks: int
) -> tuple[Judgement | None, Sequence[Fault]]:
    """A stack that passed may still not suit the user's code. Returns such faults too."""
    known, met = judge.known, list[Fault]()
    while measured := rank.best(known, judge.question, listed, stacks):
        judgement = judge.judge(as_run(measured))
        if judgement.chosen:
            return judgement, met
        met += judgement.faults
        struck = (known.stacks.inside(e.rule.ranges) for e in judgement.faults if e.rule.ranges)
        stacks &= ~(union(struck) | known.stacks.mask_of([measured.id]))
    return None, met


def _first_working(known: Evidence, listed: Checklist, passed: int) -> dict[str, str]:
    """For each package that was seen to be too old, its oldest release that passed everything."""
    matrix = known.stacks
    packages = {
        sign.package
        for case in listed.required
        if passed and matrix.column(case).unsupported
        for sign in too_old_rules(known.catalog, case).values()
        if any(map(sign.matches, matrix.errors(case)))
    }
    return {
        package: next(each for each, mask in matrix.versions(package).items() if mask & passed)
        for package in sorted(packages)
    }
