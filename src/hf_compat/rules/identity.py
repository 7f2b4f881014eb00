"""What makes two errors one cause, and the ids that people use for it."""

import hashlib
import re
from functools import cache

LONGEST_ID = 60
_ROOM_FOR_SUFFIXES = 8  # a hash, and a number for each further range
_INCIDENTAL = re.compile(
    r" \([^()]*\.(py|so)\)| \(unknown location\)|\.? Did you mean.*"
    r"|[:,.] Please .*|, (but )?found .*|(?<=[\w`)]{2})\. [A-Z(].*"
)
# Sizes and positions vary with the input. A version in a bound, or a digit in a name, does not.
_POSITION = r"line \d+ column \d+|\[[^\]]{40,}\]?"
_QUANTITY = re.compile(rf"{_POSITION}|(?<![\w.=<>-])(?<![=<>] )-?\d+(?![\w.])")
_FILLER = frozenset(
    ("a", "an", "the", "is", "of", "to", "got", "name", "named", "object", "type", "init", "n")
)
_NUMBERED = re.compile(r"(?<=-[0-9a-f]{4})-\d+$")


@cache
def cause_of(error: str) -> str:
    """The error without what differs between releases, machines and inputs."""
    kind, _, message = error.partition(": ")
    essence = _QUANTITY.sub("N", _INCIDENTAL.sub("", message)).rstrip(". ")
    return ": ".join(filter(None, (kind.rpartition(".")[2] if message else kind, essence)))


@cache
def without_positions(error: str) -> str:
    """The error as it is shown for all of its sightings."""
    return re.sub(_POSITION, "...", error)


@cache
def cause_id(cause: str, kind: str = "breakage") -> str:
    """Its first words and a hash. Neither depends on which package takes the blame."""
    error_kind, _, message = cause.partition(": ")
    words = (
        e for e in re.findall(r"[a-z0-9]+", (message or error_kind).lower()) if e not in _FILLER
    )
    slug = f"{'-'.join(words) or 'error'}-"[: LONGEST_ID - _ROOM_FOR_SUFFIXES + 1]
    digest = hashlib.sha256(f"{kind} {cause}".encode()).hexdigest()[:4]
    return f"{slug.rpartition('-')[0] or slug[:-1]}-{digest}"


def without_number(rule_id: str) -> str:
    """The id that all ranges of one cause share."""
    return _NUMBERED.sub("", rule_id)
