"""What is known to fail with a user's versions: seen on a like stack, or covered by a rule."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hf_compat.answers import Edit, Finding, Location
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.rules.identity import cause_id, cause_of
from hf_compat.rules.rule import Basis, Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.store.records import Observation
from hf_compat.store.results import StackResults
from hf_compat.verdict.assessment import worked_around
from hf_compat.verdict.matching_runs import MatchingRuns
from hf_compat.versions import in_words


def observed(known: Evidence, seen: Iterable[tuple[StackResults, Observation]]) -> list[Finding]:
    """One finding for each cause, in the order first seen."""
    groups: dict[str, list[tuple[StackResults, Observation]]] = {}
    for measured, observation in seen:
        groups.setdefault(cause_of(observation.error), []).append((measured, observation))
    return [_finding(known, group) for group in groups.values()]


def _finding(known: Evidence, group: list[tuple[StackResults, Observation]]) -> Finding:
    measured, first = group[0]
    error = first.error
    checks = [observation.check for stack, observation in group if stack is measured]
    stacks = tuple(dict.fromkeys(stack.id for stack, _ in group))
    packages = involved(known, measured, first)
    versions = in_words({name: measured.versions[name] for name in packages})
    where = f"{checks_in_words(checks)} with {versions}"
    if len(stacks) > 1:
        where += f", and on {len(stacks) - 1} more"
    if first.check in measured.flaky:
        where += "; flaky, as it has also passed there"
    if first.outcome == "needs-gpu":
        where += "; it needs a GPU, so this proves nothing"
    return Finding(cause_id(cause_of(error)), packages, error, "observed", where, stacks)


def checks_in_words(checks: Sequence[ProbeCase]) -> str:
    probes = ", ".join(dict.fromkeys(check.probe for check in checks))
    variants = ", ".join(sorted({check.variant for check in checks if check.variant}))
    return f"{probes} (variant {variants})" if variants else probes


def involved(known: Evidence, measured: StackResults, observation: Observation) -> tuple[str, ...]:
    """The tracked packages that the probe drives or the traceback passes through. No verdict."""
    needed = known.catalog.probes[observation.probe].needs
    return tuple(
        name
        for name in known.tracked(measured)
        if name in needed or f'"{name.replace("-", "_")}/' in observation.traceback
    )


class Fault(NamedTuple):
    """A rule that strikes."""

    rule: Rule
    basis: Basis
    checks: tuple[ProbeCase, ...] = ()
    stacks: tuple[str, ...] = ()
    certain: bool = True  # otherwise it only warns
    subject: str = ""  # what fails, where that is no probe
    location: Location | None = None
    edits: tuple[Edit, ...] = ()

    is_in_users_code: bool = False

    @property
    def finding(self) -> Finding:
        rule, subject = self.rule, self.subject or checks_in_words(self.checks)
        where = " with ".join(filter(None, (subject, rule.culprit_extent)))
        return Finding(
            id=rule.id,
            packages=rule.packages,
            error=rule.error,
            basis=self.basis,
            where=where if subject else "declared bounds",
            stacks=self.stacks,
            summary="" if rule.summary == rule.error else rule.summary,
            location=self.location,
            suspects=rule.suspects,
            citations=rule.citations,
        )


class Faults:
    """`doubts` are failures that settle nothing, and that stand in the way of a pass."""

    def __init__(self, likeness: MatchingRuns, cases: Sequence[ProbeCase]) -> None:
        self._likeness, self._known, self._setup = likeness, likeness.known, likeness.setup
        self.doubts: dict[ProbeCase, str] = {}
        self.unsettled: list[ProbeCase] = []  # no like stack has run them
        found: dict[str, Fault] = {}
        for case in cases:
            if failure := self._failure(case):
                measured, rule = failure
                earlier = found.get(rule.id) or Fault(rule, "observed")
                stacks = tuple(dict.fromkeys((*earlier.stacks, measured.id)))
                found[rule.id] = earlier._replace(checks=(*earlier.checks, case), stacks=stacks)
        seen = {each.rule.cause for each in found.values()}
        self.found = [*found.values(), *self._covered(seen)]

    def _failure(self, case: ProbeCase) -> tuple[StackResults, Rule] | None:
        known, likeness = self._known, self._likeness
        column, alike = known.stacks.column(case), likeness.alike(case)
        passed = alike & (column.passed | worked_around(known, case))
        if failed := alike & column.unmet & ~passed:
            failed &= self._telling(case)
        if not failed:
            self.unsettled += [] if passed else [case]
            return None
        closest = next(likeness.closest_first(failed | passed))
        if not closest & failed:
            return None
        measured = known.stacks[known.stacks.ids_of(closest & failed)[0]]
        seen = measured.results[case]
        seeded = known.catalog.dependencies.seeded
        if closest & (passed | column.flaky):
            self.doubts[case] = f"has both passed and failed with these versions: {seen.error}"
        elif seen.outcome == "needs-gpu":
            self.doubts[case] = f"needs a GPU: {seen.error}"
        elif seeded in self._setup.unknown and self._missed(seen.error) == seeded:
            self.doubts[case] = f"needs {seeded}, which the input does not show: {seen.error}"
        else:
            return measured, self._rule_of(measured, seen)
        return None

    def _missed(self, error: str) -> str:
        return self._known.catalog.dependencies.missing_in(error)

    def _telling(self, case: ProbeCase) -> int:
        """Not the stacks that missed what the user has, or where something else hid a hazard."""
        matrix = self._known.stacks
        if self._known.catalog.probes[case.probe].hazard:
            rules = self._known.breakages_of([case])
            return union(matrix.inside(each.ranges) for each in rules if each.kind == "hazard")
        missed = ((self._missed(error), mask) for error, mask in matrix.errors(case).items())
        return ~union(mask & matrix.having(e, None) for e, mask in missed if self._setup.has(e))

    def _rule_of(self, measured: StackResults, seen: Observation) -> Rule:
        """A failure that no rule holds, since nothing tells it from a pass, is its own rule."""
        rules = [e for e in self._known.breakages_of([seen.check]) if measured.id in e.stacks]
        if rules:
            return max(rules, key=lambda each: each.is_shown_by(seen))
        packages, cause = involved(self._known, measured, seen), cause_of(seen.error)
        return Rule(
            id=cause_id(cause),
            kind="hazard" if self._known.catalog.probes[seen.probe].hazard else "breakage",
            summary=seen.error,
            error=seen.error,
            packages=packages,
            ranges={name: f"=={measured.versions[name]}" for name in packages},
            checks=(seen.check,),
            releases_run={name: (measured.versions[name],) for name in packages},
            stacks=(measured.id,),
            cause=cause,
        )

    def _covered(self, seen: set[str]) -> Iterator[Fault]:
        for rule in self._known.breakages_of(self.unsettled):
            if rule.cause not in seen and self._likeness.strikes(rule):
                seen.add(rule.cause)
                basis: Basis = "inferred" if rule.basis == "observed" else rule.basis
                yield Fault(rule, basis, tuple(rule.affected(self.unsettled)), rule.stacks)
        for rule, certain, _ in self._likeness.read(self.unsettled) if self.unsettled else ():
            if rule.cause not in seen and (cases := tuple(rule.affected(self.unsettled))):
                yield Fault(rule, "source", cases, certain=certain)
