"""The answer when no stack passed: a proof that none can, or one composed to try."""

from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.checklist import Checklist
from hf_compat.commands.resolve.offer import offer
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.solver.compose import Composer
from hf_compat.store.matrix import by_fewest, union
from hf_compat.store.results import StackResults
from hf_compat.verdict import proofs, rank, stand_ins
from hf_compat.verdict.assessment import assess, evidence_rows, passing
from hf_compat.verdict.faults import Fault, observed
from hf_compat.verdict.judge import Judge
from hf_compat.versions import PYTHON, in_range

MOST_FAILURES_SHOWN = 20  # stacks


def without_a_pass(
    judge: Judge, listed: Checklist, answer: Resolution, met: Sequence[Fault], use_index: bool
) -> Resolution:
    known, question = judge.known, judge.question
    composer = Composer(judge, listed, met)
    composed = None if composer.proof(composer.ruled()) else composer.compose(use_index)
    nearest = _nearest(known, question, listed)
    failed = _failed(known, question, listed)
    assessed = [assess(known.catalog, listed, each) for each in _newest(known, listed, failed)]
    seen = observed(known, ((e.measured, failure) for e in assessed for failure in e.failures))
    rows = tuple(row for each in assessed for row in evidence_rows(each.measured, each.failures))
    if composed:
        # Nothing but a run of this very lock verifies it.
        judgement = replace(composed.judgement, chosen=None, carry=None)
        findings = (*(seen if judgement.outlook == "unknown" else ()), *answer.findings)
        notes = (*answer.notes, *composed.notes, *nearest)
        return offer(
            judge, replace(answer, notes=notes, findings=findings), judgement, composed.named
        )
    if proof := composer.proof(composer.ruled()):
        proof += _other_causes(composer, proof)
        return replace(
            answer,
            verdict="broken",
            stack_verdict="untested" if any(e.is_in_users_code for e in proof) else "broken",
            outlook=None,
            notes=(*answer.notes, *nearest),
            findings=(*(each.finding for each in proof), *answer.findings),
            evidence=rows,
        )
    reasons = [*composer.troubles, *_reasons(known, question, listed, failed)]
    return replace(
        answer,
        outlook_reason=reasons[0],
        notes=(*answer.notes, *reasons, *nearest),
        findings=(*seen, *answer.findings),
        evidence=rows,
    )


def _other_causes(composer: Composer, proof: Sequence[Fault]) -> list[Fault]:
    """One cause proves the answer. Whoever mends it must still hear of the next."""
    pins = {
        name: pin for name, e in composer.question.constraints.items() if (pin := rank.exact(e))
    }

    def strikes(rule: Rule) -> bool:
        was_run = all(pins.get(name) in rule.releases_run.get(name, ()) for name in rule.packages)
        return was_run or (rule.ranges.keys() <= pins.keys() and rule.covers(pins))

    told = {each.rule.cause for each in proof}
    found = {each.rule.cause: each for each in composer.ruled() if strikes(each.rule)}
    others = (each for cause, each in found.items() if cause not in told)
    return sorted(others, key=lambda each: not each.rule.is_silent)


def _failed(known: Evidence, question: Question, listed: Checklist) -> int:
    matrix = known.stacks
    failed = union(matrix.column(case).unmet for case in listed.required)
    if not question.constraints and (own := [case for case in listed.required if case.model]):
        # With nothing held, a stack that never met this model has no bearing on it.
        failed &= union(matrix.column(case).passed | matrix.column(case).unmet for case in own)
    return failed & rank.fitting(known, question) & ~passing(known, listed)


def _newest(known: Evidence, listed: Checklist, stacks: int) -> list[StackResults]:
    matrix = known.stacks
    by_version = reversed(list(matrix.versions(rank.needed_packages(known, listed)[0]).values()))
    ids = (each for mask in by_version for each in matrix.ids_of(mask & stacks))
    return [matrix[each] for each in islice(ids, MOST_FAILURES_SHOWN)]


def _reasons(known: Evidence, question: Question, listed: Checklist, failed: int) -> list[str]:
    caps = stand_ins.caps(known.catalog, question.model)
    reasons = []
    for package, held in question.constraints.items():
        if package in known.releases and not proofs.allowed(known, package, question.constraints):
            reasons.append(f"No known release matches {package}{held}.")
        elif package in caps and held.to_range().is_disjoint(caps[package].to_range()):
            return [f"{package}{held} lies outside the declared cap."]
    if passing(known, listed) & rank.fitting(known, question):
        return ["Only a stack with a yanked release passed. Pin that release with == to get it."]
    if count := failed.bit_count():
        stacks = "The one stack" if count == 1 else f"All {count} stacks"
        reasons.append(f"{stacks} run within these constraints fell short.")
    return [*reasons, "No stack was found that clears every known rule, though one may exist."]


def _nearest(known: Evidence, question: Question, listed: Checklist) -> list[str]:
    """The stack that passed and misses the fewest of the user's constraints, by the least."""
    matrix, held = known.stacks, {name: str(each) for name, each in question.constraints.items()}
    held |= {PYTHON: f"=={question.python}"} if question.python_is_fixed else {}
    free = replace(question, constraints={}, python_is_fixed=False)
    stacks = passing(known, listed) & rank.usable(known, free) & ~rank.withdrawn(known, free)
    if not (stacks and held):
        return []
    stacks = next(by_fewest(stacks, (~matrix.within(*each) for each in held.items())))
    for name, versions in held.items():
        stacks = next(rank.nearest_first(known, name, versions, stacks), stacks)
    nearest = rank.best(known, free, listed, stacks)
    assert nearest is not None
    theirs = {**nearest.versions, PYTHON: nearest.stack.python}
    missed = ", ".join(
        f"{'Python' if name == PYTHON else name} {theirs[name]}" if name in theirs else f"no {name}"
        for name in held
        if not in_range(theirs.get(name), held[name])
    )
    return [f"The nearest stack that passed, {nearest.id}, has {missed}."] if missed else []
