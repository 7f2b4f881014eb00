"""Why a user's versions are untested, and what would settle it."""

from collections.abc import Iterator

from hf_compat.evidence.results import StackResults
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import matching, scope
from hf_compat.verdict.assessment import assess
from hf_compat.verdict.failures import checks_in_words
from hf_compat.verdict.judge import Judgement

_DIFFERENCES_SHOWN = 8


def reasons(known: Evidence, judgement: Judgement) -> Iterator[str]:
    setup = judgement.setup
    if judgement.variants:
        verdicts = "; ".join(f"{name} is {each}" for name, each in judgement.variants.items())
        yield f"The model's variants disagree: {verdicts}. Name yours with --variant."
        return
    if judgement.verdict != "untested" or judgement.chosen:
        return
    if gap := judgement.obstacle or scope.gap(known.catalog, judgement.question):
        yield gap
        return
    for doubt in dict.fromkeys(judgement.doubts.values()):
        checks = [check for check, each in judgement.doubts.items() if each == doubt]
        yield f"{checks_in_words(checks)} {doubt}"
    if lacking := scope.lacking(known.catalog, setup, judgement.listed.required):
        yield f"The probes need {', '.join(lacking)}, which these versions do not include."
    if judgement.doubts or lacking or judgement.set_aside or judgement.faults:
        return
    required = judgement.listed.required
    unrun = [e for e in required if not any(view.passed(e) for view in judgement.views)]
    if 0 < len(unrun) <= len(required) // 2:
        yield f"No known breakage applies. All passed but {checks_in_words(unrun)}, never run here."
    else:
        yield "No known breakage applies, and no stack with these versions has passed."
    yield from _nearest(known, judgement)
    tracked = known.catalog.packages
    built = [name for name in tracked if setup.has(name) and not setup.is_certain(name)]
    if built:
        yield f"Not a known release, so untested until it is run: {', '.join(built)}."
    if unknown := [e for e in tracked if e in setup.unknown and not setup.has(e)]:
        yield f"Unknown, as the input does not show them: {', '.join(unknown)}."
    if setup.can_be_rebuilt(tracked):
        yield "To settle it, repeat this command with --run."
    else:
        yield "To settle it, run `compat check --env PYTHON --run` on that environment."


def _nearest(known: Evidence, judgement: Judgement) -> Iterator[str]:
    setup, target = judgement.setup, judgement.setup.target

    def differences(measured: StackResults) -> list[str]:
        differing = matching.differences(known, setup, measured) - setup.unknown
        words = [
            f"{name} {measured.versions[name]}" if name in measured.versions else f"no {name}"
            for name in known.catalog.packages
            if name in differing
        ]
        ran_on = ((f"Python {measured.stack.python}", f"Python {target.python}"),)
        ran_on_too = (*ran_on, (measured.stack.platform, target.platform))
        return [*(theirs for theirs, ours in ran_on_too if theirs != ours), *words]

    def distance(measured: StackResults) -> tuple[int, int, str]:
        axes = known.tracked(measured, "axis").items()
        missed = sum(setup.versions.get(name, version) != version for name, version in axes)
        return missed, len(differences(measured)), measured.id

    catalog, listed = known.catalog, judgement.listed
    passed = (e for e in known.stacks.values() if assess(catalog, listed, e).verified)
    if (nearest := min(passed, key=distance, default=None)) and (words := differences(nearest)):
        more = len(words) - _DIFFERENCES_SHOWN
        shown = ", ".join(words[:_DIFFERENCES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        yield f"The nearest stack that passed, {nearest.id}, has {shown}."
