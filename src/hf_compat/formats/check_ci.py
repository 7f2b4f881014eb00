"""`check`'s answer for pull requests: Markdown, GitHub's annotations, and SARIF."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from hf_compat.answers import Checked
from hf_compat.environment import Place
from hf_compat.formats import check_text, text
from hf_compat.formats.layout import printable
from hf_compat.formats.markup import code, part, plain
from hf_compat.versions import in_words

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


class _Remark(NamedTuple):
    level: Literal["error", "warning", "note"]
    id: str
    title: str
    message: str
    place: Place | None


def _remarks(answer: Checked) -> Iterator[_Remark]:
    """Each finding points at a package that the change moved, or else at its likeliest culprit."""
    anywhere = next(iter(answer.places.values()), None)
    moved = answer.baseline.changes if answer.baseline else {}
    fix = f" Fix: {check_text.fix_in_words(answer.fix)}." if answer.fix else ""
    for each in answer.findings:
        fails_gate = answer.exit_code == 1 and not (
            answer.baseline and each in answer.baseline.already_broken
        )
        listed = sorted(
            (e for e in each.packages if e in answer.places), key=lambda e: e not in moved
        )
        yield _Remark(
            "error" if fails_gate else "warning",
            each.id,
            each.summary or each.error,
            f"{each.error} ({each.basis}: {each.where}).{fix}",
            answer.places[listed[0]] if listed else anywhere,
        )
    if answer.verdict == "untested":
        message = " ".join((f"{text.heading(answer)}.", *answer.notes))
        yield _Remark("warning", "untested", "These versions are untested", message, anywhere)
    for caution in answer.warnings:
        if caution.kind != "hazard":
            yield _Remark("note", caution.id, caution.id, caution.text, anywhere)


def _in_repository(place: Place) -> str:
    path = Path(place.file).absolute()
    top = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return (Path(os.path.relpath(path, top)) if path.is_relative_to(top) else path).as_posix()


def annotations(answer: Checked) -> str:
    def escaped(value: str, also: str = "") -> str:
        return re.sub(f"[%\r\n{also}]", lambda found: quote(found[0]), printable(value))

    lines = []
    for each in _remarks(answer):
        properties = {"title": f"compat: {each.id}"}
        if each.place:
            properties |= {"file": _in_repository(each.place), "line": str(each.place.line)}
        listed = ",".join(f"{name}={escaped(value, ':,')}" for name, value in properties.items())
        lines.append(f"::{each.level.replace('note', 'notice')} {listed}::{escaped(each.message)}")
    return "\n".join([*lines, text.heading(answer)]) + "\n"


def sarif(answer: Checked) -> str:
    remarks = list(_remarks(answer))
    results: list[dict[str, Any]] = []
    for each in remarks:
        # A brace starts a placeholder there, and a bracket a link.
        message = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(each.message))
        message = message.replace("{", "{{").replace("}", "}}")
        results.append({"ruleId": each.id, "level": each.level, "message": {"text": message}})
        if each.place:
            where = {
                "artifactLocation": {"uri": quote(os.fsencode(_in_repository(each.place)))},
                "region": {"startLine": each.place.line},
            }
            results[-1]["locations"] = [{"physicalLocation": where}]
    titles = {each.id: printable(each.title) for each in remarks}
    rules = [{"id": name, "shortDescription": {"text": title}} for name, title in titles.items()]
    run = {"tool": {"driver": {"name": "compat", "rules": rules}}, "results": results}
    return (
        json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
    )


def markdown(answer: Checked) -> str:
    blocks = [
        f"### compat: {plain(text.heading(answer))}",
        f"{code(answer.source)}: {plain(in_words(answer.versions))}",
    ]
    blocks += [plain(check_text.comparison(answer.baseline))] if answer.baseline else []
    for title, found in check_text.grouped(answer).items():
        blocks += part(
            title,
            [
                f"{code(e.error)}  \n  {plain(f'{e.summary}. ' * bool(e.summary))} "
                f"{e.basis}: {plain(e.where)} ({code(e.id)})"
                for e in found
            ],
        )
    if fix := answer.fix:
        lines = [plain(check_text.fix_in_words(fix)), *map(code, filter(None, [fix.install]))]
        blocks += part("Fix", lines)
    blocks += part("Set", list(map(code, text.exports(answer))))
    blocks += part("Notes", list(map(plain, text.notes(answer))))
    blocks += part("Advice", [f"{code(e.id)}: {plain(e.text)}" for e in answer.advice])
    blocks += part("Warnings", [f"{code(e.id)}: {plain(e.text)}" for e in answer.warnings])
    blocks += part("Evidence", list(map(plain, check_text.evidence(answer))))
    blocks += part("Not covered", list(map(plain, answer.not_covered)))
    return "\n\n".join(blocks) + "\n"
