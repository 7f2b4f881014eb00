"""A judgement as the document that `check` prints, with its exit code."""

from collections.abc import Collection

from hf_compat.answers import EXIT_CODES, Advice, Baseline, Checked, Finding, Fix
from hf_compat.questions.fix import changes
from hf_compat.questions.resolve.offer import gate_advice, workaround_variables
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import evidence_rows
from hf_compat.verdict.coverage import not_covered
from hf_compat.verdict.judge import Judgement
from hf_compat.verdict.reasons import reasons
from hf_compat.verdict.warning import warnings


def compared(known: Evidence, before: Judgement, after: Judgement) -> Baseline:
    """One fault may have several ranges and ids, and its bound's wording follows the versions."""

    def same(finding: Finding) -> object:
        return finding.packages if finding.basis == "declared" else finding.error

    old, new = ({same(each) for each in one.findings} for one in (before, after))
    return Baseline(
        verdict=before.verdict,
        changes=changes(known, before.setup, after.setup),
        regressions=tuple(each for each in after.findings if same(each) not in old),
        mended=tuple(each for each in before.findings if same(each) not in new),
        already_broken=tuple(each for each in after.findings if same(each) in old),
    )


def exit_code(judgement: Judgement, baseline: Baseline | None, allow_untested: bool) -> int:
    verdict = judgement.verdict
    if baseline and not baseline.regressions:
        # An untested change may hide a regression, unless there was nothing working to lose.
        at_risk = verdict == "untested" and baseline.changes and baseline.verdict != "broken"
        verdict = "untested" if at_risk else "verified"
    return 0 if verdict == "untested" and allow_untested else EXIT_CODES[verdict]


def report(
    known: Evidence,
    judgement: Judgement,
    fix: Fix | None,
    baseline: Baseline | None,
    ignored: Collection[str],
    allow_untested: bool,
) -> Checked:
    catalog, question, setup = known.catalog, judgement.question, judgement.setup
    chosen = judgement.chosen if judgement.verdict != "broken" else None
    pitfalls = [Advice(name, catalog.pitfalls[name].text) for name in judgement.listed.pitfalls]
    notes = [*setup.notes, *stand_ins.notes(catalog, question.model), *reasons(known, judgement)]
    if judgement.findings and not fix:
        notes.append("No move between known releases was found that clears every finding.")
    if chosen and "setuptools" in setup.unknown:
        ran_with = chosen.measured.versions.get("setuptools", "none")
        notes.append(f"The input does not show setuptools. The stack that passed had {ran_with}.")
    return Checked(
        verdict=judgement.verdict,
        exit_code=exit_code(judgement, baseline, allow_untested),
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
        notes=tuple(notes),
        findings=tuple(judgement.findings),
        warnings=tuple(warnings(known, judgement, ignored)),
        variants=judgement.variants,
        fix=fix,
        baseline=baseline,
        stack=chosen.measured.id if chosen else None,
        env=workaround_variables(catalog, chosen) if chosen else {},
        advice=(*gate_advice(catalog, chosen), *pitfalls) if chosen else (),
        evidence=evidence_rows(chosen.measured, chosen.passes) if chosen else (),
        not_covered=not_covered(known, question, judgement.listed, chosen),
    )
