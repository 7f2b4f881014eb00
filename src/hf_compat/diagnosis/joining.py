"""Joins what the runs know of an error with what the index says of its symbol."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from hf_compat.answers import Fix, Match
from hf_compat.diagnosis.from_index import Reading
from hf_compat.diagnosis.moves import with_pins
from hf_compat.rules.rule import Rule


def joined(
    seen: Sequence[Match],
    readings: Sequence[Reading],
    alike: Mapping[str, str],
    fix_for: Callable[[Rule], Fix | None],
) -> list[Match]:
    """A run's account stands, unless the frames show that another caller is at fault.

    `alike` gives the advice of each hazard that was run only with a like symbol, whose own
    releases the index knows better.
    """
    matches = list(seen)
    for reading in readings:
        read = reading.match
        related = [each for each in matches if read.packages[0] in each.packages]
        rivals = [each for each in related if _is_same_error(each, reading)]
        agreed = next((each for each in rivals if _has_the_same_caller(each, reading)), None)
        beaten = [e for e in rivals if not agreed or e.kind == "message"]
        matches = [each for each in matches if each not in beaten]
        if agreed and agreed.id not in alike:
            matches[matches.index(agreed)] = _with_location(agreed, reading)
            continue
        advice = alike[agreed.id] if agreed else reading.edit
        read = with_pins(read, fix_for(reading.rule) if reading.rule else None, after=advice)
        if agreed:
            fix = read.fix if read.pins else f"{read.fix.removesuffix(reading.edit)} {advice}"
            merged = replace(read, id=agreed.id, kind=agreed.kind, fix=" ".join(fix.split()))
            matches[matches.index(agreed)] = merged
        else:
            later = (n for n, each in enumerate(matches) if _comes_after(each, read))
            matches.insert(next(later, len(matches)), read)
    return matches


def _is_same_error(seen: Match, reading: Reading) -> bool:
    """An error that wraps another repeats its words, or at least the name."""
    read = reading.match
    if seen.line == read.line or seen.error.endswith(read.error.split(": ", 1)[-1]):
        return seen.basis != "source" or seen.summary == read.summary
    return reading.error.fault == "model-type" and reading.error.name in seen.error


def _has_the_same_caller(seen: Match, reading: Reading) -> bool:
    if seen.kind == "message":
        return False
    if seen.basis == "source" or reading.caller is None or seen.kind == "hazard":
        return True
    return reading.caller in seen.packages


def _with_location(seen: Match, reading: Reading) -> Match:
    read = reading.match
    if seen.basis == "source" or seen.location:
        return seen
    if seen.kind == "hazard" and not seen.upstream:
        seen = replace(seen, summary=read.summary)
    if reading.caller is None and seen.kind == "breakage" and len(seen.packages) > 1:
        # The runs met one caller. With no frames to show it, it may as well be another.
        summary = f"{read.summary}. Where that was seen, {seen.summary}"
        otherwise = f"If other code asks for it: {read.fix[0].lower()}{read.fix[1:]}"
        return replace(seen, summary=summary, fix=f"{seen.fix} {otherwise}")
    if not read.location:
        return seen
    fix = f"{seen.fix} The call is in {read.location.file}, line {read.location.line}."
    return replace(seen, fix=fix, location=read.location, replacement=read.replacement)


def _comes_after(match: Match, read: Match) -> bool:
    """A message about binaries is often a warning, printed before the error that ends the job."""
    if match.basis == "source":
        return False
    return match.kind == "message" or (match.line >= read.line and match.kind != "pitfall")
