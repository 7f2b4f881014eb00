"""A model's tasks on each release of the leading package, as `resolve --with` answers them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from hf_compat.store.matrix import union
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import assess
from hf_compat.verdict.faults import checks_in_words
from hf_compat.versions import in_range, series
from hf_compat.web.site.cells import ROW, Cell, Explainer, Grid, Reason, Row, State, question
from hf_compat.web.site.survey import Survey
from hf_compat.web.site.wording import sentence

MEANINGS: dict[State, str] = {
    "passed": "verified",
    "warned": "verified, with a warning",
    "stand-in": "untested: only a stand-in passed",
    "mixed": "untested: the stacks that ran failed, and others may work",
    "failed": "broken: it was run and failed",
    "likely": "untested, and likely to work",
    "doubtful": "untested: a known failure may reach it",
    "inferred": "broken: a rule covers it",
    "declared": "ruled out by declared bounds",
    "untested": "untested",
}


def model_grid(surveys: dict[str, Survey], explainer: Explainer, is_served: bool) -> Grid:
    """`surveys` are those of one model, by task."""
    first = next(iter(surveys.values()))
    leader = first.known.catalog.dependencies.leader
    columns = [_Column(each, explainer, is_served) for each in surveys.values()]
    releases = _releases([*surveys.values()])
    for each in surveys.values():  # so that it meets the rule for releases that predate the model
        each.judged_alone({leader: releases[-1]})
    rows = {version: tuple(each.cell(version) for each in columns) for version in releases}
    return Grid(leader, "task", {each: each for each in surveys}, list(_folded(rows)), MEANINGS)


def _releases(surveys: Sequence[Survey]) -> list[str]:
    """The last patch of each minor release, and any other that the model ran on. Newest first."""
    known = surveys[0].known
    leader, since = known.catalog.dependencies.leader, known.catalog.plans.release_day.since
    cases = {case for each in surveys for case in each.listed.required if case.model}
    ran = union(each.passed | each.unmet for each in map(known.stacks.column, cases))
    releases = [each for each in known.releases[leader] if each.date >= since]
    last = {series(each.version): each.version for each in releases if not each.yanked}
    versions = (each.version for each in reversed(releases))
    return [e for e in versions if last.get(series(e)) == e or ran & known.stacks.having(leader, e)]


def _folded(rows: dict[str, tuple[Cell, ...]]) -> Iterator[Row]:
    """Neighbours that say the same share a row."""
    for cells, alike in groupby(rows, rows.__getitem__):
        newest, *older = alike
        yield Row(f"{older[-1]} to {newest}" if older else newest, (newest, *older), cells)


class _Column:
    def __init__(self, survey: Survey, explainer: Explainer, is_served: bool) -> None:
        self._survey, self._explainer, self._known = survey, explainer, survey.known
        catalog, asked = survey.known.catalog, survey.question
        self._leader, self._failed = catalog.dependencies.leader, survey.failed()
        self._ask = question(asked.model, asked.tasks, {self._leader: ROW}, is_served)
        self._cap = str(stand_ins.caps(catalog, asked.model).get(self._leader, ""))

    def cell(self, version: str) -> Cell:
        state, reasons = self._cell(version)
        return Cell(state, (*reasons, self._ask))

    def _cell(self, version: str) -> Cell:
        survey, explainer, pins = self._survey, self._explainer, {self._leader: version}
        catalog, model = self._known.catalog, survey.question.model
        if not in_range(version, self._cap):
            capped = stand_ins.cap_findings(catalog, model)
            return Cell("declared", tuple(Reason("Cause", each.error) for each in capped))
        notes = tuple(Reason("Note", each) for each in stand_ins.notes(catalog, model))
        if (judgement := survey.passed(pins)) and judgement.chosen:
            told = explainer.warnings(survey.judge, judgement)
            state: State = "warned" if any(e.label == "Warning" for e in told) else "passed"
            reasons = (*notes, explainer.stack("Passed on", judgement.chosen.measured.id), *told)
            return Cell(state if judgement.verdict == "verified" else "stand-in", reasons)
        here = self._known.stacks.having(self._leader, version)
        if failure := self._failure(version, here):
            return failure._replace(reasons=(*notes, *failure.reasons))
        if notes:  # what a stand-in does elsewhere says nothing of this model
            return Cell("untested", (*notes, self._missing(here)))
        return explainer.prospect(survey, pins, self._missing(here))

    def _failure(self, version: str, here: int) -> Cell | None:
        """Only the model's own runs count, or a run that shows the very rule that strikes."""
        survey, explainer, matrix = self._survey, self._explainer, self._known.stacks
        if not (failed := here & self._failed):
            return None
        proof = survey.proof({self._leader: version})
        for fault in proof:
            if shown := failed & matrix.mask_of(fault.rule.stacks):
                on = explainer.stack("Failed on", matrix.ids_of(shown)[0])
                return Cell("failed", (*map(explainer.fault, proof), on))
        own = union(matrix.column(case).failed for case in survey.listed.required if case.model)
        if proof or not own & failed:
            return None
        measured = matrix[matrix.ids_of(own & failed)[0]]
        failures = assess(self._known.catalog, survey.listed, measured).failures
        seen = next(each for each in failures if each.outcome == "fail")
        error = explainer.error("Error", f"{seen.probe} failed", "", seen.error)
        missing = Reason("Missing", "A pass of this release beside other versions of the rest.")
        return Cell("mixed", (error, explainer.stack("Failed on", measured.id), missing))

    def _missing(self, here: int) -> Reason:
        matrix = self._known.stacks
        cases = [e for e in self._survey.listed.required if not matrix.column(e).passed & here]
        if not cases:
            return Reason("Missing", "Each probe has passed, but on no one stack that is offered.")
        return Reason("Missing", sentence(f"A pass on this release of {checks_in_words(cases)}"))
