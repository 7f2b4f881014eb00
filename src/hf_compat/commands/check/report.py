"""A judgement as the document that `check` prints, with its exit code."""

from collections.abc import Iterable, Iterator

from hf_compat.answers import Baseline, Checked, Finding, exit_code
from hf_compat.commands.check.request import CheckRequest
from hf_compat.rules.identity import cause_of
from hf_compat.verdict import remedies
from hf_compat.verdict.assessment import evidence_rows
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.notes import not_covered, outlook_reason, reasons, warnings


def compared(before: Judgement, after: Judgement) -> Baseline:
    """One fault may have several ranges and ids, and its bound's wording follows the versions."""

    def same(finding: Finding) -> object:
        return finding.packages if finding.basis == "declared" else cause_of(finding.error)

    old, new = ({same(each) for each in one.findings} for one in (before, after))
    return Baseline(
        verdict=before.verdict,
        changes=remedies.changes(after.likeness.known.catalog, before.setup, after.setup),
        regressions=tuple(each for each in after.findings if same(each) not in old),
        mended=tuple(each for each in before.findings if same(each) not in new),
        already_broken=tuple(each for each in after.findings if same(each) in old),
    )


def _exit_code(judgement: Judgement, baseline: Baseline | None, request: CheckRequest) -> int:
    verdict = judgement.verdict
    if baseline and not baseline.regressions:
        # An untested change may hide a regression, unless there was nothing working to lose.
        at_risk = verdict == "untested" and baseline.changes and baseline.verdict != "broken"
        verdict = "untested" if at_risk else "verified"
    if verdict == "untested" and request.allow_untested:
        return 0
    return exit_code(verdict, judgement.outlook, request.accept)


def fix_notes(
    judge: Judge, before: Judgement, fixed: Judgement | None, kept: Iterable[str]
) -> Iterator[str]:
    """What a fix costs, where no way out was found that avoids it."""
    if fixed is None:
        return
    from hf_compat.solver.fix import tasks_broken_by

    old, new = before.setup.versions, fixed.setup.versions
    if moved := [name for name in kept if old.get(name) != new.get(name)]:
        yield f"No fix was found that keeps {', '.join(moved)}, so this one cannot obey --keep."
    if broken := tasks_broken_by(judge, before.setup, fixed.setup):
        yield f"This fix breaks {', '.join(broken)}. None was found that does not."


def _is_in_a_config(finding: Finding) -> bool:
    return bool(finding.location and finding.location.file.endswith((".yaml", ".yml", ".json")))


def report(
    judge: Judge,
    judgement: Judgement,
    fixed: Judgement | None,
    baseline: Baseline | None,
    request: CheckRequest,
) -> Checked:
    known, question, setup = judge.known, judgement.question, judgement.setup
    catalog, chosen, carry = known.catalog, judgement.chosen, judgement.carry
    pitfalls = remedies.pitfall_advice(judge, judgement.listed)
    notes = [*setup.notes, *reasons(judgement)]
    if judgement.faults and not fixed:
        notes.append("No move between known releases was found that clears every finding.")
    if chosen and (seeded := catalog.dependencies.seeded) in setup.unknown:
        ran_with = chosen.measured.versions.get(seeded, "none")
        notes.append(f"The input does not show {seeded}. The stack that passed had {ran_with}.")
    return Checked(
        verdict=judgement.verdict,
        stack_verdict=judgement.stack_verdict,
        exit_code=_exit_code(judgement, baseline, request),
        model=question.model,
        variant=question.variant,
        tasks=question.tasks,
        framework=question.framework,
        python=setup.target.python,
        platform=setup.target.platform,
        source=setup.source,
        versions={e: setup.versions[e] for e in catalog.packages if e in setup.versions},
        unknown=tuple(name for name in catalog.packages if name in setup.unknown),
        places=setup.places,
        notes=tuple(dict.fromkeys(notes)),
        findings=tuple(sorted(judgement.findings, key=_is_in_a_config)),
        warnings=tuple(warnings(judge, judgement)),
        variants=judgement.variants,
        fix=remedies.as_fix(judgement, fixed),
        baseline=baseline,
        stack=chosen.measured.id if chosen else None,
        env=remedies.workaround_variables(catalog, chosen) if chosen else {},
        advice=(*remedies.gate_advice(catalog, chosen), *pitfalls) if chosen else (),
        evidence=evidence_rows(chosen.measured, chosen.passes) if chosen else (),
        not_covered=not_covered(known, question, judgement.listed, chosen),
        outlook=judgement.outlook,
        outlook_reason=outlook_reason(judgement),
        differences=carry.differences if carry and not judgement.faults else {},
    )
