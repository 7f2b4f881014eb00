"""Why the answer is not a newer release. It gives a cause only where that is one."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from hf_compat.answers import Finding, WhyNotNewer
from hf_compat.catalog.checklist import Checklist
from hf_compat.question.own_code import OwnCode
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.store.results import StackResults
from hf_compat.verdict import declared, rank, stand_ins
from hf_compat.verdict.assessment import able, assess, passing
from hf_compat.verdict.faults import Fault, checks_in_words
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import PYTHON, in_range, parse_version


def why_not_newer(
    judge: Judge, listed: Checklist, judgement: Judgement, met: Sequence[Fault]
) -> WhyNotNewer:
    """`met` are the faults of the user's code on stacks that would otherwise have been better."""
    known, question = judge.known, judge.question
    package = rank.needed_packages(known, listed)[0]
    current = judgement.setup.versions[package]
    releases = known.releases.get(package, ())
    newer = [e.version for e in releases if in_range(e.version, f">{current}") and not e.yanked]
    if not newer:
        return WhyNotNewer(f"{package} {current} is the newest release known.")
    held = question.constraints.get(package)
    if held and not any(version in held for version in newer):
        return WhyNotNewer(f"{package} is held to {held}.")
    cap = stand_ins.caps(known.catalog, question.model).get(package)
    if cap and newer[0] not in cap:
        return WhyNotNewer(f"{package} {newer[0]} is past the declared cap.", newer[0])
    return (
        _capped_by_a_hold(judge, judgement, package, newer)
        or _cause(judge, listed, judgement, package, newer, met)
        or _worse_pass(judge, listed, judgement, package)
        or WhyNotNewer(
            f"no newer {package} has passed for this question, and none is known to fail by "
            f"itself. Releases from {newer[0]} were not run with companions that suit them.",
            newer[0],
        )
    )


def held_back(known: Evidence, code: OwnCode, pins: Mapping[str, str]) -> tuple[Finding, ...]:
    """For each package, the first of the user's lines that a newer release would break."""
    found = []
    for package, current in pins.items():
        releases = (each.version for each in known.releases.get(package, ()) if not each.yanked)
        newer = [each for each in releases if in_range(each, f">{current}")]
        faults = [
            each
            for newest in newer[-1:]
            for each in code.faults({**pins, package: newest})
            if each.certain and package in each.rule.packages
        ]
        struck = (
            e for version in newer for e in faults if e.rule.covers({**pins, package: version})
        )
        if first := next(struck, None):
            found.append(replace(first.finding, packages=(package,)))
    return tuple(found)


def _capped_by_a_hold(
    judge: Judge, judgement: Judgement, package: str, newer: Sequence[str]
) -> WhyNotNewer | None:
    for name, held in judge.question.constraints.items():
        bound = declared.bounds_in(judge.known, judgement.setup, name).get(package, "")
        if rank.exact(held) and not any(in_range(each, bound) for each in newer):
            text = f"{name}{held} requires {package}{SpecifierSet(bound)}."
            return WhyNotNewer(text, newer[0])
    return None


def _cause(
    judge: Judge,
    listed: Checklist,
    judgement: Judgement,
    package: str,
    newer: Sequence[str],
    met: Sequence[Fault],
) -> WhyNotNewer | None:
    """A rule that involves no package but this one and those that the user has pinned."""
    known, question = judge.known, judge.question
    fixed = {package, *(name for name, held in question.constraints.items() if rank.exact(held))}
    rules = [*(each.rule for each in met), *known.breakages_of(listed.required)]
    rules = [e for e in rules if package in e.packages and fixed.issuperset(e.packages)]
    versions = dict(judgement.likeness.versions)
    for version in newer:
        versions[package] = version
        if rule := next((each for each in rules if each.covers(versions)), None):
            break
        if known.stacks.having(package, version) & passing(known, listed):
            return None
    else:
        return None
    place = next((each.location for each in met if each.rule is rule), None)
    subject = f"{package} {version}"
    if version != newer[0]:
        subject = f"{package} {newer[0]} has not been run for this question, and {version}"
    failing = place or checks_in_words(rule.affected(listed.required))
    ran = known.stacks.having(package, version) & known.stacks.mask_of(rule.stacks)
    stack = next(iter(known.stacks.ids_of(ran)), None)
    text = f"{subject} fails {failing}: {rule.error}"
    later = (e for e in newer if parse_version(e) > parse_version(version))
    clear = (e for e in later if not any(one.covers({**versions, package: e}) for one in rules))
    if first_clear := next(clear, None):
        text += f" (not known of {first_clear}, which has not passed either)"
    return WhyNotNewer(text, version, rule.error, stack)


def _worse_pass(
    judge: Judge, listed: Checklist, judgement: Judgement, package: str
) -> WhyNotNewer | None:
    known, question, matrix = judge.known, judge.question, judge.known.stacks
    rivals = passing(known, listed) & rank.fitting(known, question)
    rivals &= matrix.within(package, f">{judgement.setup.versions[package]}")
    rivals &= ~union(matrix.having(*pin) for pin in known.yanked if pin[0] == package)
    if not rivals:
        return None
    version = min(
        (e for e, mask in matrix.versions(package).items() if mask & rivals), key=parse_version
    )
    rival = rank.best(known, question, listed, rivals & matrix.having(package, version))
    assert rival is not None
    text = f"{package} {version} passes too, but {_drawback(judge, listed, judgement, rival)}."
    return WhyNotNewer(text, version, None, rival.id)


def _drawback(judge: Judge, listed: Checklist, ours: Judgement, rival: StackResults) -> str:
    known, stack = judge.known, rival.stack
    if stack.overrides or assess(known.catalog, listed, rival).worked_around:
        return "only with overrides"
    if (stack.python, stack.platform) != (
        ours.likeness.versions[PYTHON],
        ours.setup.target.platform,
    ):
        return f"was run on Python {stack.python}, {stack.platform}"
    assert ours.chosen is not None
    theirs, extra = known.stacks.mask_of([rival.id]), {}
    for case in listed.warns:
        is_new = not rival.passed(case) and able(known, case) & theirs
        if (
            is_new
            and ours.chosen.measured.passed(case)
            and not known.catalog.probes[case.probe].hazard
        ):
            seen = rival.results.get(case)
            extra[case.probe] = f"fails with {seen.error}" if seen else "was not checked there"
    if extra:
        return "; ".join(f"{probe} {text}" for probe, text in extra.items())
    is_yanked = not known.yanked.isdisjoint(rival.versions.items())
    return "holds a yanked release" if is_yanked else "with more warnings, or not with your code"
