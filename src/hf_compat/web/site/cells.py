"""A grid's cells, each with the reasons for its state."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote

from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.notes import outlook_reason, warnings
from hf_compat.versions import in_words
from hf_compat.web.site.errors import Errors
from hf_compat.web.site.survey import Pins, Survey
from hf_compat.web.site.wording import BASES, for_the_page, sentence, warning_text

State = Literal[
    "passed",
    "warned",
    "stand-in",
    "mixed",
    "failed",
    "likely",
    "doubtful",
    "inferred",
    "declared",
    "untested",
]
# What was not run stands in brackets, so that the difference does not hang on colour.
MARKS: dict[State, str] = {
    "passed": "✓",
    "warned": "✓*",
    "stand-in": "≈",
    "mixed": "±",
    "failed": "✕",
    "likely": "(✓)",
    "doubtful": "(!)",
    "inferred": "(✕)",
    "declared": "\N{EN DASH}",
    "untested": "?",
}
ROW, COLUMN = "{row}", "{column}"  # in a question, the page fills these in


class Reason(NamedTuple):
    label: str
    text: str
    link: str = ""  # from the site's root
    error: str = ""


class Cell(NamedTuple):
    state: State
    reasons: tuple[Reason, ...]


class Row(NamedTuple):
    label: str
    values: tuple[str, ...]  # the releases that it stands for, newest first
    cells: tuple[Cell, ...]


class Grid(NamedTuple):
    down: str
    across: str
    columns: dict[str, str]  # each label's value
    rows: list[Row]  # newest release first
    meanings: dict[State, str]

    @property
    def legend(self) -> list[tuple[State, str]]:
        used = {cell.state for row in self.rows for cell in row.cells}
        return [each for each in self.meanings.items() if each[0] in used]

    def numbered_reasons(self) -> dict[Reason, int]:
        """Cells share most of them, so a page holds each once."""
        reasons = (each for row in self.rows for cell in row.cells for each in cell.reasons)
        return {each: number for number, each in enumerate(dict.fromkeys(reasons))}


class Explainer:
    """Puts what the judge said into a cell's words."""

    def __init__(self, known: Evidence, errors: Errors) -> None:
        self._known, self._errors = known, errors

    def stack(self, label: str, stack_id: str) -> Reason:
        measured = self._known.stacks[stack_id]
        versions = in_words(self._known.tracked(measured, "axis"))
        return Reason(label, f"{versions}, Python {measured.stack.python}", stack_page(stack_id))

    def error(self, label: str, text: str, rule_id: str, error: str) -> Reason:
        link = self._errors.link(rule_id, error)
        return Reason(label, sentence(text), link, "" if error in text else error)

    def fault(self, fault: Fault, label: str = "Cause") -> Reason:
        rule = fault.rule
        if fault.basis == "declared":
            return Reason(label, sentence(rule.summary))
        text = f"{sentence(rule.summary)} It strikes {rule.culprit_extent}"
        return self.error(label, text, rule.id, rule.error)

    def warnings(self, judge: Judge, judgement: Judgement) -> list[Reason]:
        labels = {"hazard": "Hazard", "fault": "Warning", "yanked": "Note"}
        told = (each for each in warnings(judge, judgement) if each.kind in labels)
        return [self.error(labels[e.kind], warning_text(e), e.id, e.error) for e in told]

    def proven(self, proof: Sequence[Fault]) -> Cell:
        """For versions that were not run."""
        bases = dict.fromkeys("inferred" if e.basis == "observed" else e.basis for e in proof)
        basis = Reason("Basis", sentence(", and ".join(BASES[each] for each in bases)))
        state: State = "declared" if [*bases] == ["declared"] else "inferred"
        return Cell(state, (*map(self.fault, proof), basis))

    def prospect(self, survey: Survey, pins: Pins, missing: Reason) -> Cell:
        """For versions that were not run: a proof against them, or else their outlook."""
        if striking := survey.striking(pins):
            return self.proven(striking)
        is_surrounded = survey.is_surrounded(pins)
        judgement = survey.proposed(pins) if is_surrounded else None
        if judgement is None and (proof := survey.proof(pins)):
            return self.proven(proof)
        if judgement and not judgement.doubts:
            return Cell("likely", (missing, *self._likely(survey, judgement)))
        seen = (each for each in survey.reaching(pins) if pins.keys() >= {*each.rule.packages})
        if near := [self.fault(each, "May strike") for each in seen if judgement is None]:
            return Cell("doubtful", (missing, *near))
        if judgement:
            return self._doubted(judgement, pins, missing)
        why = "No releases were found beside it that clear every rule"
        why = why if is_surrounded else "Releases on both sides of it have not passed"
        return Cell("untested", (missing, Reason("Doubt", sentence(why))))

    def _likely(self, survey: Survey, judgement: Judgement) -> Iterable[Reason]:
        versions, packages = judgement.setup.versions, self._known.catalog.packages
        main = {e: versions[e] for e in packages if e in versions and packages[e].role == "axis"}
        yield Reason("Outlook", outlook_reason(judgement))
        yield Reason("With", in_words(main))
        yield from self.warnings(survey.judge, judgement)

    def _doubted(self, judgement: Judgement, pins: Pins, missing: Reason) -> Cell:
        reasons, is_near = [missing], False
        for text, rule in judgement.doubts:
            is_near |= bool(rule and pins.keys() >= {*rule.packages})
            link = self._errors.link(rule.id, rule.error) if rule else ""
            reasons.append(Reason("Doubt", for_the_page(text), link))
        return Cell("doubtful" if is_near else "untested", tuple(reasons))


def stack_page(stack_id: str) -> str:
    return f"stacks/{stack_id}.html"


def question(model: str, tasks: Sequence[str], pins: Pins, is_served: bool) -> Reason:
    """How to get a cell's whole answer: on the first page if a service is behind it."""
    held = [f"{name}=={version}" for name, version in pins.items()]
    if is_served and len(tasks) == 1:
        kept = quote(" ".join(held), safe="{}")
        link = f"index.html#model={quote(model)}&task={tasks[0]}&with={kept}"
        return Reason("Ask", "Get the whole answer, with pins", link)
    flags = [f"--model {model}", f"--task {','.join(tasks)}", *(f"--with {e}" for e in held)]
    return Reason("Ask", "", error=f"compat resolve {' '.join(flags)}")
