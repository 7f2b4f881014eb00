"""`resolve --run`: running one stack after another until a question has its answer."""

import math
import time
from collections.abc import Callable

from msgspec.structs import replace

from hf_compat.answers import Question, Resolution
from hf_compat.catalog.plans import StackSpec
from hf_compat.errors import ToolError, UsageError
from hf_compat.questions.resolve.bisect import Ladder
from hf_compat.questions.resolve.proposals import proposals
from hf_compat.questions.resolve.stored import resolve
from hf_compat.runner.sweep import Sweep, Visit
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.library import Library
from hf_compat.sources.host import current_platform
from hf_compat.verdict.scope import checks_of


class Search:
    def __init__(
        self, library: Library, question: Question, budget: float, progress: Callable[[str], None]
    ) -> None:
        if question.platform != current_platform():
            raise UsageError(f"--run needs a {question.platform} machine.")
        self._library, self._question, self._progress = library, question, progress
        self._end = time.monotonic() + budget
        self._visits: list[Visit] = []

    def seek(self) -> Resolution:
        """Each failure may make a breakage, which then rules out the stacks like it."""
        tried: list[dict[str, str]] = []
        while self._has_time() and _is_open(resolve(known := self._known(), self._question)):
            spec = next((e for e in proposals(known, self._question) if e.pins not in tried), None)
            if spec is None:
                break
            tried.append(spec.pins)
            self._run(spec, self._end)
        return self._answer()

    def climb(self, similar: str, saved_by: str) -> Resolution:
        question = self._question
        checks = checks_of(self._library.catalog, replace(question, model=similar))
        ladder = Ladder(self._library.knowledge(checks), question, similar, saved_by)
        tried: set[int] = set()
        while self._has_time() and (index := ladder.next(self._known(), tried)) is not None:
            tried.add(index)
            self._run(ladder.spec(index, every_probe=False), self._end)
        if (highest := ladder.highest(self._known())) is not None:
            self._run(ladder.spec(highest, every_probe=True), math.inf)
        cut_short = not self._has_time() and ladder.next(self._known(), set()) is not None
        answer = self.seek()
        note = "The --budget ran out, so a newer release may work. Repeat the command to go on."
        return replace(answer, notes=(note, *answer.notes)) if cut_short and answer.pins else answer

    def _has_time(self) -> bool:
        return time.monotonic() < self._end

    def _known(self) -> Evidence:
        return self._library.knowledge(checks_of(self._library.catalog, self._question))

    def _run(self, spec: StackSpec, end: float) -> None:
        packages = self._library.catalog.packages
        main = (
            f"{e} {version}" for e, version in spec.pins.items() if packages[e].role != "support"
        )
        self._progress(f"Trying {', '.join(main)}")
        visits: list[Visit] = []
        Sweep(self._known(), self._library.own_store, end).run({"": spec}, 1, visits.append)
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

    def _answer(self) -> Resolution:
        answer = resolve(self._known(), self._question)
        if not _is_open(answer):
            return answer
        why = "it had no more to try" if self._has_time() else "its --budget was spent"
        return replace(
            answer,
            notes=(f"The search ran {len(self._visits)} stacks, until {why}.", *answer.notes),
        )


def _is_open(answer: Resolution) -> bool:
    return answer.verdict == "untested" and not answer.pins
