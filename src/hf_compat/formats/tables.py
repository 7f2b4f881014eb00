"""The table of models and tasks, and the report of what changed in it."""

import csv
import io
from collections.abc import Sequence

from hf_compat.answers import Changes, TableRow
from hf_compat.formats import documents
from hf_compat.formats.layout import code, part, plain

_LONGEST_LIST = 50  # a pull request's text is limited to 65,536 characters


def markdown(rows: Sequence[TableRow]) -> str:
    cells = {(each.model, each.task): each.headline for each in rows}
    tasks = list(dict.fromkeys(each.task for each in rows))
    lines = [["Model", *tasks], ["---"] * (len(tasks) + 1)]
    for model in dict.fromkeys(each.model for each in rows):
        lines.append([model, *(cells.get((model, task), "") for task in tasks)])
    return "".join(f"| {' | '.join(each)} |\n" for each in lines)


def as_csv(rows: Sequence[TableRow]) -> str:
    """Every value is a declared name or a checked version, so none can be a formula."""
    fields = ["model", "task", "verdict", "python", "stack"]
    packages = list(dict.fromkeys(name for each in rows for name in each.pins))
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow([*fields, *packages])
    for each in rows:
        writer.writerow([*(getattr(each, name) for name in fields), *map(each.pins.get, packages)])
    return content.getvalue()


def as_json(rows: Sequence[TableRow]) -> str:
    return documents.as_json({"items": rows})


FORMATS = {
    "markdown": markdown,
    "csv": as_csv,
    "json": as_json,
}


def changes(found: Changes) -> str:
    lists = {
        "Broke": [f"{code(e.extent)}: {code(e.error[:200])} ({e.kind})" for e in found.broke],
        "Mended": [f"{e.package} {plain(e.version)}: {code(e.error[:200])}" for e in found.mended],
        "Answers that moved": [
            f"{e.new.model} {e.new.task}: {e.old.headline} to {e.new.headline}" for e in found.moved
        ],
    }
    blocks = [f"{found.new_stacks} new stacks were run."]
    for title, items in lists.items():
        more = [f"and {len(items) - _LONGEST_LIST} more"] if len(items) > _LONGEST_LIST else []
        blocks += part(title, items[:_LONGEST_LIST] + more or ["Nothing."])
    return "\n\n".join(blocks) + "\n"
