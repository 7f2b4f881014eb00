"""The doubts that keep untested versions from `likely`. docs/details/verdicts.md lists them."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.rules.rule import Rule
from hf_compat.store.matrix import PLATFORM, union
from hf_compat.verdict import declared, scope, stand_ins
from hf_compat.verdict.assessment import plain, worked_around
from hf_compat.verdict.faults import Fault, Faults, checks_in_words
from hf_compat.verdict.matching_runs import MatchingRuns
from hf_compat.versions import ABSENT, PYTHON, from_series, in_range, parse_version, up_to_series

MOST_DOUBTS = 5
# The source shows that two releases' names fit, so runs need only come this near to their distance.
_SLACK = timedelta(days=120)
_LONGEST_ERROR = 160


class Doubt(NamedTuple):
    text: str
    rule: Rule | None = None  # one that may reach these versions


_NEVER_RUN = "never run on this model"


def doubts_about(
    likeness: MatchingRuns,
    question: Question,
    listed: Checklist,
    ran: Faults,
    lesser: Sequence[Fault],
) -> list[Doubt]:
    catalog = likeness.known.catalog
    if gap := scope.gap(catalog, question):
        return [Doubt(gap)]
    found = [
        Doubt(f"{checks_in_words([e for e, each in ran.doubts.items() if each == text])} {text}")
        for text in dict.fromkeys(ran.doubts.values())
    ]
    if lacking := scope.lacking(catalog, likeness.setup, listed.required):
        found.append(Doubt(f"The probes need {', '.join(lacking)}, which these versions lack."))
    found += map(Doubt, stand_ins.notes(catalog, question.model))
    if found:
        return found
    return list(islice(_Examination(likeness, listed, ran.unsettled).doubts(lesser), MOST_DOUBTS))


class _Examination:
    def __init__(
        self, likeness: MatchingRuns, listed: Checklist, cases: Sequence[ProbeCase]
    ) -> None:
        self.known, self.setup, self.versions = likeness.known, likeness.setup, likeness.versions
        self.catalog, self.matrix, self.cases = self.known.catalog, self.known.stacks, cases
        self.required = listed.required
        touched = {name for case in listed.required for name in self.matrix.touched(plain(case))}
        self.touched = [name for name in self.catalog.packages if name in touched]

    def doubts(self, lesser: Sequence[Fault]) -> Iterator[Doubt]:
        if unknowns := list(self._unknowns()):
            yield from map(Doubt, unknowns)
        for each in lesser:
            if each.checks or (each.basis == "declared" and self._is_used(each.rule.packages[0])):
                yield Doubt(f"This may strike: {each.rule.error}")
        yield from self._near_rules()
        if not unknowns:
            yield from map(Doubt, self._unsettled_releases())
            yield from map(Doubt, self._unproven_cases())
            yield from map(Doubt, self._unproven_pairs())
            yield from map(Doubt, self._outgrown_dependencies())

    def _is_used(self, package: str) -> bool:
        return package in self.matrix.packages or package in self.catalog.neighbours

    def _passed(self, case: ProbeCase) -> int:
        return self.matrix.column(case).passed | worked_around(self.known, case)

    def _unknowns(self) -> Iterator[str]:
        setup, target = self.setup, self.setup.target
        if not self.matrix.having(PLATFORM, target.platform):
            yield f"Nothing has been run on {target.platform}."
        elif not self.matrix.on(target.python, target.platform):
            yield f"Nothing has been run on Python {target.python}."
        held = [name for name in self.touched if setup.has(name)]
        if built := [name for name in held if not setup.is_certain(name)]:
            yield f"Not a known release, so untested until it is run: {', '.join(built)}."
        parts = self.catalog.dependencies
        unshown = [e for e in self.touched if e in setup.unknown and e not in (*held, parts.seeded)]
        if unshown:
            yield f"Unknown, as the input does not show them: {', '.join(unshown)}."
        for name in held:
            if name not in built and not self.known.timeline.release(name, self.versions[name]):
                yield f"{name} {self.versions[name]} is no release that the evidence knows."

    def _near_rules(self) -> Iterator[Doubt]:
        """A range ends at the last release seen to fail. Only a pass shows that it ends there."""
        for rule in self.known.breakages_of(self.cases):
            if rule.basis != "observed" or self.setup.has(rule.lacking):
                continue
            stretched = self._stretched(rule)
            if stretched is None:
                continue
            cases = {rule.checks[0], *rule.affected(self.cases)}
            anyones = map(plain, cases) if any(e.is_plain for e in rule.checks) else ()
            passes = union(self._passed(each) for each in (*cases, *anyones))
            if not rule.covers(self.versions, rule.packages):
                # A pass past a culprit's end marks that end, whatever the suspects were.
                stretched = {name: stretched[name] for name in rule.blamed}
                passes &= ~self.matrix.inside({name: rule.ranges[name] for name in rule.blamed})
            if not passes & self.matrix.inside(stretched):
                error = rule.error[:_LONGEST_ERROR] + (
                    "..." if len(rule.error) > _LONGEST_ERROR else ""
                )
                yield Doubt(f"A failure seen with {rule.extent} may reach here: {error}", rule)

    def _stretched(self, rule: Rule) -> dict[str, str] | None:
        """The rule's ranges, each widened to the user's version. None if that cannot be."""
        ranges = {}
        for name, held in rule.ranges.items():
            mine = self.versions.get(name)
            if name in self.setup.unknown or in_range(mine, held):
                ranges[name] = held
            elif name in rule.suspects and (mine is None or held == ABSENT):
                continue
            elif mine is None or held == ABSENT:
                return None
            else:
                ends = sorted((*rule.releases_run[name], mine), key=parse_version)
                floor = "" if rule.is_predating else f">={ends[0].partition('+')[0]},"
                ranges[name] = f"{floor}<={ends[-1].partition('+')[0]}"
        return ranges

    def _unsettled_releases(self) -> Iterator[str]:
        """Flaky runs and the want of a GPU make no rule."""
        for case in self.cases:
            column = self.matrix.column(case)
            for name in self.catalog.probes[case.probe].needs if column.needs_gpu else ():
                same = self.matrix.having(name, self.versions.get(name))
                if same & column.needs_gpu and not same & column.passed:
                    yield f"{case} has only been seen to need a GPU with {self._named(name)}."

    def _unproven_cases(self) -> Iterator[str]:
        """A model's own code changes with the leader, and a framework's with itself."""
        leader, python = self.catalog.dependencies.leader, self.setup.target.python
        on_python, unproven = self.matrix.having(PYTHON, python), {}
        for case in self.cases:
            passed, needed = self._passed(case), self.catalog.probes[case.probe].needs
            if not passed:
                column = self.matrix.column(case)
                is_new = case.model and not column.passed | column.unmet
                unproven[case] = _NEVER_RUN if is_new else "not passed on any stack"
            elif case.is_plain and case.model and not self._passed(plain(case)) & on_python:
                unproven[case] = f"not passed on Python {python}"
            for name in needed if passed else ():
                is_own = name == leader or name in self.catalog.frameworks
                stacks = passed if is_own else passed | self._passed(plain(case))
                if name in self.touched and not self._lies_between(name, stacks):
                    unproven[case] = f"not passed on both sides of {self._named(name)}"
        for where in dict.fromkeys(unproven.values()):
            cases = [case for case, each in unproven.items() if each == where]
            verb = "have" if len({case.probe for case in cases}) > 1 else "has"
            yield f"{checks_in_words(cases)} {verb} {where}."

    def _unproven_pairs(self) -> Iterator[str]:
        """Each of two that interact must have passed this far behind the other, or further."""
        asked = {plain(case).probe: plain(case) for case in self.cases}
        for pair in self.catalog.plans.frontiers.pairs:
            one, other = pair.packages
            cases = [asked[probe] for probe in pair.probes if probe in asked]
            if not (cases and one in self.versions and other in self.versions):
                continue
            older, newer = sorted(pair.packages, key=self._released)
            if not all(self._has_lagged(older, newer, self._passed(each)) for each in cases):
                these = f"{self._named(older)} and {self._named(newer)}"
                yield f"{these} are further apart than any two that have passed."

    def _outgrown_dependencies(self) -> Iterator[str]:
        """An untracked dependency, beside a major release that came after it."""
        passes = union(self._passed(plain(case)) for case in self.required if case.model)
        passes = passes or union(map(self._passed, self.required))
        for name in self.setup.versions:
            if name in self.catalog.packages or name not in self.known.releases:
                continue
            parts = self.catalog.dependencies
            if not (name in parts.used_if_present or self._is_required(name)):
                continue
            for other in declared.bounds_in(self.known, self.setup, name):
                if other in self.touched and self._came_after(other, name):
                    major = parse_version(self.versions[other]).major
                    ranges = {name: up_to_series(self.versions[name]), other: f">={major}"}
                    if not passes & self.matrix.inside(ranges):
                        yield f"{self._named(name)} predates {other} {major}, and never met it."

    def _is_required(self, name: str) -> bool:
        return any(name in declared.bounds_in(self.known, self.setup, e) for e in self.touched)

    def _came_after(self, tracked: str, other: str) -> bool:
        if tracked not in self.versions or not self.setup.is_certain(tracked):
            return False
        major = parse_version(self.versions[tracked]).major
        releases = self.known.releases[tracked]
        first = next((e.date for e in releases if parse_version(e.version).major == major), None)
        return first is not None and first > self._released(other)

    def _released(self, name: str) -> date:
        return self.known.timeline.latest_day([(name, self.versions[name])])

    def _lies_between(self, name: str, stacks: int) -> bool:
        mine, within = self.versions[name], self.matrix.within
        return bool(
            stacks & within(name, up_to_series(mine)) and stacks & within(name, from_series(mine))
        )

    def _has_lagged(self, older: str, newer: str, stacks: int) -> bool:
        behind, ahead = self.versions[older], self.versions[newer]
        pairs = [(behind, ahead)]
        if not self.known.source.unread(self.versions):
            pairs += [(self._nearer(older, _SLACK), ahead), (behind, self._nearer(newer, -_SLACK))]
        return any(
            stacks & self.matrix.inside({older: up_to_series(one), newer: from_series(other)})
            for one, other in pairs
        )

    def _nearer(self, name: str, gap: timedelta) -> str:
        """The release of another day, unless a major release lies between."""
        mine, releases = self.versions[name], self.known.releases[name]
        first, last = sorted((self._released(name), self._released(name) + gap))
        major = parse_version(mine).major
        near = [e.version for e in releases if first <= e.date <= last]
        near = [mine, *(each for each in near if parse_version(each).major == major)]
        return (max if gap.days > 0 else min)(near, key=parse_version)

    def _named(self, name: str) -> str:
        return f"{name} {self.versions.get(name)}"
