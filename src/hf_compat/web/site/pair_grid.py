"""Two packages against each other, by minor release: what ran, and then rules and outlook."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hf_compat.catalog.checklist import PLAINEST_MODEL, ProbeCase
from hf_compat.catalog.plans import Pair
from hf_compat.commands.browse.table import PLATFORM
from hf_compat.environment import Environment, Target
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.verdict import declared, scope
from hf_compat.verdict.faults import Fault
from hf_compat.versions import series
from hf_compat.web.site.cells import (
    COLUMN,
    ROW,
    Cell,
    Explainer,
    Grid,
    Reason,
    Row,
    State,
    question,
)
from hf_compat.web.site.survey import Pins, Survey

MEANINGS: dict[State, str] = {
    "passed": "run: passed",
    "mixed": "run: some stacks failed, and others passed or may",
    "failed": "run: failed",
    "likely": "not run: likely to work",
    "doubtful": "not run: a known failure may reach it",
    "inferred": "a rule says that the task fails",
    "declared": "ruled out by declared bounds",
    "untested": "untested",
}
_MISSING = Reason("Missing", "A run of the probes with these two releases.")
SurveyOf = Callable[[str, tuple[str, ...]], Survey]


class PairGrid:
    def __init__(
        self, known: Evidence, pair: Pair, survey: SurveyOf, explainer: Explainer, is_served: bool
    ) -> None:
        self._known, self._pair, self._explainer = known, pair, explainer
        self._survey, self._is_served, catalog = survey, is_served, known.catalog
        self._blank = Environment("", Target(catalog.plans.python, PLATFORM), {})
        probes = {e: catalog.probes[e] for e in pair.probes if not catalog.probes[e].hazard}
        cases = [ProbeCase(e, PLAINEST_MODEL if probes[e].model else "") for e in probes]
        self.tasks = self._tasks_of(cases)
        columns = [known.stacks.column(each) for each in cases]
        self._passed = union(each.passed for each in columns)
        for each in columns:
            self._passed &= each.passed | each.unsupported
        # A failure counts only where the pair itself takes the blame.
        moved = (name for name, each in catalog.packages.items() if each.follows in pair.packages)
        own, failed = {*pair.packages, *moved}, union(each.failed for each in columns)
        rules = (each for each in known.breakages_of(cases) if own.issuperset(each.packages))
        self._failures = [(each, failed & known.stacks.mask_of(each.stacks)) for each in rules]

    def grid(self) -> Grid:
        first, second = self._pair.packages
        (down, by_row), (across, by_column) = map(self._minors, self._pair.packages)
        rows = [
            Row(
                label,
                (version,),
                tuple(
                    self._cell({first: version, second: other}, by_row[label] & by_column[column])
                    for column, other in across.items()
                ),
            )
            for label, version in down.items()
        ]
        return Grid(first, second, across, rows, MEANINGS)

    def _tasks_of(self, cases: Sequence[ProbeCase]) -> tuple[str, ...]:
        """The smallest task that needs each probe."""
        tasks = {}
        for case in cases:
            (task,) = scope.question_about(self._known.catalog, case, self._blank).tasks
            listed = self._survey(PLAINEST_MODEL, (task,)).listed
            if case in (needed := {*listed.required, *listed.if_installed}):
                tasks[task] = needed
        return tuple(e for e in tasks if not any(tasks[e] < other for other in tasks.values()))

    def _minors(self, package: str) -> tuple[dict[str, str], dict[str, int]]:
        """The last patch and the stacks of each minor release, newest first."""
        stacks: dict[str, int] = defaultdict(int)
        for version, mask in self._known.stacks.versions(package).items():
            stacks[_minor(version)] |= mask & self._known.stacks.released
        since = self._known.catalog.plans.frontiers.since
        last = {
            _minor(each.version): each.version
            for each in self._known.releases.get(package, ())
            if each.date >= since and not each.yanked
        }
        return dict(reversed(last.items())), stacks

    def _cell(self, pins: Pins, stacks: int) -> Cell:
        # A trainer that came later is not the pair's fault, so its task is left out.
        alone = {task: self._survey(PLAINEST_MODEL, (task,)).striking(pins) for task in self.tasks}
        tasks = tuple(e for e in alone if not any(one.rule.is_predating for one in alone[e]))
        survey = self._survey(PLAINEST_MODEL, tasks or self.tasks)
        held = dict(zip(pins, (ROW, COLUMN), strict=True))
        if measured := self._measured(stacks):
            held = self._as_run(survey, stacks)
        state, reasons = (
            self._with_proof(measured, survey, held) if measured else self._not_run(survey, pins)
        )
        ask = question(PLAINEST_MODEL, survey.question.tasks, held, self._is_served)
        return Cell(state, (*reasons, ask))

    def _as_run(self, survey: Survey, stacks: int) -> dict[str, str]:
        """A cell that was run asks about the patches of its best run."""
        failed = union(each for _, each in self._failures)
        best = stacks & survey.passes or stacks & self._passed or stacks & failed
        versions = next(self._known.stacks.stacks(best)).stack.versions
        return {each: versions[each] for each in self._pair.packages}

    def _with_proof(self, measured: Cell, survey: Survey, pins: Pins) -> Cell:
        """The task takes more than the pair's probes, and other packages may mend a failure."""
        passes = survey.passes
        for each in pins.items():
            passes &= self._known.stacks.having(*each)
        proof = [] if passes else survey.proof(pins) or survey.judged_alone(pins)
        if measured.state == "failed":
            return measured if proof else measured._replace(state="mixed")
        if not proof:
            return measured
        return Cell("inferred", (*self._explainer.proven(proof).reasons, *measured.reasons))

    def _measured(self, stacks: int) -> Cell | None:
        explainer, matrix, reasons = self._explainer, self._known.stacks, list[Reason]()
        for rule, failed in self._failures:
            if failed & stacks:
                reasons.append(explainer.fault(Fault(rule, "observed")))
                reasons.append(explainer.stack("Failed on", matrix.ids_of(failed & stacks)[0]))
        state: State = "failed" if reasons else "passed"
        if passed := self._passed & stacks:
            state = "mixed" if reasons else state
            reasons.append(explainer.stack("Passed on", matrix.ids_of(passed)[0]))
        return Cell(state, tuple(dict.fromkeys(reasons))) if reasons else None

    def _not_run(self, survey: Survey, pins: Pins) -> Cell:
        missed = declared.conflicts(self._known, replace(self._blank, versions=dict(pins)))
        faults = [Fault(each, "declared") for each in missed if {*each.packages} == {*pins}]
        # Where a stack is proposed, its verdict brings the source's rules to light anyway.
        if not (faults or survey.striking(pins) or survey.is_surrounded(pins)):
            faults = survey.judged_alone(pins)
        if faults:
            return self._explainer.proven(faults)
        return self._explainer.prospect(survey, pins, _MISSING)


def _minor(version: str) -> str:
    return ".".join(map(str, series(version)))
