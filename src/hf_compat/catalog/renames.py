"""What replaces a name, and which edits keep the meaning, from matrix/renames.toml."""

import json
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal

from hf_compat.catalog.declared import Declared, load_declared


class Rename(Declared, frozen=True):
    of: tuple[str, ...]
    new: str
    edit: tuple[Literal["keyword", "attr", "from"], ...] = ()
    only_for: Literal["count", "fraction"] | None = None
    caveat: str = ""

    def keeps_meaning_of(self, value: object) -> bool:
        if self.only_for == "count":
            return type(value) is int and value > 0
        return not self.only_for or (isinstance(value, int | float) and 0 <= value < 1)


class Keyword(Declared, frozen=True):
    dropped: str = ""
    new: str = ""
    values: dict[str, str] = {}
    says: str = ""
    unsafe: bool = False

    def is_dropped(self, value: str) -> bool:
        return fnmatchcase(value.strip("'\"").lower(), self.dropped)

    def new_values(self, value: str) -> list[Any]:
        """One at most, which may be None."""
        old = value.strip("'\"")
        fitting = (
            e for k, e in self.values.items() if old.isidentifier() and fnmatchcase(old.lower(), k)
        )
        return [json.loads(each.replace("{}", old)) for each in fitting][:1]


class Overrides(Declared, frozen=True):
    edit: frozenset[str]
    caveats: dict[str, str]


class Renames(Declared, frozen=True):
    moved_into: dict[str, str]
    overrides: Overrides
    keywords: dict[str, Keyword]
    names: dict[str, Rename]

    def of(self, dotted: str) -> Rename | None:
        owner, _, name = dotted.rpartition(".")
        found = self.names.get(name)
        return found if found and any(fnmatchcase(owner, each) for each in found.of) else None


@cache
def load_renames() -> Renames:
    return load_declared("renames.toml", Renames)
