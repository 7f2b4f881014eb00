"""The best verified stack for a question, or the reason that there is none."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from hf_compat.advisor import breakages, candidates, conflicts
from hf_compat.advisor.assessment import Assessment, assess
from hf_compat.advisor.cautions import cautions
from hf_compat.advisor.coverage import not_covered
from hf_compat.advisor.failures import observed
from hf_compat.advisor.installing import comes_with_torch, install_line
from hf_compat.advisor.knowledge import Knowledge, in_words, parse_version
from hf_compat.advisor.newer import why_not_newer
from hf_compat.model.answers import Advice, Breakage, EvidenceRow, Question, Resolution, WhyNotNewer
from hf_compat.model.checklist import Checklist, applies, checklist
from hf_compat.model.evidence import Observation


def resolve(known: Knowledge, question: Question) -> Resolution:
    catalog = known.catalog
    answer = Resolution(
        verdict="untested",
        model=question.model,
        variant=question.variant,
        tasks=question.tasks,
        framework=question.framework,
        python=question.python,
        platform=question.platform,
    )
    if gaps := _tasks_without_probes(known, question):
        return replace(answer, notes=(gaps,), not_covered=(gaps,))

    listed = checklist(
        catalog, question.model, question.tasks, question.framework, question.variant
    )
    everything = [assess(catalog, listed, measured) for measured in known.stacks.values()]
    caps = _caps(known, question)
    capped = [each for each in everything if candidates.within(each.measured, caps)]
    fitting = [each for each in capped if candidates.fits(known, question, each.measured)]
    chosen = candidates.best(known, question, listed, fitting)
    too_old = breakages.affecting(known, listed.required)
    answer = replace(
        answer,
        advice=tuple(Advice(name, catalog.pitfalls[name].text) for name in listed.pitfalls),
        first_working=_first_working(too_old, everything),
        not_covered=not_covered(known, question, listed, chosen),
        notes=_stand_in_notes(known, question),
    )
    if chosen:
        return _with_stack(known, question, listed, answer, chosen, fitting)

    needed = candidates.needed_packages(known, listed)
    if catalog.probed_as(question.model) != question.model:
        too_old = []  # the model's own code may not need what its stand-in needs
    if findings := conflicts.impossible(known, question, needed, too_old):
        answer = replace(answer, verdict="broken", findings=tuple(findings))
    else:
        answer = _with_failures(known, question, answer, fitting, needed[0])
    return replace(answer, notes=(*answer.notes, *_nearest(known, question, listed, capped)))


def _tasks_without_probes(known: Knowledge, question: Question) -> str:
    def covered(task: str) -> bool:
        return applies(known.catalog, question.model, task, question.framework)

    missing = [task for task in question.tasks if not covered(task)]
    if not missing:
        return ""
    subject = question.model + (f" under {question.framework}" if question.framework else "")
    others = ", ".join(filter(covered, known.catalog.task_ids))
    return f"No probe covers {', '.join(missing)} for {subject}. There are probes for: {others}."


def _caps(known: Knowledge, question: Question) -> dict[str, SpecifierSet]:
    stand_in = known.catalog.models[question.model].stand_in
    caps = map(Requirement, stand_in.caps if stand_in else ())
    return {cap.name: cap.specifier for cap in caps}


def _stand_in_notes(known: Knowledge, question: Question) -> tuple[str, ...]:
    stand_in = known.catalog.models[question.model].stand_in
    if not (stand_in and stand_in.model):
        return ()
    return (
        f"Only a stand-in ran: {stand_in.ran}.",
        f"Declared cap, {' and '.join(stand_in.caps)}: {stand_in.reason} ({stand_in.source}).",
    )


def _first_working(too_old: Sequence[Breakage], assessed: Sequence[Assessment]) -> dict[str, str]:
    """For each package that can be too old, its oldest release that passed everything."""
    found = {}
    for package in (name for breakage in too_old for name in breakage.ranges):
        if versions := [each.measured.versions[package] for each in assessed if each.verified]:
            found[package] = min(versions, key=parse_version)
    return found


def _with_stack(
    known: Knowledge,
    question: Question,
    listed: Checklist,
    answer: Resolution,
    chosen: Assessment,
    rivals: Sequence[Assessment],
) -> Resolution:
    catalog, measured, stack = known.catalog, chosen.measured, chosen.measured.stack
    notes = list(answer.notes)
    if stack.python != question.python:
        notes.append(
            f"Use Python {stack.python}: no stack as good is verified on your Python "
            f"{question.python}."
        )
    if stack.platform != question.platform:
        notes.append(
            f"These pins passed on {stack.platform}, and a pass does not carry over to "
            f"{question.platform}. If you will train there, add --platform {stack.platform}."
        )
    own_code_ran = catalog.probed_as(question.model) == question.model
    local = {name for name in measured.versions if comes_with_torch(name, question.holds)}
    pins = {name: version for name, version in known.tracked(measured).items() if name not in local}
    leading = candidates.needed_packages(known, listed)[0]
    newer = why_not_newer(known, question, listed, chosen, rivals, leading)
    if (cap := _caps(known, question).get(leading)) and newer.version and newer.version not in cap:
        newer = WhyNotNewer(f"{leading} {newer.version} is past the declared cap.", newer.version)
    gates = [
        Advice(name, pitfall.text)
        for name, pitfall in catalog.pitfalls.items()
        if pitfall.workaround in chosen.worked_around
    ]
    return replace(
        answer,
        verdict="verified" if own_code_ran and stack.platform == question.platform else "untested",
        python=stack.python,
        notes=tuple(notes),
        stack=measured.id,
        pins=pins,
        lock=tuple(pin for pin in stack.lock if pin.partition("==")[0] not in local),
        left_to_torch=tuple(pin for pin in stack.lock if pin.partition("==")[0] in local),
        install=install_line(stack, pins, list(question.holds)),
        env={k: v for probe in chosen.worked_around for k, v in catalog.probes[probe].env.items()},
        overrides=stack.overrides,
        advice=(*gates, *answer.advice),
        warnings=tuple(cautions(known, listed, measured)),
        why_not_newer=newer,
        evidence=_rows(measured.id, chosen.passes),
    )


def _with_failures(
    known: Knowledge,
    question: Question,
    answer: Resolution,
    fitting: Sequence[Assessment],
    leading: str,
) -> Resolution:
    failed = sorted(
        (each for each in fitting if each.failures),
        key=lambda each: parse_version(each.measured.versions.get(leading, "0")),
        reverse=True,
    )
    if failed:
        stacks = "the one stack" if len(failed) == 1 else f"the {len(failed)} stacks"
        note = (
            f"Nothing passed on {stacks} run within these constraints; other versions still might."
        )
    else:
        note = (
            "No stack within these constraints has been run in full, and no known breakage applies."
        )
    notes = [note]
    for package, held in question.holds.items():
        if package not in known.catalog.packages:
            notes.append(
                f"{package} is not tracked, so only a stack that happens to hold it counts."
            )
        elif not conflicts.allowed(known, package, question.holds):
            notes.append(f"No known release matches {package}{held}.")
    seen = ((each.measured, failure) for each in failed for failure in each.failures)
    return replace(
        answer,
        notes=(*answer.notes, *notes),
        findings=tuple(observed(known, seen)),
        evidence=tuple(row for each in failed for row in _rows(each.measured.id, each.failures)),
    )


def _nearest(
    known: Knowledge, question: Question, listed: Checklist, assessed: Sequence[Assessment]
) -> list[str]:
    """The stack that passed and misses the fewest of the user's constraints, by the least."""
    free = replace(question, holds={}, python_is_fixed=False)
    passed = [e for e in assessed if e.verified and candidates.fits(known, free, e.measured)]
    distances = [candidates.distance(known, question, each.measured) for each in passed]
    least = min(distances, default=None)
    closest = [each for each, distance in zip(passed, distances, strict=True) if distance == least]
    nearest = candidates.best(known, free, listed, closest)
    if nearest is None:
        return []
    measured = nearest.measured
    differences = {
        name: measured.versions.get(name, "absent")
        for name, held in question.holds.items()
        if not candidates.within(measured, {name: held})
    }
    if measured.stack.python != question.python:
        differences["Python"] = measured.stack.python
    return [f"The nearest stack that passed, {measured.id}, has {in_words(differences)}."] * bool(
        differences
    )


def _rows(stack: str, observations: Iterable[Observation]) -> tuple[EvidenceRow, ...]:
    return tuple(
        EvidenceRow(stack, *each.check, each.outcome, each.device, each.time.date())
        for each in observations
    )
