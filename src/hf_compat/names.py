"""Matching the names that people type."""

import re
from collections.abc import Iterable, Mapping

from hf_compat.errors import UsageError

LONGEST_NAME = 200


def squash(name: str) -> str:
    """Drop case and punctuation: `Qwen2.5-VL` and `qwen2_5_vl` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib  # only a mistyped name needs it

    spellings = {squash(each): each for each in known}
    near = difflib.get_close_matches(squash(name[:LONGEST_NAME]), spellings, 1, cutoff)
    return spellings[near[0]] if near else None


def look_up(kind: str, name: str, ids: Mapping[str, str], hint: str = "") -> str:
    """The id for a name, given every accepted spelling and the id that it stands for."""
    if name in ids:
        return ids[name]
    for spelling, found in ids.items():
        if squash(spelling) == squash(name):
            return found
    near = closest(name, ids)
    suggestion = f" Did you mean {ids[near]!r}?" if near else ""
    choices = hint or f"Choose from: {', '.join(dict.fromkeys(ids.values()))}."
    raise UsageError(f"unknown {kind} {name[:LONGEST_NAME]!r}.{suggestion} {choices}")
