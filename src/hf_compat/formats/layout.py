"""The parts that text answers are made of."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence

from hf_compat.answers import Caution, Finding

FINDINGS_SHOWN = 5
_LABEL_WIDTH = 14


def section(label: str, entries: Iterable[str], wrap: bool = True) -> list[str]:
    width = max(shutil.get_terminal_size((120, 24)).columns, 60) - _LABEL_WIDTH - 1
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    lines = [
        line
        for entry in map(printable, entries)
        for line in (wrapper.wrap(entry) if wrap else entry.splitlines())
    ]
    return [
        f"{label if index == 0 else '':{_LABEL_WIDTH}} {line}" for index, line in enumerate(lines)
    ]


def short(error: str, longest: int = 150) -> str:
    return error if len(error) <= longest else error[: longest - 3] + "..."


def printable(text: str) -> str:
    """A user's text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def findings(found: Sequence[Finding]) -> list[str]:
    lines = []
    for each in found[:FINDINGS_SHOWN]:
        lines.append(each.error if each.basis == "declared" else short(each.error))
        lines += [f"  {each.summary}"] * bool(each.summary)
        lines.append(f"  {each.basis}: {each.where} [{each.id}]")
    if (hidden := len(found) - FINDINGS_SHOWN) > 0:
        lines.append(f"... and {hidden} more, in --format json.")
    return lines


def warnings(found: Sequence[Caution]) -> list[str]:
    lines = [f"{each.id}: {short(each.text, 250)}" for each in found if each.kind != "hazard"]
    if hazards := [each.id for each in found if each.kind == "hazard"]:
        lines.append(f"Some scripts and files fail here (compat explain ID): {', '.join(hazards)}.")
    return lines
