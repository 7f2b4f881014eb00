"""For a user's own model: from the release that saved it up to the newest that works."""

import re

from msgspec.structs import replace

from hf_compat.answers import Question
from hf_compat.catalog.checklist import checklist, needs
from hf_compat.catalog.plans import StackSpec
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.results import StackResults
from hf_compat.verdict import rank
from hf_compat.verdict.assessment import passing
from hf_compat.versions import series


class Ladder:
    """A rung is, for one minor release of transformers, the best stack for a similar model."""

    def __init__(self, known: Evidence, question: Question, similar: str, saved_by: str) -> None:
        self._known, self._question = known, question
        self._leader = known.catalog.dependencies.leader
        self._listed = checklist(known.catalog, question.model, question.tasks)
        self._own = tuple(each for each in self._listed.required if each.model == question.model)
        theirs = checklist(known.catalog, similar, question.tasks)
        stacks, leader = passing(known, theirs) & rank.fitting(known, question), self._leader
        stacks &= ~rank.withdrawn(known, question)
        by_minor: dict[tuple[int, ...], int] = {}
        for version, mask in known.stacks.versions(leader).items():
            by_minor[series(version)] = by_minor.get(series(version), 0) | mask & stacks
        best = (rank.best(known, question, theirs, each) for each in by_minor.values())
        self.rungs = [each for each in best if each]
        saved = tuple(map(int, re.findall(r"\d{1,4}", saved_by)[:2])) or (99,)
        self._start = sum(series(each.versions[leader]) < saved for each in self.rungs)

    def next(self, known: Evidence, tried: set[int]) -> int | None:
        """Outwards until one works, then the newest, then halfway to the nearest that failed."""
        works = [self._works(known, each) for each in self.rungs]
        open_rungs = [i for i, each in enumerate(works) if each is None and i not in tried]
        if (top := self.highest(known)) is None:
            return min(open_rungs, key=lambda i: (abs(i - self._start), -i), default=None)
        failed = next((i for i in range(top, len(works)) if works[i] is False), None)
        gap = [i for i in open_rungs if top < i < (failed or len(works))]
        return gap[len(gap) // 2 if failed else -1] if gap else None

    def highest(self, known: Evidence) -> int | None:
        working = (i for i, each in enumerate(self.rungs) if self._works(known, each))
        return max(working, default=None)

    def spec(self, index: int, every_probe: bool) -> StackSpec:
        """While climbing, only the model's own required probes run."""
        known, rung, question = self._known, self.rungs[index], self._question
        parts = known.catalog.dependencies
        pins = {e: each for e, each in known.tracked(rung).items() if not parts.comes_with_torch(e)}
        needed = {name for check in self._listed.required for name in needs(known.catalog, check)}
        listed = self._listed
        checks = (
            (*listed.required, *listed.if_installed, *listed.warns) if every_probe else self._own
        )
        return StackSpec(
            python=rung.stack.python,
            as_of=known.timeline.latest_day(pins.items()),
            requires=tuple(sorted(needed - pins.keys())),
            pins=pins,
            models=(question.model,),
            tasks=question.tasks,
            probes=tuple(check.probe for check in checks),
        )

    def _works(self, known: Evidence, rung: StackResults) -> bool | None:
        matrix = known.stacks
        alike = matrix.inside({name: f"=={each}" for name, each in known.tracked(rung).items()})
        if alike & passing(known, replace(self._listed, required=self._own, if_installed=())):
            return True
        doomed = any(each.covers(rung.versions) for each in known.breakages_of(self._own))
        return False if doomed or any(alike & matrix.column(e).unmet for e in self._own) else None
