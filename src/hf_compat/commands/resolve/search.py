"""`resolve --run`: running one stack after another until a question has its answer."""

import math
import time
from collections.abc import Callable
from datetime import date

from msgspec.structs import replace

from hf_compat.answers import Resolution
from hf_compat.catalog.checklist import checklist
from hf_compat.catalog.plans import StackSpec
from hf_compat.commands.resolve.best import best_answer
from hf_compat.commands.resolve.bisect import Ladder
from hf_compat.errors import ToolError, UsageError
from hf_compat.inputs.host import current_platform
from hf_compat.runner.sweep import Sweep, Visit
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.verdict.judge import Judge
from hf_compat.verdict.remedies import requirement_lines


class Search:
    def __init__(
        self, library: ResultStore, judge: Judge, budget: float, progress: Callable[[str], None]
    ) -> None:
        if judge.question.platform != current_platform():
            raise UsageError(f"--run needs a {judge.question.platform} machine.")
        self._library, self._judge, self._progress = library, judge, progress
        self._end = time.monotonic() + budget
        self._visits: list[Visit] = []

    def seek(self, answer: Resolution) -> Resolution:
        """Runs the composed answer. A failure makes a rule, which the next answer avoids."""
        tried = []
        while self._has_time() and _is_open(answer) and answer.pins and answer.pins not in tried:
            tried.append(answer.pins)
            self._run(self._spec(answer), self._end)
            answer = best_answer(self._judge, use_index=True)
        if not _is_open(answer):
            return answer
        why = "it had no more to try" if self._has_time() else "its --budget was spent"
        note = f"The search ran {len(self._visits)} stacks, until {why}."
        return replace(answer, notes=(note, *answer.notes))

    def climb(self, saved_by: str) -> Resolution:
        known, question = self._judge.known, self._judge.question
        similar = "llava" if known.catalog.models[question.model].kind == "vision" else "llama"
        ladder = Ladder(known, question, similar, saved_by)
        tried: set[int] = set()
        while self._has_time() and (index := ladder.next(self._judge.known, tried)) is not None:
            tried.add(index)
            self._run(ladder.spec(index, every_probe=False), self._end)
        if (highest := ladder.highest(self._judge.known)) is not None:
            self._run(ladder.spec(highest, every_probe=True), math.inf)
        cut_short = not self._has_time() and ladder.next(self._judge.known, set()) is not None
        answer = self.seek(best_answer(self._judge, use_index=True))
        note = "The --budget ran out, so a newer release may work. Repeat the command to go on."
        return replace(answer, notes=(note, *answer.notes)) if cut_short and answer.pins else answer

    def _has_time(self) -> bool:
        return time.monotonic() < self._end

    def _spec(self, answer: Resolution) -> StackSpec:
        """The very lock that was offered."""
        known, question = self._judge.known, self._judge.question
        listed = checklist(known.catalog, question.model, question.tasks, question.framework)
        cases = (*listed.required, *listed.if_installed, *listed.warns)
        asked = {e: each for e, each in answer.requested.items() if e not in answer.pins}
        return StackSpec(
            python=answer.python,
            as_of=date.today(),
            requires=tuple(requirement_lines(asked)),
            pins=answer.pins,
            lock=answer.lock,
            models=(question.model,),
            tasks=question.tasks,
            probes=tuple(sorted({case.probe for case in cases})),
            framework=question.framework,
        )

    def _run(self, spec: StackSpec, end: float) -> None:
        packages = self._library.catalog.packages
        main = (
            f"{e} {version}" for e, version in spec.pins.items() if packages[e].role != "support"
        )
        self._progress(f"Trying {', '.join(main)}")
        visits: list[Visit] = []
        Sweep(self._judge.known, self._library.own_store, end).run({"": spec}, 1, visits.append)
        self._visits += visits
        for visit in visits:
            counts = ", ".join(f"{count} {name}" for name, count in visit.outcomes.items())
            self._progress(f"  {visit.problem or counts or 'done before'}")
            if (
                visit.problem
                and not visit.unresolvable
                and not any(e.outcomes for e in self._visits)
            ):
                raise ToolError(visit.problem)
        self._library = self._library.reopened()
        self._judge = replace(self._judge, known=self._library.evidence())


def _is_open(answer: Resolution) -> bool:
    return answer.verdict == "untested" and not answer.stack
