"""The parts that text answers are made of."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence

from hf_compat.answers import Caution, Finding

FINDINGS_SHOWN = 3
IN_CODE_SHOWN = 20  # each is a line that the user has to see to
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


def findings(found: Sequence[Finding], verbose: bool = False) -> list[str]:
    """The cause in plain words comes first, where there are any."""
    in_code = [each for each in found if each.location][:IN_CODE_SHOWN]
    others = [each for each in found if not each.location][:FINDINGS_SHOWN]
    lines, shown = [], found if verbose else [*others, *in_code]
    for each in shown:
        error = each.error if each.basis == "declared" or verbose else short(each.error)
        first, *rest = filter(None, (each.summary, error))
        lines += [
            f"{each.location}: {first}" if each.location else first,
            *(f"  {e}" for e in rest),
        ]
        lines.append(f"  {each.basis}: {each.where} [{each.id}]")
        if each.suspects:
            lines.append(f"  not yet ruled out: {', '.join(each.suspects)}")
        lines += [f"  {citation}" for citation in each.citations if verbose]
    return [*lines, *more(len(found) - len(shown))]


def more(hidden: int) -> list[str]:
    return [f"... and {hidden} more, with -v."] * bool(hidden)


def warnings(found: Sequence[Caution], verbose: bool = False) -> list[str]:
    found = [each for each in found if each.concerns_code is not False]
    in_code = [f"{each.text} [{each.id}]" for each in found if each.location]
    shown = in_code if verbose else in_code[:IN_CODE_SHOWN]
    found = [each for each in found if not each.location]
    spelt_out = [each for each in found if verbose or each.kind != "hazard" or each.concerns_code]
    lines = [*shown, *more(len(in_code) - len(shown))]
    lines += [f"{e.id}: {e.text if verbose else short(e.text, 200)}" for e in spelt_out]
    if hazards := [each.id for each in found if each not in spelt_out]:
        lines.append(f"Some scripts and files fail here (compat explain ID): {', '.join(hazards)}.")
    return lines
