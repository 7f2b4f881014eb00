"""Joins what the runs know of an error with what the index says of its symbol."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hf_compat.answers import Fix, Match
from hf_compat.questions.diagnose.from_index import Reading
from hf_compat.rules.rule import Rule


def joined(
    seen: Sequence[Match], readings: Sequence[Reading], fix_for: Callable[[Rule], Fix | None]
) -> list[Match]:
    """A run's account stands, unless the frames show that another caller is at fault."""
    matches = list(seen)
    for reading in readings:
        read = reading.match
        rivals = [e for e in matches if _is_same_error(e, read) and read.packages[0] in e.packages]
        if agreed := [each for each in rivals if _has_the_same_caller(each, reading)]:
            matches[matches.index(agreed[0])] = _with_edit(agreed[0], reading)
            continue
        if reading.rule and (pins := fix_for(reading.rule)):
            read = replace(
                read, pins=pins, fix=f"Move {changes_in_words(pins)}. {reading.edit}".strip()
            )
        matches = [each for each in matches if each not in rivals]
        later = (n for n, each in enumerate(matches) if _comes_after(each, read))
        matches.insert(next(later, len(matches)), read)
    return matches


def changes_in_words(pins: Fix) -> str:
    return ", ".join(f"{name} from {e.old} to {e.new}" for name, e in pins.changes.items())


def _is_same_error(one: Match, other: Match) -> bool:
    return one.line == other.line or one.error.endswith(other.error.split(": ", 1)[-1])


def _has_the_same_caller(seen: Match, reading: Reading) -> bool:
    if seen.basis == "source" or reading.caller is None:
        return True
    if reading.caller:
        return reading.caller in seen.packages or seen.kind == "hazard"
    return seen.kind == "hazard"


def _with_edit(seen: Match, reading: Reading) -> Match:
    read = reading.match
    if not read.location or seen.basis == "source":
        return seen
    fix = f"{seen.fix} The call is in {read.location.file}, line {read.location.line}."
    return replace(seen, fix=fix, location=read.location, replacement=read.replacement)


def _comes_after(match: Match, read: Match) -> bool:
    """A message about binaries is often a warning, printed before the error that ends the job."""
    if match.basis == "source":
        return False
    return match.kind == "message" or (match.line >= read.line and match.kind != "pitfall")
