"""The best verified stack for a question, or the reason that there is none."""

from collections.abc import Sequence

from msgspec.structs import replace

from hf_compat.advisor import candidates, stand_ins
from hf_compat.advisor.assessment import Assessment, assess
from hf_compat.advisor.coverage import not_covered
from hf_compat.advisor.knowledge import Knowledge
from hf_compat.advisor.offer import offer
from hf_compat.advisor.shortfall import shortfall
from hf_compat.model.answers import Advice, Question, Resolution
from hf_compat.model.catalog import Catalog
from hf_compat.model.checklist import Check, applies, checklist, too_old_rules, workarounds
from hf_compat.model.versions import parse_version


def checks_of(catalog: Catalog, question: Question) -> list[Check]:
    """Every check whose results can bear on the answer."""
    listed = checklist(
        catalog, question.model, question.tasks, question.framework, question.variant
    )
    checks = [*listed.required, *listed.if_installed, *listed.warns]
    return [*checks, *(other for check in checks for other in workarounds(catalog, check))]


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


def resolve(known: Knowledge, question: Question) -> Resolution:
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


def tasks_without_probes(catalog: Catalog, question: Question) -> str:
    def covered(task: str) -> bool:
        return applies(catalog, question.model, task, question.framework)

    missing = [task for task in question.tasks if not covered(task)]
    if not missing:
        return ""
    subject = question.model + (f" under {question.framework}" if question.framework else "")
    others = ", ".join(filter(covered, catalog.task_ids))
    return f"No probe covers {', '.join(missing)} for {subject}. There are probes for: {others}."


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
