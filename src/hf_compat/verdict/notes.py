"""What an answer says beside its verdict: why it is untested, its warnings and its limits."""

from collections.abc import Iterator, Mapping

from hf_compat.answers import Caution, Change, Question
from hf_compat.catalog.checklist import Checklist
from hf_compat.rules.identity import cause_of
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import PLATFORM, by_fewest
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import Assessment, passing
from hf_compat.verdict.faults import Faults
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import PYTHON, in_range

_DIFFERENCES_SHOWN = 8

_DEVICE_GAPS = {
    "cpu": "GPUs (flash-attn, CUDA kernels, NCCL), half precision, quantisation and full-size "
    "weights: the probes ran tiny float32 models on a CPU.",
    "cuda": "flash-attn, half precision, quantisation and full-size weights: the probes ran tiny "
    "float32 models.",
}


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


def warnings(judge: Judge, judgement: Judgement) -> list[Caution]:
    found = (*_read(judgement), *_from_probes(judge, judgement), *_about_releases(judge, judgement))
    kept = [each for each in dict.fromkeys(found) if each.id not in judge.ignored]
    for each in judgement.set_aside:
        error = each.rule.error
        kept.append(Caution(each.rule.id, "ignored", f"ignored: {error}", error, each.basis))
    return kept


def _read(judgement: Judgement) -> Iterator[Caution]:
    for each in judgement.predated:
        text = f"{each.rule.summary}, so that task was left out"
        yield Caution(each.rule.id, "unsupported", text, each.rule.error, each.basis)
    for each in judgement.lesser:
        rule, subject = each.rule, each.location or each.subject
        text = f"{subject}: {rule.summary}" if subject else rule.summary
        yield Caution(rule.id, "fault", text, rule.error, each.basis, each.location)


def _from_probes(judge: Judge, judgement: Judgement) -> Iterator[Caution]:
    probes, told = judge.known.catalog.probes, set[str]()
    ran = Faults(judgement.likeness, judgement.listed.warns)
    causes = {cause_of(each.rule.error) for each in judgement.faults}
    for fault in ran.found:
        rule = fault.rule
        for name in dict.fromkeys(case.probe for case in fault.checks):
            if name in told or judge.ignores(rule) or not fault.certain:
                continue
            told.add(name)
            if rule.kind == "hazard":
                text = f"fails with {probes[name].summary}. {probes[name].hazard}"
                concerns = judge.code.touches(rule) if judge.code else None
                yield Caution(name, "hazard", text, rule.error, fault.basis, None, concerns)
            elif cause_of(rule.error) not in causes:
                yield Caution(name, "fault", f"fails with {rule.error}", rule.error, fault.basis)
    for case in (*ran.unsettled, *ran.doubts) if judgement.chosen else ():
        if not (probes[case.probe].hazard or case.probe in told):
            yield Caution(case.probe, "not-run", f"not checked here: {probes[case.probe].summary}")
    for doubt in judgement.doubts:
        if doubt.rule and not judge.ignores(doubt.rule):
            text = f"may apply; it was seen with {doubt.rule.extent}: {doubt.rule.error}"
            yield Caution(doubt.rule.id, "not-run", text, doubt.rule.error, "inferred")


def _about_releases(judge: Judge, judgement: Judgement) -> Iterator[Caution]:
    known, versions, model = judge.known, judgement.setup.versions, judgement.question.model
    for package, version in sorted(known.yanked.intersection(versions.items())):
        text = f"{package} {version} was withdrawn by its makers"
        yield Caution("yanked-release", "yanked", text, basis="declared")
    for package, cap in stand_ins.caps(known.catalog, model).items():
        if package in versions and not in_range(versions[package], str(cap)):
            for each in stand_ins.cap_findings(known.catalog, model):
                yield Caution(each.id, "fault", each.error, basis="declared")


def not_covered(
    known: Evidence, question: Question, listed: Checklist, chosen: Assessment | None
) -> tuple[str, ...]:
    catalog = known.catalog
    asked = catalog.models[question.model]
    probed = catalog.models[catalog.probed_as(question.model)]
    gaps = _DEVICE_GAPS[known.device]
    if any(catalog.probes[check.probe].quantises for check in listed.required):
        gaps = gaps.replace(", quantisation", "")
    notes = [gaps, *listed.not_covered]
    if not any(check.model for check in listed.required):
        notes.append(f"{question.model} itself: no probe of {', '.join(question.tasks)} loads it.")
    else:
        notes += probed.not_covered
        if asked.stand_in:
            notes.append(
                f"{question.model}'s own code: a stand-in ran ({asked.stand_in.ran}). To probe it, "
                "give --model FOLDER --trust-remote-code --run."
            )
        if not probed.fixture.get("reference"):
            notes.append("An independent reference: logits were compared with the library's own.")
    if question.variant:
        notes.append(f"Variants other than {question.variant}.")
    if len(question.tasks) > 1:
        notes.append("The tasks combined in one run: each ran by itself.")
    if chosen:
        touched = {name for each in chosen.passes for name in each.touched.split()}
        versions = chosen.measured.versions
        if absent := [name for name in catalog.packages if name in touched - versions.keys()]:
            notes.append(f"Adding {', '.join(absent)}: the libraries look for them.")
        if unused := [
            name for name in known.tracked(chosen.measured, "axis") if name not in touched
        ]:
            notes.append(f"Using {', '.join(unused)}: pinned, but not part of this question.")
    return tuple(notes)
