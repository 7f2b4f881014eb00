"""`resolve`'s answer for every model and task."""

from collections.abc import Sequence

from hf_compat.answers import Question, Resolution, TableRow
from hf_compat.catalog.checklist import applies
from hf_compat.commands.resolve.best import best_answer
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.judge import Judge

# Not this machine's, so that what is published is the same wherever it is built.
PLATFORM = "linux-x86_64"


def answers(known: Evidence, tasks: Sequence[str] = ()) -> list[Resolution]:
    catalog, python = known.catalog, known.catalog.plans.python
    return [
        best_answer(Judge(known, Question(model, (task,), None, None, {}, python, False, PLATFORM)))
        for model in catalog.families
        for task in tasks or catalog.task_ids
        if catalog.tasks[task].kinds and applies(catalog, model, task)
    ]


def row(answer: Resolution) -> TableRow:
    return TableRow(
        answer.model, answer.tasks[0], answer.verdict, answer.python, answer.stack, answer.pins
    )


def badge(answer: Resolution) -> dict[str, object]:
    """In shields.io's endpoint format."""
    version = answer.pins.get("transformers") if answer.verdict == "verified" else None
    return {
        "schemaVersion": 1,
        "label": f"{answer.model} {' + '.join(answer.tasks)}",
        "message": f"verified on transformers {version}" if version else answer.verdict,
        "color": {"verified": "brightgreen", "broken": "red", "untested": "lightgrey"}[
            answer.verdict
        ],
    }
