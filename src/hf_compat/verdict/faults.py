"""What is known to fail with a user's versions: seen on a matching stack, or inferred."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_compat.answers import Finding
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.environment import Environment
from hf_compat.evidence.records import Observation
from hf_compat.evidence.results import StackResults
from hf_compat.names import failure_id
from hf_compat.rules.rule import Basis, Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict import matching
from hf_compat.verdict.assessment import assess
from hf_compat.verdict.failures import checks_in_words, involved


class Fault(NamedTuple):
    breakage: Rule
    checks: tuple[ProbeCase, ...]
    basis: Basis
    stacks: tuple[str, ...]

    @property
    def finding(self) -> Finding:
        found = self.breakage
        where = f"{checks_in_words(self.checks)} with {found.extent}"
        summary = "" if found.summary == found.error else found.summary
        return Finding(
            found.id, found.packages, found.error, self.basis, where, self.stacks, summary
        )


class Faults:
    """`doubts` are failures that settle nothing, and that stand in the way of a pass."""

    def __init__(
        self,
        known: Evidence,
        setup: Environment,
        views: Sequence[StackResults],
        checks: Sequence[ProbeCase],
    ) -> None:
        self._known, self._setup, self._views = known, setup, views
        self.doubts: dict[ProbeCase, str] = {}
        self._breakages = known.breakages_of(checks)
        observed = self._observed(checks)
        settled = {check for each in observed for check in each.checks} | self.doubts.keys()
        unsettled = [e for e in checks if e not in settled and not any(v.passed(e) for v in views)]
        self.found = [*observed, *self._inferred(unsettled, {e.breakage.id for e in observed})]
        self.possible = list(self._possible(unsettled))

    def _observed(self, checks: Sequence[ProbeCase]) -> list[Fault]:
        listed = Checklist(tuple(checks), (), (), (), (), ())
        found: dict[str, Fault] = {}
        for view in self._views:
            for seen in assess(self._known.catalog, listed, view).failures:
                if self._counts(view, seen):
                    breakage = self._breakage_of(view, seen)
                    earlier = found.get(breakage.id) or Fault(breakage, (), "observed", ())
                    found[breakage.id] = earlier._replace(
                        checks=tuple(dict.fromkeys((*earlier.checks, seen.check))),
                        stacks=tuple(dict.fromkeys((*earlier.stacks, view.id))),
                    )
        return list(found.values())

    def _counts(self, view: StackResults, seen: Observation) -> bool:
        setup, check = self._setup, seen.check
        passes = [matching.disagreements(setup, each) for each in self._views if each.passed(check)]
        distance = matching.disagreements(setup, view)
        if passes and min(passes) < distance:
            return False
        if check in view.flaky or distance in passes:
            self.doubts[check] = f"has both passed and failed with these versions: {seen.error}"
        elif seen.outcome == "needs-gpu":
            self.doubts[check] = f"needs a GPU: {seen.error}"
        elif "setuptools" in setup.unknown and _wants_setuptools(seen.error):
            self.doubts[check] = f"needs setuptools, which the input does not show: {seen.error}"
        else:
            return True
        return False

    def _breakage_of(self, view: StackResults, seen: Observation) -> Rule:
        for each in self._breakages:
            if each.is_shown_by(seen) and view.id in each.stacks:
                return each
        packages = involved(self._known, view, seen)
        return Rule(
            id=failure_id(seen.error),
            kind="hazard" if self._known.catalog.probes[seen.probe].hazard else "breakage",
            summary=seen.error,
            error=seen.error,
            packages=packages,
            ranges={name: f"=={view.versions[name]}" for name in packages},
            checks=(seen.check,),
            releases_run={name: (view.versions[name],) for name in packages},
            stacks=(view.id,),
        )

    def _inferred(self, checks: Sequence[ProbeCase], seen: set[str]) -> Iterator[Fault]:
        for each in self._breakages:
            if (
                each.id not in seen
                and matching.covers(each, self._setup)
                and (hit := each.affected(checks))
            ):
                yield Fault(each, tuple(hit), "inferred", each.stacks)

    def _possible(self, checks: Sequence[ProbeCase]) -> Iterator[Rule]:
        """Breakages whose culprits all fit, where another package differs or is unknown."""
        for each in self._breakages:
            cured = self._setup.has(each.lacking)
            if each.affected(checks) and not cured and not matching.covers(each, self._setup):
                known = [name for name in each.packages if self._setup.is_certain(name)]
                suspects = known if known != list(each.packages) or len(known) > 1 else each.ranges
                certain = [name for name in suspects if self._setup.is_certain(name)]
                if known and each.covers(self._setup.versions, certain):
                    yield each


def _wants_setuptools(error: str) -> bool:
    return any(name in error for name in ("setuptools", "pkg_resources", "distutils"))
