"""The answer when no stack passed: a proof that none can, or what was seen and what is near."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.checklist import Checklist
from hf_compat.names import normalize_error
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import candidates, conflicts, stand_ins
from hf_compat.verdict.assessment import Assessment, evidence_rows
from hf_compat.verdict.cautions import past_the_evidence
from hf_compat.verdict.failures import observed
from hf_compat.versions import in_words, parse_version


def shortfall(
    known: Evidence,
    question: Question,
    listed: Checklist,
    answer: Resolution,
    assessed: Sequence[Assessment],
) -> Resolution:
    needed = candidates.needed_packages(known, listed)
    # A model's own code may not need what its stand-in needs.
    replaced = stand_ins.replaced(known.catalog, question.model)
    breakages = [] if replaced else known.breakages_of(listed.required)
    nearest = _nearest(known, question, listed, assessed)
    fitting = [each for each in assessed if candidates.fits(known, question, each.measured)]
    if not question.holds:
        # With nothing held, a stack that never met this model has no bearing on it.
        own = [check for check in listed.required if check.model] or listed.required
        fitting = [each for each in fitting if any(check in each.measured.results for check in own)]
    failed = sorted(
        (each for each in fitting if each.failures),
        key=lambda each: (
            parse_version(each.measured.versions.get(needed[0], "0")),
            each.measured.id,
        ),
        reverse=True,
    )
    seen = observed(known, ((e.measured, failure) for e in failed for failure in e.failures))
    rows = tuple(row for each in failed for row in evidence_rows(each.measured, each.failures))
    if proof := conflicts.impossible(known, question, needed, breakages):
        proven = {normalize_error(each.error) for each in proof}
        others = [each for each in seen if normalize_error(each.error) not in proven]
        return replace(
            answer,
            verdict="broken",
            notes=(*answer.notes, *nearest),
            findings=(*proof, *others, *answer.findings),
            evidence=rows,
        )
    return replace(
        answer,
        notes=(*answer.notes, *_reasons(known, question, fitting), *nearest),
        warnings=tuple(past_the_evidence(known, question, breakages)),
        findings=(*seen, *answer.findings),
        evidence=rows,
    )


def _reasons(known: Evidence, question: Question, fitting: Sequence[Assessment]) -> list[str]:
    caps = stand_ins.caps(known.catalog, question.model)
    reasons = []
    for package, held in question.holds.items():
        if package not in known.catalog.packages:
            reasons.append(
                f"{package} is not tracked: only a stack that happens to have it counts."
            )
        elif not conflicts.allowed(known, package, question.holds):
            reasons.append(f"No known release matches {package}{held}.")
        elif package in caps and held.to_range().is_disjoint(caps[package].to_range()):
            return [f"{package}{held} lies outside the declared cap."]
    if any(each.verified for each in fitting):
        return ["Only a stack with a yanked release passed. Pin that release with == to get it."]
    if failed := sum(bool(each.failures) for each in fitting):
        stacks = "The one stack" if failed == 1 else f"All {failed} stacks"
        seen = f"{stacks} run within these constraints fell short; other versions still might pass."
    else:
        seen = "No stack within these constraints has been run, and no known breakage applies."
    return [seen, *reasons]


def _nearest(
    known: Evidence, question: Question, listed: Checklist, assessed: Sequence[Assessment]
) -> list[str]:
    """The stack that passed and misses the fewest of the user's constraints, by the least."""
    free = replace(question, holds={}, python_is_fixed=False)
    by_distance: dict[tuple[int, int], list[Assessment]] = {}
    for each in assessed:
        if each.verified and candidates.fits(known, free, each.measured):
            distance = candidates.distance(known, question, each.measured)
            by_distance.setdefault(distance, []).append(each)
    for distance, group in sorted(by_distance.items(), key=lambda item: item[0]):
        if distance[0] and (nearest := candidates.best(known, free, listed, group)):
            measured = nearest.measured
            differences = {
                name: measured.versions.get(name, "absent")
                for name, held in question.holds.items()
                if not candidates.within(measured, {name: held})
            }
            if measured.stack.python != question.python:
                differences["Python"] = measured.stack.python
            return [f"The nearest stack that passed, {measured.id}, has {in_words(differences)}."]
    return []
