"""The warnings that go with a stack which passed everything required."""

from collections.abc import Iterable, Iterator

from packaging.specifiers import SpecifierSet

from hf_compat.answers import Caution, Question
from hf_compat.catalog.checklist import Checklist
from hf_compat.evidence.results import StackResults
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import installed
from hf_compat.versions import ABSENT


def cautions(known: Evidence, listed: Checklist, measured: StackResults) -> list[Caution]:
    """One for each warning probe that did not pass on every variant, and each yanked release."""
    found: dict[str, Caution] = {}
    unmet = [
        check
        for check in installed(known.catalog, listed.warns, measured)
        if not measured.passed(check)
    ]
    # A failure on one variant says more than another variant's missing run.
    for check in sorted(unmet, key=lambda check: check in measured.results):
        probe, result = known.catalog.probes[check.probe], measured.results.get(check)
        if result is None or result.outcome == "needs-gpu":
            caution = Caution(check.probe, "not-run", f"not checked here: {probe.summary}")
        elif probe.hazard:
            text = f"fails with {probe.summary}. {probe.hazard}"
            caution = Caution(check.probe, "hazard", text, result.error)
        else:
            caution = Caution(check.probe, "fault", f"fails with {result.error}", result.error)
        found[check.probe] = caution
    for package, version in yanked_in(known, measured).items():
        text = f"{package} {version} was withdrawn by its makers"
        found[package] = Caution("yanked-release", "yanked", text)
    return list(found.values())


def weight(known: Evidence, found: list[Caution]) -> int:
    """Hazards are left out: each needs some script or file, and they would favour old pins."""
    probes = known.catalog.probes
    return sum(each.kind != "yanked" and not probes[each.id].hazard for each in found)


def yanked_in(known: Evidence, measured: StackResults) -> dict[str, str]:
    return dict(sorted(known.yanked.intersection(measured.versions.items())))


def past_the_evidence(
    known: Evidence, question: Question, breakages: Iterable[Rule]
) -> Iterator[Caution]:
    """A breakage stops at the newest release that was run. A newer one may well fail too."""
    for breakage in breakages:
        package, *others = breakage.ranges
        if others or package not in question.holds or breakage.ranges[package] == ABSENT:
            continue
        last = breakage.releases_run[package][-1]
        run_since = known.run_since(breakage, package)
        older = SpecifierSet(f"<={last}").to_range()
        if not run_since and question.holds[package].to_range().is_disjoint(older):
            text = f"{package} {last}, the newest that was run, fails with {breakage.error}"
            yield Caution(breakage.id, "not-run", text, breakage.error)
