"""Answers as files for other programs."""

import json
from collections.abc import Iterable

from hf_compat.answers import Resolution, as_document
from hf_compat.formats import text


def as_json(document: object) -> str:
    """A file's name that is not UTF-8 holds surrogates, which become JSON's escapes."""
    content = json.dumps(as_document(document), indent=2, ensure_ascii=False)
    return content.encode(errors="backslashreplace").decode() + "\n"


def requirements(answer: Resolution) -> str:
    footer = []
    if answer.left_to_torch:
        footer = ["Left to torch, whose builds each bring their own:", *answer.left_to_torch]
    return _pip_file(answer, answer.lock, footer) if answer.lock else constraints(answer)


def constraints(answer: Resolution) -> str:
    return _pip_file(answer, (f"{name}=={version}" for name, version in answer.pins.items()), [])


def _pip_file(answer: Resolution, pins: Iterable[str], footer: list[str]) -> str:
    origin = f"stack {answer.stack}" if answer.stack else f"outlook {answer.outlook}"
    header = [f"compat: {text.heading(answer)}; {origin}", *text.notes(answer)]
    if answer.overrides:
        header.append(
            f"{' and '.join(answer.overrides)} goes past a declared bound, which pip refuses: "
            "install with uv, giving this file to --overrides as well."
        )
    header += [*text.exports(answer), *(f"{each.id}: {each.text}" for each in answer.advice)]
    lines = [
        *(f"# {' '.join(line.split())}" for line in header),
        *pins,
        *(f"# {line}" for line in footer),
    ]
    return "\n".join(lines) + "\n"
