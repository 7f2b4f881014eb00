"""The best verified stack for a question, or the reason that there is none."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.answers import Advice, Question, Resolution
from hf_compat.catalog.checklist import checklist, too_old_rules
from hf_compat.catalog.tables import Catalog
from hf_compat.questions.resolve.no_pass import shortfall
from hf_compat.questions.resolve.offer import offer
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import candidates, stand_ins
from hf_compat.verdict.assessment import Assessment, assess
from hf_compat.verdict.coverage import not_covered
from hf_compat.verdict.scope import tasks_without_probes
from hf_compat.versions import parse_version


def unanswered(question: Question) -> Resolution:
    return Resolution(
        verdict="untested",
        model=question.model,
        variant=question.variant,
        tasks=question.tasks,
        framework=question.framework,
        python=question.python,
        platform=question.platform,
    )


def resolve(known: Evidence, question: Question) -> Resolution:
    catalog, model, answer = known.catalog, question.model, unanswered(question)
    if gaps := tasks_without_probes(catalog, question):
        return replace(answer, notes=(gaps,), not_covered=(gaps,))

    listed = checklist(catalog, model, question.tasks, question.framework, question.variant)
    caps = stand_ins.caps(catalog, model)
    assessed = [
        assess(catalog, listed, measured)
        for measured in known.stacks.values()
        if candidates.within(measured, caps) and known.is_released(measured)
    ]
    fitting = [each for each in assessed if candidates.fits(known, question, each.measured)]
    chosen = candidates.best(known, question, listed, fitting)
    answer = replace(
        answer,
        notes=stand_ins.notes(catalog, model),
        findings=stand_ins.cap_findings(catalog, model),
        advice=tuple(Advice(name, catalog.pitfalls[name].text) for name in listed.pitfalls),
        first_working={} if caps else _first_working(catalog, assessed),
        not_covered=not_covered(known, question, listed, chosen),
    )
    if chosen:
        return offer(known, question, listed, answer, chosen, fitting)
    return shortfall(known, question, listed, answer, assessed)


def _first_working(catalog: Catalog, assessed: Sequence[Assessment]) -> dict[str, str]:
    """For each package that was seen to be too old, its oldest release that passed everything."""
    refusals = {
        (seen.check, seen.error)
        for each in assessed
        for seen in each.failures
        if seen.outcome == "unsupported"
    }
    packages = {
        rule.package
        for check, error in refusals
        for rule in too_old_rules(catalog, check).values()
        if rule.matches(error)
    }
    passed = [each.measured.versions for each in assessed if each.verified]
    return {
        package: min((versions[package] for versions in passed), key=parse_version)
        for package in sorted(packages)
        if passed
    }
