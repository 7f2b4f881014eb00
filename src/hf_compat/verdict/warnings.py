"""What a user should hear about their versions, though it does not decide the verdict."""

from collections.abc import Iterator

from hf_compat.answers import Caution
from hf_compat.rules.identity import cause_of
from hf_compat.verdict import stand_ins
from hf_compat.verdict.faults import Faults
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import in_range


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
