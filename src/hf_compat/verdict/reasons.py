"""In words: why versions are untested, how they differ from a pass, and what would settle it."""

from collections.abc import Iterator, Mapping

from hf_compat.answers import Change
from hf_compat.evidence.matrix import PLATFORM, by_fewest
from hf_compat.verdict.assessment import passing
from hf_compat.verdict.judge import Judgement
from hf_compat.versions import PYTHON

_DIFFERENCES_SHOWN = 8


def outlook_reason(judgement: Judgement) -> str:
    if judgement.outlook == "likely":
        return _why_likely(judgement)
    if judgement.outlook is None:
        return ""
    if judgement.doubts:
        return judgement.doubts[0].text
    return "A known failure applies, which was set aside or was seen only on a stand-in."


def _why_likely(judgement: Judgement) -> str:
    if judgement.chosen:
        return f"The probes passed on these versions, but {judgement.not_run} was not run."
    reason = "No known fault applies, and releases around these have passed together."
    record, question = judgement.likeness.known.catalog.outlook, judgement.question
    asked = (question.model, {*question.tasks}, question.framework)
    if asked != (record.model, {*record.tasks}, None) or judgement.not_run:
        return reason
    return f"{reason} Of {record.likely} unseen stacks that met this test, {record.passed} passed."


def reasons(judgement: Judgement) -> Iterator[str]:
    known, setup, carry = judgement.likeness.known, judgement.setup, judgement.carry
    if judgement.chosen and carry and carry.differences:
        yield f"The pass carries over these differences: {_listed(carry.differences)}."
    if judgement.verdict != "untested":
        return
    yield from (each.text for each in judgement.doubts if not each.rule)
    if judgement.chosen or judgement.variants or judgement.faults or judgement.set_aside:
        return
    if carry:
        unsupported = _listed({name: carry.differences[name] for name in carry.unsupported})
        yield (
            f"Stack {carry.measured.id} passed with your tracked versions, and no run or bound "
            f"carries that pass over these differences: {unsupported}."
        )
    else:
        yield from _nearest(judgement)
    if setup.can_be_rebuilt(known.catalog.packages, known.catalog.dependencies.seeded):
        yield "To settle it, repeat this command with --run."
    else:
        yield "To settle it, run `compat check --env PYTHON --run` on that environment."


def _listed(differences: Mapping[str, Change]) -> str:
    words = [f"{name} {e.old or 'none'} -> {e.new or 'none'}" for name, e in differences.items()]
    return _shortened(words)


def _shortened(words: list[str]) -> str:
    more = len(words) - _DIFFERENCES_SHOWN
    return ", ".join(words[:_DIFFERENCES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _nearest(judgement: Judgement) -> Iterator[str]:
    likeness, setup, target = judgement.likeness, judgement.setup, judgement.setup.target
    known, matrix = likeness.known, likeness.known.stacks
    if not (stacks := passing(known, judgement.listed)):
        return
    differing = {name: e for name, e in likeness.differing.items() if name not in setup.unknown}
    libraries = (e for name, e in differing.items() if known.catalog.packages[name].role == "axis")
    elsewhere = ~matrix.having(PYTHON, target.python), ~matrix.having(PLATFORM, target.platform)
    stacks = next(by_fewest(next(by_fewest(stacks, libraries)), (*differing.values(), *elsewhere)))
    nearest = min(matrix.stacks(stacks), key=lambda each: each.id)
    stack, theirs = nearest.stack, nearest.versions
    words = [f"Python {stack.python}"] if stack.python != target.python else []
    words += [stack.platform] if stack.platform != target.platform else []
    words += [
        f"{name} {theirs[name]}" if name in theirs else f"no {name}"
        for name in differing
        if theirs.get(name) != setup.versions.get(name)
    ]
    if words:
        yield f"The nearest stack that passed, {nearest.id}, has {_shortened(words)}."
