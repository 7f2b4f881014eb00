"""One question, put to the resolver's own steps for many releases. It decides nothing itself.

A whole `resolve` for each cell would take hours, so a grid asks only for the step that it needs.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.checklist import checklist
from hf_compat.commands.browse.table import PLATFORM
from hf_compat.commands.resolve.best import as_run, best_answer
from hf_compat.environment import Environment, Target
from hf_compat.question.make_judge import judge_for
from hf_compat.snapshot.evidence import Evidence
from hf_compat.solver.candidates import Proposer
from hf_compat.solver.compose import Composer
from hf_compat.store.matrix import union
from hf_compat.store.results import StackResults
from hf_compat.verdict import rank
from hf_compat.verdict.assessment import passing, worked_around
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import from_series, up_to_series

Pins = Mapping[str, str]
Proofs = dict[object, list[Fault]]


class Survey:
    def __init__(self, known: Evidence, model: str, tasks: Sequence[str], proofs: Proofs) -> None:
        """Most models meet the same rules, so the surveys of one site share their `proofs`."""
        self.known, self._proofs, python = known, proofs, known.catalog.plans.python
        self.question = Question(model, tuple(tasks), None, None, {}, python, False, PLATFORM)
        self.listed = checklist(known.catalog, model, tasks)
        self.passes = passing(known, self.listed)
        self._blank = Environment("", Target(python, PLATFORM), {})
        self._met: list[Fault] = []  # rules that are read only for given versions

    @cached_property
    def judge(self) -> Judge:
        return judge_for(self.known, self.question)

    def resolution(self) -> Resolution:
        return best_answer(self.judge)

    def passed(self, pins: Pins) -> Judgement | None:
        """The stack that `resolve` offers with these pins, if one passed."""
        known, held = self.known, (self.known.stacks.having(*each) for each in pins.items())
        if not self.passes or not all(self.passes & each for each in held):
            return None
        question = self._holding(pins)
        offered = rank.fitting(known, question) & ~rank.withdrawn(known, question)
        measured = rank.best(known, question, self.listed, self.passes & offered)
        judgement = measured and self.judge.judge(as_run(measured))
        return judgement if judgement and judgement.chosen else None

    def nearest(self, holds: Mapping[str, SpecifierSet]) -> StackResults | None:
        known = self.known
        stacks = self.passes & rank.fitting(known, self.question)
        for name, versions in holds.items():
            stacks = next(rank.nearest_first(known, name, str(versions), stacks), stacks)
        found = rank.best(known, self.question, self.listed, stacks)
        return found if found and self.judge.judge(as_run(found)).verdict == "verified" else None

    def striking(self, pins: Pins) -> list[Fault]:
        """The rules that these pins complete, whatever else is installed."""
        own = (e for e in (*self._ruled, *self._met) if e.rule.ranges.keys() <= pins.keys())
        return [each for each in own if each.rule.covers(pins)]

    def judged_alone(self, pins: Pins) -> list[Fault]:
        """What `check` finds of these pins, with every other package left open."""
        others = frozenset(self.known.catalog.packages.keys() - pins.keys())
        faults = self.judge.judge(replace(self._blank, versions=dict(pins), unknown=others)).faults
        own = [each for each in faults if set() < {*each.rule.ranges} <= {*pins}]
        self._meet(own)
        return own

    def reaching(self, pins: Pins) -> list[Fault]:
        """The rules that these pins do not rule out."""
        return [e for e in self._ruled if e.rule.covers(pins, pins.keys() & e.rule.ranges.keys())]

    def proof(self, pins: Pins) -> list[Fault]:
        """Why no stack with these pins can work. Empty where that is not proven."""
        if found := self.striking(pins):
            return found
        faults, names = [*self.reaching(pins), *self._met], {*self._needed, *pins}
        faults = [each for each in faults if names >= each.rule.ranges.keys()]
        key = self._needed, *pins.items(), *((e.rule.id, *e.rule.ranges.values()) for e in faults)
        if key not in self._proofs:
            judge = replace(self.judge, question=self._holding(pins))
            self._proofs[key] = Composer(judge, self.listed, ()).proof(faults)
        return self._proofs[key]

    def is_surrounded(self, pins: Pins) -> bool:
        """Whether passes lie on both sides. Elsewhere nothing is likely, so none is proposed."""
        within = self.known.stacks.within
        return all(
            passes & within(name, side(version))
            for passes in self._passes_by_case
            for name, version in pins.items()
            for side in (from_series, up_to_series)
        )

    def proposed(self, pins: Pins) -> Judgement | None:
        """These pins among the releases of their day, moved clear of every rule."""
        proposer, parts = self._proposer, self.known.catalog.dependencies
        day = self.known.timeline.latest_day(pins.items())
        found = proposer.judged(pins, proposer.of_the_day([*self._needed, parts.seeded], day))
        self._meet(proposer.met)
        return found

    def _meet(self, faults: Sequence[Fault]) -> None:
        met = [each.rule for each in self._met]
        self._met += [e for e in faults if e.basis == "source" and e.rule not in met]

    def failed(self) -> int:
        """The stacks on which a required probe failed."""
        columns = (self.known.stacks.column(case) for case in self.listed.required)
        return union(each.failed | each.unsupported for each in columns) & ~self.passes

    @cached_property
    def _passes_by_case(self) -> set[int]:
        known, required = self.known, self.listed.required
        cases = [each for each in required if each.model] or required[-1:]
        return {known.stacks.column(e).passed | worked_around(known, e) for e in cases}

    @cached_property
    def _needed(self) -> tuple[str, ...]:
        return tuple(rank.needed_packages(self.known, self.listed))

    @cached_property
    def _ruled(self) -> list[Fault]:
        return [each for each in Composer(self.judge, self.listed, ()).ruled() if each.rule.ranges]

    @cached_property
    def _proposer(self) -> Proposer:
        return Proposer(self.judge, self.listed, self._blank, {})

    def _holding(self, pins: Pins) -> Question:
        holds = {name: SpecifierSet(f"=={version}") for name, version in pins.items()}
        return replace(self.question, constraints=holds)
