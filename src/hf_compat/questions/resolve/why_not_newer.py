"""Why the answer is not a newer release."""

from collections.abc import Sequence

from hf_compat.answers import Question, WhyNotNewer
from hf_compat.catalog.checklist import Checklist
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import Assessment
from hf_compat.verdict.candidates import needed_packages
from hf_compat.verdict.cautions import cautions, yanked_in
from hf_compat.verdict.failures import checks_in_words
from hf_compat.versions import parse_version


def why_not_newer(
    known: Evidence,
    question: Question,
    listed: Checklist,
    chosen: Assessment,
    rivals: Sequence[Assessment],
) -> WhyNotNewer:
    """`rivals` are all the stacks within the user's constraints."""
    package = needed_packages(known, listed)[0]
    current = parse_version(chosen.measured.versions[package])
    newer = [
        release.version
        for release in known.releases.get(package, ())
        if parse_version(release.version) > current and not release.yanked
    ]
    if not newer:
        return WhyNotNewer(f"{package} {current} is the newest release known.")
    held = question.holds.get(package)
    if held and not any(version in held for version in newer):
        return WhyNotNewer(f"{package} is held to {held}.")
    cap = stand_ins.caps(known.catalog, question.model).get(package)
    if cap and newer[0] not in cap:
        return WhyNotNewer(f"{package} {newer[0]} is past the declared cap.", newer[0])

    def version_of(rival: Assessment) -> str:
        return rival.measured.versions.get(package, "0")

    tried = [
        rival
        for rival in rivals
        if parse_version(version_of(rival)) > current
        and (rival.verified or rival.failures)
        and package not in yanked_in(known, rival.measured)
    ]
    if not tried:
        text = f"no newer {package} has been run for this question; the next is {newer[0]}."
        return WhyNotNewer(text, newer[0])
    rival = min(
        tried,
        key=lambda each: (parse_version(version_of(each)), len(each.failures), each.measured.id),
    )
    version = version_of(rival)
    subject = f"{package} {version}" + ("" if version == newer[0] else ", the next that was run,")
    if rival.failures:
        failure = rival.failures[0]
        alike = [each.check for each in rival.failures if each.error == failure.error]
        verb = "needs a GPU for" if failure.outcome == "needs-gpu" else "fails"
        text = f"{subject} {verb} {checks_in_words(alike)}: {failure.error}"
        return WhyNotNewer(text, version, failure.error, rival.measured.id)
    text = f"{subject} passes too, but {_drawback(known, listed, chosen, rival)}."
    return WhyNotNewer(text, version, None, rival.measured.id)


def _drawback(known: Evidence, listed: Checklist, chosen: Assessment, rival: Assessment) -> str:
    ours, theirs = chosen.measured.stack, rival.measured.stack
    if rival.worked_around or theirs.overrides:
        return "only with overrides"
    if (theirs.python, theirs.platform) != (ours.python, ours.platform):
        return f"was run on Python {theirs.python}, {theirs.platform}"
    shared = {each.id for each in cautions(known, listed, chosen.measured)}
    extra = [
        f"{each.id} {each.text}"
        for each in cautions(known, listed, rival.measured)
        if each.id not in shared and each.kind != "hazard"
    ]
    return "; ".join(extra) or "holds a yanked release"
