"""The parts that answers are made of, for a terminal and for Markdown."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeVar

from hf_compat.answers import Caution, Finding, Location

FINDINGS_SHOWN = 3
IN_CODE_SHOWN = 20  # each is something that the user has to see to
PLACES_SHOWN = 4
Placed = TypeVar("Placed", Finding, Caution)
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


def by_cause(found: Iterable[Placed]) -> list[tuple[Placed, list[Location]]]:
    """One entry for a cause in the user's code, with all of its places."""
    groups: dict[object, tuple[Placed, list[Location]]] = {}
    for each in found:
        _, places = groups.setdefault(each.id if each.location else id(each), (each, []))
        places += [each.location] if each.location else []
    return list(groups.values())


def also_at(places: Sequence[Location], verbose: bool = False) -> str:
    shown = places[1:] if verbose else places[1:PLACES_SHOWN]
    rest = f" and {hidden} more" if (hidden := len(places) - 1 - len(shown)) > 0 else ""
    return f"also at {', '.join(map(str, shown))}{rest}" if shown else ""


def findings(found: Sequence[Finding], verbose: bool = False) -> list[str]:
    """The cause in plain words comes first, where there are any."""
    causes = by_cause(found)
    in_code = [(each, places) for each, places in causes if places][:IN_CODE_SHOWN]
    others = [(each, places) for each, places in causes if not places][:FINDINGS_SHOWN]
    lines, shown = [], causes if verbose else [*others, *in_code]
    for each, places in shown:
        error = each.error if each.basis == "declared" or verbose else short(each.error)
        first, *rest = filter(None, (each.summary, error, also_at(places, verbose)))
        lines += [f"{places[0]}: {first}" if places else first, *(f"  {e}" for e in rest)]
        lines.append(f"  {each.basis}: {each.where} [{each.id}]")
        if each.suspects:
            lines.append(f"  not yet ruled out: {', '.join(each.suspects)}")
        lines += [f"  {citation}" for citation in each.citations if verbose]
    return [*lines, *more(len(causes) - len(shown))]


def more(hidden: int) -> list[str]:
    return [f"... and {hidden} more, with -v."] if hidden else []


def warnings(found: Sequence[Caution], verbose: bool = False) -> list[str]:
    found = [each for each in found if each.concerns_code is not False]
    in_code = [
        f"{'; '.join(filter(None, (each.text, also_at(places, verbose))))} [{each.id}]"
        for each, places in by_cause(found)
        if places
    ]
    shown = in_code if verbose else in_code[:IN_CODE_SHOWN]
    found = [each for each in found if not each.location]
    spelt_out = [each for each in found if verbose or each.kind != "hazard" or each.concerns_code]
    lines = [*shown, *more(len(in_code) - len(shown))]
    lines += [f"{e.id}: {e.text if verbose else short(e.text, 200)}" for e in spelt_out]
    if hazards := [each.id for each in found if each not in spelt_out]:
        lines.append(f"Some scripts and files fail here (compat explain ID): {', '.join(hazards)}.")
    return lines


def code(value: str) -> str:
    """A code span, in which nothing becomes a link, a mention or HTML."""
    flat = " ".join(printable(value).split())
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if "`" in flat else f"`{flat}`"


def fenced(lines: list[str], language: str) -> str:
    body = printable("\n".join(lines))
    fence = "`" * max(3, max(map(len, re.findall("`+", body)), default=0) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def plain(value: str) -> str:
    flat = " ".join(printable(value).split())
    escaped = re.sub(r"[\\`*_\[\]<>&|~#!$]|(?<=www)\.|:(?=//)", r"\\\g<0>", flat)
    return escaped.replace("@", "@\u200b")


def part(title: str, items: list[str]) -> list[str]:
    return [f"**{title}**", "\n".join(f"- {each}" for each in items)] if items else []
