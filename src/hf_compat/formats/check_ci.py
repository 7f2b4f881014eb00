"""`check`'s answer for pull requests: Markdown, GitHub's annotations, and SARIF."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from hf_compat.answers import Checked, Finding, Location
from hf_compat.environment import Place
from hf_compat.errors import UsageError
from hf_compat.formats import check_text, text
from hf_compat.formats.layout import also_at, by_cause, code, fenced, part, plain, printable
from hf_compat.inputs.text import read_text
from hf_compat.scripts.reader.notebooks import lines_in_json
from hf_compat.versions import in_words

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_SARIF_ESCAPES = {"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": "\\\\"}
_LONGEST_DESCRIPTION = 1000  # code scanning's limit
_MOST_ANNOTATIONS = 10  # of each level, in one step
_MORE = "`compat check -v` gives the details, and `--ignore` with this rule's id sets it aside."
_RUN = "No stored run settles these versions. `compat check --run` installs and probes them."


class _Remark(NamedTuple):
    level: Literal["error", "warning", "note"]
    id: str
    title: str
    message: str
    place: Place
    help: str


def _remarks(answer: Checked) -> Iterator[_Remark]:
    """A finding points at the user's code, a package that the change moved, or its culprit."""
    anywhere = next(iter(answer.places.values()), Place(answer.source))
    moved = answer.baseline.changes if answer.baseline else {}
    fix = f" Fix: {check_text.fix_in_words(answer.fix)}." if answer.fix else ""
    place_of, edits = _places_in_code(), answer.fix.edits if answer.fix else ()
    new_lines = {Location(e.file, e.line, e.cell): e.new.strip() for e in edits}

    def edited(finding: Finding) -> str:
        new = finding.location and new_lines.get(finding.location)
        return f" Or write: {new}" if new else ""

    for each in answer.findings:
        fails_gate = answer.exit_code == 1 and not (
            answer.baseline and each in answer.baseline.already_broken
        )
        listed = sorted(
            (e for e in each.packages if e in answer.places), key=lambda e: e not in moved
        )
        words = f"{each.location}: {each.summary}. " if each.location else ""
        yield _Remark(
            "error" if fails_gate else "warning",
            each.id,
            each.summary or each.error,
            f"{words}{each.error} ({each.basis}: {each.where}).{fix}{edited(each)}",
            place_of(each.location) or (answer.places[listed[0]] if listed else anywhere),
            f"{each.error}\nBasis: {each.basis}. {_MORE}{fix}",
        )
    if answer.verdict == "untested":
        message = " ".join((f"{text.heading(answer)}.", *answer.notes))
        yield _Remark("warning", "untested", "These versions are untested", message, anywhere, _RUN)
    for caution in answer.warnings:
        if caution.location:
            in_code = place_of(caution.location) or anywhere
            yield _Remark("warning", caution.id, caution.id, caution.text, in_code, _MORE)
        elif caution.kind != "hazard":
            yield _Remark("note", caution.id, caution.id, caution.text, anywhere, _MORE)


def _places_in_code() -> Callable[[Location | None], Place | None]:
    """A notebook's is a line of its JSON. Code from the Hub has none, being in no file here."""
    in_json = cache(lambda file: lines_in_json("\n".join(_lines(file))))

    def place_of(found: Location | None) -> Place | None:
        if not (found and os.path.isfile(found.file)):
            return None
        line = in_json(found.file).get((found.cell, found.line), 1) if found.cell else found.line
        return Place(found.file, line)

    return place_of


def _in_repository(place: Place) -> str:
    path = Path(place.file).absolute()
    top = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return (Path(os.path.relpath(path, top)) if path.is_relative_to(top) else path).as_posix()


def annotations(answer: Checked) -> str:
    def escaped(value: str, also: str = "") -> str:
        return re.sub(f"[%\r\n{also}]", lambda found: quote(found[0]), printable(value))

    # Each cause comes once before any comes again, and the last that GitHub keeps counts the rest.
    turns, lines = defaultdict[str, Iterator[int]](count), []
    ranked = [(next(turns[each.id]), each) for each in _remarks(answer)]
    kept: list[_Remark] = []
    for level in ("error", "warning", "note"):
        own = [each for _, each in sorted(ranked, key=lambda e: e[0]) if each.level == level]
        if rest := own[_MOST_ANNOTATIONS - 1 :] if own[_MOST_ANNOTATIONS:] else []:
            words = f"{len(rest)} more are in the job's summary."
            own[_MOST_ANNOTATIONS - 1 :] = [rest[0]._replace(id="more", message=words)]
        kept += own
    for each in kept:
        file, line = _in_repository(each.place), str(each.place.line)
        properties = {"title": f"compat: {each.id}", "file": file, "line": line}
        listed = ",".join(f"{name}={escaped(value, ':,')}" for name, value in properties.items())
        lines.append(f"::{each.level.replace('note', 'notice')} {listed}::{escaped(each.message)}")
    return "\n".join([*lines, text.heading(answer)]) + "\n"


def sarif(answer: Checked) -> str:
    remarks, lines_of = list(_remarks(answer)), cache(_lines)
    results = [
        {
            "ruleId": each.id,
            "level": each.level,
            "message": _message(each.message),
            "locations": [{"physicalLocation": _physical(each.place, lines_of(each.place.file))}],
        }
        for each in remarks
    ]
    rules = [
        {
            "id": each.id,
            "shortDescription": _message(each.title, _LONGEST_DESCRIPTION),
            "fullDescription": _message(each.message, _LONGEST_DESCRIPTION),
            "help": _message(each.help),
        }
        for each in {each.id: each for each in remarks}.values()
    ]
    run = {"tool": {"driver": {"name": "compat", "rules": rules}}, "results": results}
    return (
        json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
    )


def _message(words: str, longest: int | None = None) -> dict[str, str]:
    """A brace starts a placeholder there, and a bracket a link."""
    pieces = [_SARIF_ESCAPES.get(each, each) for each in printable(words)]
    ends = zip(pieces, accumulate(map(len, pieces)), strict=True)
    return {"text": "".join(piece for piece, end in ends if longest is None or end <= longest)}


def _physical(place: Place, lines: list[str]) -> dict[str, Any]:
    """The whole line but its indent. Columns count UTF-16 units, and the end is exclusive."""
    line = "".join(lines[place.line - 1 : place.line]).rstrip()
    start, length = len(line) - len(line.lstrip()) + 1, len(line.encode("utf-16-le")) // 2
    return {
        "artifactLocation": {"uri": quote(os.fsencode(_in_repository(place)))},
        "region": {
            "startLine": place.line,
            "startColumn": start,
            "endLine": place.line,
            "endColumn": max(length, start) + 1,
        },
    }


def _lines(file: str) -> list[str]:
    """None where the input was a pipe, or cannot be read again."""
    try:
        return read_text(file).split("\n") if os.path.isfile(file) else []
    except UsageError:
        return []


def markdown(answer: Checked) -> str:
    blocks = [
        f"### compat: {plain(text.heading(answer))}",
        f"{code(answer.source)}: {plain(in_words(answer.versions))}",
    ]
    blocks += [f"{label}: {plain(each)}" for label, each in text.versions_and_code(answer).items()]
    blocks += [plain(check_text.comparison(answer.baseline))] if answer.baseline else []
    for title, found in check_text.grouped(answer).items():
        blocks += part(
            title,
            [
                f"{f'{code(str(e.location))}: ' * bool(e.location)}"
                f"{code(e.error)}  \n  {plain(f'{e.summary}. ' * bool(e.summary))} "
                f"{e.basis}: {plain(e.where)} ({code(e.id)}) {plain(also_at(places))}".rstrip()
                for e, places in by_cause(found)
            ],
        )
    if fix := answer.fix:
        lines = [plain(check_text.fix_in_words(fix)), *map(code, filter(None, [fix.install]))]
        blocks += part("Fix", lines)
        if fix.edits:
            blocks += ["**Or edit**" if fix.changes else "**Edit**"]
            blocks += [fenced(check_text.diff(fix.edits), "diff"), *check_text.left_by_edits(fix)]
    blocks += part("Set", list(map(code, text.exports(answer))))
    blocks += part("Notes", list(map(plain, text.notes(answer))))
    blocks += part("Advice", [f"{code(e.id)}: {plain(e.text)}" for e in answer.advice])
    warnings = (each for each in answer.warnings if each.concerns_code is not False)
    blocks += part("Warnings", [f"{code(e.id)}: {plain(e.text)}" for e in warnings])
    blocks += part("Evidence", list(map(plain, check_text.evidence(answer))))
    blocks += part("Not covered", list(map(plain, answer.not_covered)))
    return "\n\n".join(blocks) + "\n"
