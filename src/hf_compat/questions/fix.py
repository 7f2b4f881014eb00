"""The fewest and smallest moves that clear every finding. A best-first search over releases."""

import heapq
import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Change, Fix
from hf_compat.environment import Environment
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.exits import passes_outside
from hf_compat.verdict import declared
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.matching import covers
from hf_compat.versions import in_range, parse_version

MOST_TRIED = 600
_CHOICES_FOR_A_BOUND = 3
_STEPS_FOR_A_NEW_WARNING = 1000


class _Cost(NamedTuple):
    """A move that runs support beats a smaller one, since a range's very edge is often inferred."""

    kept_moved: int = 0
    torch_moved: int = 0
    guesses: int = 0
    moves: int = 0
    steps: int = 0


class _Plan(NamedTuple):
    cost: _Cost
    changes: tuple[tuple[str, str], ...]
    escaped: frozenset[str]
    finished: bool = False


class _Move(NamedTuple):
    package: str
    version: str
    guesses: int


def find_fix(judge: Judge, judgement: Judgement, keep: Collection[str]) -> Environment | None:
    """On the user's Python if possible, and else on the nearest that has been run."""
    setup = judgement.setup
    if setup.refusal and not list(declared.conflicts(judge.known, setup)):
        return None
    minor = parse_version(setup.target.python).minor
    pythons = {setup.target.python, *(each.stack.python for each in judge.known.stacks.values())}
    for python in sorted(pythons, key=lambda each: (abs(parse_version(each).minor - minor), each)):
        start = replace(setup, target=replace(setup.target, python=python))
        if found := _Search(judge, judgement, start, keep).best():
            return found
        if not any(len(each.packages) == 1 for each in judgement.conflicts):
            break  # no finding is about Python
    return None


def as_fix(known: Evidence, before: Environment, after: Judgement) -> Fix:
    added = sorted(after.setup.versions.keys() - before.versions.keys())
    moved = changes(known, before, after.setup, added)
    pins = (f"{name}=={each.new}" for name, each in moved.items() if name != "python")
    return Fix(
        moved, after.verdict, f"pip install {shlex.join(pins)}" if moved.keys() - {"python"} else ""
    )


def changes(
    known: Evidence, before: Environment, after: Environment, untracked: Sequence[str] = ()
) -> dict[str, Change]:
    pairs = {
        name: (before.versions.get(name), after.versions.get(name))
        for name in (*known.catalog.packages, *untracked)
    }
    pairs["python"] = (before.target.python, after.target.python)
    return {name: Change(old, new) for name, (old, new) in pairs.items() if old != new}


class _Search:
    def __init__(
        self, judge: Judge, judgement: Judgement, setup: Environment, keep: Collection[str]
    ) -> None:
        self.judge, self.known, self.setup, self.keep = judge, judge.known, setup, keep
        self.found = [each.breakage for each in judgement.faults]
        required, warns = judgement.listed.required, judgement.listed.warns
        self.breakages = [e for e in self.known.breakages_of(required) if e.id not in judge.ignored]
        faults = [each for each in self.known.breakages_of(warns) if each.kind != "hazard"]
        warned = {check for e in faults if covers(e, setup) for check in e.affected(warns)}
        self.warnings = [each for each in faults if not warned.issuperset(each.affected(warns))]
        self._ways_out: dict[tuple[str, str], list[_Move]] = {}

    def best(self) -> Environment | None:
        queue, seen = [_Plan(_Cost(), (), frozenset())], set()
        for _ in range(MOST_TRIED):
            if not queue:
                break
            plan = heapq.heappop(queue)
            setup = self.setup.moved(dict(plan.changes))
            if plan.finished:
                if not self.judge.judge(setup).findings:
                    return setup
                continue
            for successor in self._successors(plan, setup):
                if (key := (successor.changes, successor.finished)) not in seen:
                    seen.add(key)
                    heapq.heappush(queue, successor)
        return None

    def _successors(self, plan: _Plan, setup: Environment) -> Iterator[_Plan]:
        """Deals with one obstacle: a finding, a declared bound, or a breakage newly entered."""
        moved, escaped = dict(plan.changes), plan.escaped
        remaining = (
            e for e in self.found if e.id not in escaped and e.covers(setup.versions, e.packages)
        )
        entered = (each for each in self.breakages if covers(each, setup))
        conflicts = (
            e for e in declared.conflicts(self.known, setup) if e.id not in self.judge.ignored
        )
        if (breakage := next(remaining, None)) is None and (conflict := next(conflicts, None)):
            moves = list(self._meeting_a_bound(conflict.packages, setup))
        elif breakage or (breakage := next(entered, None)):
            escaped |= {breakage.id}
            names = (*breakage.packages, *breakage.unsettled)
            moves = [move for name in names for move in self._leaving(breakage, name)]
            yield from self._adding(breakage, plan._replace(escaped=escaped))
        else:
            warned = sum(covers(each, setup) for each in self.warnings)
            steps = plan.cost.steps + warned * _STEPS_FOR_A_NEW_WARNING
            yield plan._replace(cost=plan.cost._replace(steps=steps), finished=True)
            return
        for package, version, guesses in moves:
            release = self.known.timeline.release(package, version)
            # Older releases have no stored bounds, so they would seem to fit anything.
            if release and release.date < self.known.catalog.plans.oldest:
                continue
            if package not in moved and self.setup.is_certain(package):
                follows = self.known.catalog.packages[package].follows
                added = _Cost(
                    package in self.keep,
                    "torch" in (package, follows) and package != "torchvision",
                    guesses,
                    1,
                    self._nearest_first(package).index(version),
                )
                cost = _Cost(*map(sum, zip(plan.cost, added, strict=True)))
                yield _Plan(cost, tuple(sorted({**moved, package: version}.items())), escaped)

    def _adding(self, breakage: Rule, plan: _Plan) -> Iterator[_Plan]:
        """Installs what a culprit forgot to require, if that was seen to be enough."""
        passed = passes_outside(self.known, breakage, breakage.lacking) if breakage.lacking else {}
        if passed:
            version = max(passed, key=lambda each: (-passed[each], parse_version(each)))
            cost = plan.cost._replace(
                guesses=plan.cost.guesses + passed[version], moves=plan.cost.moves + 1
            )
            added = {**dict(plan.changes), breakage.lacking: version}
            yield plan._replace(cost=cost, changes=tuple(sorted(added.items())))

    def _nearest_first(self, package: str) -> list[str]:
        return self.known.timeline.installable(
            package, self.setup.target.python, self.setup.versions.get(package)
        )

    def _leaving(self, breakage: Rule, package: str) -> list[_Move]:
        """Best is a release that passed beside the rest of the range. Any other is a guess."""
        if package == "triton":  # torch's to pick
            return []
        if (breakage.id, package) not in self._ways_out:
            guesses = passes_outside(self.known, breakage, package)
            self._ways_out[breakage.id, package] = [
                _Move(package, version, guesses.get(version, 2))
                for version in self._nearest_first(package)
                if not in_range(version, breakage.ranges[package])
                and (package in breakage.packages or guesses.get(version) == 0)
            ]
        return self._ways_out[breakage.id, package]

    def _meeting_a_bound(self, packages: Sequence[str], setup: Environment) -> Iterator[_Move]:
        """Either side may give way, to a release that has been run if one fits."""
        for package in packages:
            others = {
                e: setup.versions[e] for e in packages if e != package and e in setup.versions
            }
            fitting = [
                version
                for version in self._nearest_first(package)
                if version != setup.versions.get(package)
                and self.known.timeline.fits(package, version, others)
            ]
            run = {each.versions.get(package) for each in self.known.stacks.values()}
            chosen = [version for version in fitting if version in run] or fitting
            yield from (_Move(package, version, 0) for version in chosen[:_CHOICES_FOR_A_BOUND])
