"""The moves that clear every finding: to a verified or likely stack, and then as few as can be."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Fix
from hf_compat.catalog.checklist import PLAINEST_MODEL, checklist
from hf_compat.environment import Environment
from hf_compat.log import step
from hf_compat.question.make_judge import judge_for
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.exits import passes_outside
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.solver.candidates import Proposer
from hf_compat.store.matrix import by_fewest
from hf_compat.verdict import declared, rank, scope
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.remedies import as_fix
from hf_compat.versions import PYTHON, from_series, parse_version, up_to_series

_EXITS_EACH_WAY = 3
_STACKS_TO_AIM_AT = 4
_MOST_JUDGED = 40
Wish = tuple[Mapping[str, str], Mapping[str, str]]  # the versions that are fixed, and the wished


class _Cost(NamedTuple):
    kept_moved: int
    backend_moved: bool
    pins_moved: bool  # in a file that leaves some versions open
    moves: int
    new_warnings: int
    guesses: int  # culprits' new releases that have not been seen to get out of the rule
    backwards: int
    steps: int


def find_fix(judge: Judge, judgement: Judgement, keep: Collection[str]) -> Judgement | None:
    """On the user's Python if possible, and else on the nearest that has been run."""
    setup = judgement.setup
    if any(not each.rule.ranges for each in judgement.faults):
        return None  # an installer's refusal, which names no release to leave
    pythons = [setup.target.python]
    if any(PYTHON in each.rule.ranges for each in judgement.faults):
        minor, run = parse_version(pythons[0]).minor, judge.known.stacks.versions(PYTHON)
        pythons += sorted(run, key=lambda each: abs(parse_version(each).minor - minor))
    mending = _narrowed(judge, judgement)
    working = _working_tasks(judge, setup)
    spared = tuple(each for each in working if each not in mending.question.tasks)
    for python, tasks in product(dict.fromkeys(pythons), dict.fromkeys((spared, ()))):
        start = replace(setup, target=replace(setup.target, python=python))
        # Going back to before a task existed cannot be helped, and the answer says so.
        others = replace(_about(judge, tasks), tasks_were_named=False) if tasks else None
        if found := _Search(mending, judgement, start, keep, others).best():
            whole = found if mending is judge else judge.judge(found.setup)
            if not whole.faults:
                return whole
    return None


def _narrowed(judge: Judge, judgement: Judgement) -> Judge:
    """Tasks that were only assumed must not break, but no package moves to make them likely."""
    is_the_codes = all(each.is_in_users_code for each in judgement.faults)
    if judge.tasks_were_named or not (judge.code and is_the_codes):
        return judge
    used = tuple(each for each in judgement.question.tasks if each in judge.code.tasks)
    return replace(judge, question=replace(judge.question, tasks=used or ("import",)))


def tasks_broken_by(judge: Judge, before: Environment, after: Environment) -> list[str]:
    working = _working_tasks(judge, before)
    if not (working and _about(judge, working).judge(after).faults):
        return []
    return [each for each in working if _about(judge, (each,)).judge(after).faults]


def _working_tasks(judge: Judge, setup: Environment) -> tuple[str, ...]:
    """Those whose libraries the user has, and of which no failure is known."""
    possible = scope.possible_tasks(judge.known.catalog, judge.question.model, setup)
    failing = {case for each in _about(judge, possible).judge(setup).faults for case in each.checks}
    required = (
        checklist(judge.known.catalog, judge.question.model, [each]).required for each in possible
    )
    return tuple(
        e for e, cases in zip(possible, required, strict=True) if failing.isdisjoint(cases)
    )


def _about(judge: Judge, tasks: tuple[str, ...]) -> Judge:
    """The judge of other tasks, on the versions alone."""
    question = replace(judge.question, tasks=tasks, framework=None)
    return judge_for(judge.known, question, ignored=judge.ignored)


def fix_for(library: ResultStore, setup: Environment, rule: Rule) -> Fix | None:
    """For a rule that a log has shown. If it can, it clears the user's other tasks too."""
    catalog = library.catalog
    everyday = scope.possible_tasks(catalog, PLAINEST_MODEL, setup) or ("import",)
    smallest = scope.question_about(catalog, rule.checks[0] if rule.checks else None, setup)
    widest = replace(smallest, tasks=tuple(dict.fromkeys((*smallest.tasks, *everyday))))
    # The log is proof that it strikes here, even past the ranges that were run.
    outside = [
        e for e in rule.packages if e in setup.versions and not rule.covers(setup.versions, [e])
    ]
    ranges = {name: rule.ranges[name] for name in rule.blamed}
    ranges |= {name: f"{ranges[name]} || =={setup.versions[name]}" for name in outside}
    met = Fault(replace(rule, ranges=ranges, suspects=()), rule.basis, rule.checks)
    for question in (widest, smallest):
        if scope.gap(catalog, question):
            continue
        judge = judge_for(library.evidence(), question, tasks_were_named=False)
        judgement = judge.judge(setup)
        fixed = find_fix(judge, replace(judgement, faults=[met, *judgement.faults]), ())
        if (fix := as_fix(judgement, fixed)) and fix.changes.keys() & rule.ranges.keys():
            return fix
    return None


class _Search:
    def __init__(
        self,
        judge: Judge,
        judgement: Judgement,
        setup: Environment,
        keep: Collection[str],
        others: Judge | None,
    ) -> None:
        self.known, self.setup, self.keep = judge.known, setup, keep
        tasks = tuple(each for each in judge.question.tasks if each in judgement.question.tasks)
        self.question = replace(judgement.question, tasks=tasks or judge.question.tasks)
        self.listed = scope.checklist_for(self.known.catalog, self.question, setup)
        self.found = [each.rule for each in judgement.faults]
        self.backend = self.known.catalog.dependencies.backend
        # A suspect is never moved, so a rule is left only when a culprit leaves its range.
        struck = [
            replace(each, ranges={name: each.ranges[name] for name in each.blamed})
            for each in self.found
            if each.id != declared.CONFLICT
        ]
        shown = {case for each in self.found for case in each.checks} & {*self.listed.warns}
        # Where a finding also stops a probe that only warns, no other fault may take its place.
        hidden = (e for e in self.known.breakages_of(shown) if e.kind == "breakage")
        also = [*struck, *(each for each in hidden if not each.covers(setup.versions))]
        self.proposer = Proposer(judge, self.listed, setup, self._limits(), also, others)
        warns = (e for e in self.known.breakages_of(self.listed.warns) if e.kind == "breakage")
        self.warnings = [each for each in warns if not each.covers(setup.versions)]
        self.current = self._current()

    def best(self) -> Judgement | None:
        picked: dict[object, tuple[_Cost, Wish]] = {}
        for wish in self._wishes():
            if setup := self.proposer.pick(*wish):
                picked.setdefault(tuple(setup.versions.items()), (self._cost(setup), wish))
        step(f"judging up to {len(picked)} ways out")
        judged: list[tuple[int, bool, _Cost, Judgement]] = []
        for cost, wish in islice(sorted(picked.values(), key=lambda e: e[0]), _MOST_JUDGED):
            leading = min((each[:3] for each in judged), default=None)
            if leading and leading <= (cost.kept_moved, False, cost):
                break
            if each := self.proposer.judged(*wish):
                cost = self._cost(each.setup)
                judged.append((cost.kept_moved, each.outlook == "unknown", cost, each))
        return self._trimmed(min(judged, key=lambda each: each[:3])[3]) if judged else None

    def _trimmed(self, best: Judgement) -> Judgement:
        """Takes back each move without which the answer is as good."""
        mine = self.current
        for name in mine:
            after = best.setup.versions
            moved = [e for e in mine if after[e] != mine[e]]
            if name in moved and len(moved) > 1:
                others = {e: after[e] for e in moved if e != name}
                staying = {e: each for e, each in mine.items() if e not in others}
                fewer = self.proposer.judged({name: mine[name]}, {**others, **staying})
                if fewer and self._is_as_good(fewer, best):
                    best = fewer
        return best

    def _is_as_good(self, one: Judgement, other: Judgement) -> bool:
        def merit(each: Judgement) -> tuple[int, bool, bool, _Cost]:
            cost = self._cost(each.setup)
            return (
                cost.kept_moved,
                each.outlook == "unknown",
                each.stack_verdict != "verified",
                cost,
            )

        return merit(one) <= merit(other)

    def _limits(self) -> dict[str, str]:
        """The project's own bounds, and those of packages whose releases are not known."""
        setup, limits = self.setup, dict[str, str]()
        for declarer in setup.bounds:
            if not self.known.timeline.release(declarer, setup.versions.get(declarer, "")):
                for name, bound in declared.bounds_in(self.known, setup, declarer).items():
                    limits[name] = ",".join(filter(None, (limits.get(name), bound)))
        return limits

    def _current(self) -> dict[str, str]:
        """What may move, with the packages that should least do so first."""
        catalog, setup = self.known.catalog, self.setup
        others = sorted(setup.versions.keys() & self.known.releases.keys())
        users = [e for e in others if e in catalog.neighbours or e in catalog.frameworks]
        names = (*self.keep, self.backend, *users, *catalog.packages, *others)
        names = (*self.keep, *(each for each in names if each in setup.pinned), *names)
        return {
            name: setup.versions[name]
            for name in names
            if name in setup.versions and not catalog.dependencies.comes_with_torch(name)
        }

    def _wishes(self) -> Iterator[Wish]:
        """Each culprit moves alone, and then the libraries move together."""
        built = {e: each for e, each in self.current.items() if not self.setup.is_certain(e)}
        kept = {name: self.current[name] for name in self.keep if name in self.current}
        yield built, self.current
        # Many rules have the same way out.
        exits = dict.fromkeys(
            (package, version)
            for rule in self.found
            for package in self._movable(rule)
            for version in self._exits(rule, package)
        )
        for package, version in exits:
            yield {**built, package: version}, self.current
            yield {**built, package: version}, self._beside(package, version)
        for together in self._passed_together(kept):
            moving = {
                e: each for e, each in together.items() if e in self.current and e not in kept
            }
            yield built, {**self.current, **moving}

    def _beside(self, package: str, version: str) -> dict[str, str]:
        """The user's versions, with their libraries as on the day of that release."""
        roles = self.known.catalog.packages
        libraries = [e for e in self.current if e in roles and roles[e].role == "axis"]
        moving = [e for e in libraries if e != self.backend and e not in self.keep]
        pins = self.proposer.of_the_day(
            moving, self.known.timeline.latest_day([(package, version)])
        )
        return {**self.current, **{e: pins[e] for e in moving if self.setup.is_certain(e)}}

    def _movable(self, rule: Rule) -> list[str]:
        parts = self.known.catalog.dependencies
        names = (e for e in rule.packages if e in self.known.releases and self.setup.is_certain(e))
        return [e for e in names if e in rule.ranges and not parts.comes_with_torch(e)]

    def _exits(self, rule: Rule, package: str) -> Iterator[str]:
        """In each direction: the nearest that were seen to get out, and the very nearest."""
        mine, matrix = self.setup.versions.get(package), self.known.stacks
        exits = list(self.proposer.exits(rule, package, mine))
        seen = passes_outside(self.known, rule, package)
        run = {each for each in exits if matrix.having(package, each) & self.proposer.passes}
        for upwards in (True, False):
            side = [e for e in exits if (parse_version(e) > parse_version(mine or "0")) == upwards]
            yield from [each for each in side if each in seen][:_EXITS_EACH_WAY]
            yield from [each for each in side if each in run][:_EXITS_EACH_WAY]
            yield from side[:1]

    def _passed_together(self, kept: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
        """The libraries of the closest stacks that passed, and of each library's own day."""
        known, matrix, mine = self.known, self.known.stacks, self.current
        libraries = [e for e, each in known.catalog.packages.items() if each.role == "axis"]
        held = [name for name in libraries if name in mine and self.setup.is_certain(name)]
        near = {
            e: matrix.within(e, f"{from_series(mine[e])},{up_to_series(mine[e])}") for e in held
        }
        stacks, limits = self.proposer.passes & rank.usable(known, self.question), self._limits()
        stacks &= matrix.inside({e: limits[e] for e in held if e in limits})
        for name in kept:
            stacks = stacks & near.get(name, -1) or stacks
        for group in islice(
            by_fewest(stacks, (~each for each in near.values())), _STACKS_TO_AIM_AT
        ):
            group = group & near.get(self.backend, -1) or group
            if measured := rank.best(known, self.question, self.listed, group):
                theirs = known.tracked(measured)
                yield {e: theirs[e] for e in held if e in theirs and e != self.backend}
                yield theirs
        for name in held:
            day = known.timeline.latest_day([(name, mine[name])])
            pins = self.proposer.of_the_day([e for e in held if e != self.backend], day)
            yield {
                e: each for e, each in pins.items() if e in held and e not in (name, self.backend)
            }

    def _cost(self, after: Environment) -> _Cost:
        before, timeline = self.setup.versions, self.known.timeline
        moved = {e: each for e, each in after.versions.items() if before.get(e) != each}
        packages = self.known.catalog.packages
        steps = backwards = 0
        for name in moved.keys() & before.keys():
            nearby = timeline.installable(name, after.target.python, before[name])
            steps += nearby.index(moved[name]) if moved[name] in nearby else len(nearby)
            backwards += parse_version(moved[name]) < parse_version(before[name])
        return _Cost(
            kept_moved=sum(name in moved for name in self.keep),
            backend_moved=self.backend in moved,
            pins_moved=not self.setup.pinned.isdisjoint(moved),
            moves=sum(not (name in packages and packages[name].follows in moved) for name in moved),
            new_warnings=len({e.cause for e in self.warnings if e.covers(after.versions)}),
            guesses=self._guesses(moved),
            backwards=backwards,
            steps=steps,
        )

    def _guesses(self, moved: Mapping[str, str]) -> int:
        rules: Sequence[Rule] = [each for each in self.found if each.checks]
        return sum(
            passes_outside(self.known, rule, name).get(moved[name], 2)
            for rule in rules
            for name in rule.packages
            if name in moved and name in rule.ranges
        )
