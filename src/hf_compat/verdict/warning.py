"""What a user should hear about their versions, though it does not decide the verdict."""

from collections.abc import Collection, Iterator

from hf_compat.answers import Caution
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import stand_ins
from hf_compat.verdict.failures import checks_in_words
from hf_compat.verdict.faults import Faults
from hf_compat.verdict.judge import Judgement
from hf_compat.versions import ABSENT, in_range, parse_version


def warnings(known: Evidence, judgement: Judgement, ignored: Collection[str]) -> list[Caution]:
    found = (
        *_from_probes(known, judgement, ignored),
        *_near_breakages(known, judgement),
        *_about_releases(known, judgement),
    )
    kept = [each for each in dict.fromkeys(found) if each.id not in ignored]
    ignoring = (
        Caution(e.id, "ignored", f"ignored: {e.error}", e.error) for e in judgement.set_aside
    )
    return [*kept, *ignoring]


def _from_probes(
    known: Evidence, judgement: Judgement, ignored: Collection[str]
) -> Iterator[Caution]:
    for fault in judgement.predated:
        text = f"{fault.breakage.summary}, so that task was left out"
        yield Caution(fault.breakage.id, "unsupported", text, fault.breakage.error)
    warns, told = judgement.listed.warns, set[str]()
    for fault in Faults(known, judgement.setup, judgement.views, warns).found:
        for name in dict.fromkeys(check.probe for check in fault.checks):
            probe, error = known.catalog.probes[name], fault.breakage.error
            if name in told or fault.breakage.id in ignored:
                continue
            told.add(name)
            if fault.breakage.kind == "hazard":
                yield Caution(name, "hazard", f"fails with {probe.summary}. {probe.hazard}", error)
            elif all(each.breakage.error != error for each in judgement.faults):
                yield Caution(name, "fault", f"fails with {error}", error)
    for check in warns if judgement.chosen else ():
        probe = known.catalog.probes[check.probe]
        passed = any(view.passed(check) for view in judgement.views)
        if not (passed or probe.hazard or check.probe in told):
            yield Caution(check.probe, "not-run", f"not checked here: {probe.summary}")


def _near_breakages(known: Evidence, judgement: Judgement) -> Iterator[Caution]:
    if judgement.verdict != "untested":
        return
    for each in judgement.possible:
        text = f"may apply; it was seen with {each.extent}: {each.error}"
        yield Caution(each.id, "not-run", text, each.error)
    for each in known.breakages_of(judgement.listed.required):
        if newer := _newer_than_any_run(known, judgement, each):
            text = (
                f"{checks_in_words(each.affected(judgement.listed.required))} fails up to {newer}, "
                f"the newest that was run: {each.error}"
            )
            yield Caution(each.id, "not-run", text, each.error)


def _newer_than_any_run(known: Evidence, judgement: Judgement, breakage: Rule) -> str:
    versions = judgement.setup.versions
    outside = [name for name in breakage.ranges if not breakage.covers(versions, [name])]
    if len(outside) != 1 or outside[0] not in versions or breakage.ranges[outside[0]] == ABSENT:
        return ""
    (package,) = outside
    last = breakage.releases_run[package][-1]
    if parse_version(versions[package]) < parse_version(last) or known.run_since(breakage, package):
        return ""
    return f"{package} {last}"


def _about_releases(known: Evidence, judgement: Judgement) -> Iterator[Caution]:
    versions, model = judgement.setup.versions, judgement.question.model
    for package, version in sorted(known.yanked.intersection(versions.items())):
        yield Caution(
            "yanked-release", "yanked", f"{package} {version} was withdrawn by its makers"
        )
    for package, cap in stand_ins.caps(known.catalog, model).items():
        if package in versions and not in_range(versions[package], str(cap)):
            for each in stand_ins.cap_findings(known.catalog, model):
                yield Caution(each.id, "fault", each.error)
