"""The behaviours that are measured, from matrix/behaviours.toml."""

import re
from functools import cache
from typing import Literal

from hf_compat.catalog.declared import Declared, load_declared


class Measured(Declared, frozen=True):
    oldest: str
    beside: tuple[str, ...]


class Seen(Declared, frozen=True):
    word: str  # a pattern without which a file is not looked at
    call: str = ""  # a pattern for what is called, as the code spells it
    of: str = ""  # the package from which that must be imported
    lacking: tuple[str, ...] = ()  # keywords, none of which the call gives
    unless: str = ""  # a keyword that rules it out, unless it is True
    having: dict[str, str] = {}  # by a pattern for a keyword or position, one for the argument
    returns_list: str = ""  # a keyword that is given a function which returns a list
    attribute: str = ""  # a pattern for an attribute that is read
    assigned: str = ""  # a pattern for an attribute that is set
    expression: str = ""  # a pattern for a subscript or a comparison
    text: str = ""  # a pattern for a string
    beside: str = ""  # a pattern that the file must have too
    not_beside: str = ""  # and one that rules it out
    unless_set: bool = False  # not where the project sets an attribute of that name
    taken_as: Literal["plain", "indexed"] | None = None  # how the code uses the value
    imports: str = ""  # a pattern for a module that the index does not have either
    listed: str = ""  # a class's attribute that is a list
    callback: str = ""  # a parameter that a callback's method requires
    column: bool = False  # a dataset's column, where only a list will do
    is_sure: bool = True  # otherwise it depends on what the code does not show

    def fits(self, file: str) -> bool:
        is_ruled_out = self.not_beside and re.search(self.not_beside, file)
        return bool(re.search(self.beside, file)) and not is_ruled_out


class Write(Declared, frozen=True):
    keyword: str | None = None  # added to the call
    value: str | None = None  # in place of the argument that `having` names
    argument: str | None = None  # in place of that keyword and its value, for which {} stands
    name: str | None = None  # in place of the last dot and name
    instead: str | None = None  # in place of all of it
    after: str | None = None
    layers: bool = False  # a cache's [i][0] becomes .layers[i].keys
    unsafe: bool = False  # it may change the result


class Behaviour(Declared, frozen=True):
    package: str
    summary: str
    advice: str
    probe: str
    error: str = ""  # a part of what code that is older than the change raises
    pattern: str = ""  # for `diagnose`, as in matrix/messages.toml
    context: str = ""
    silent: bool = False
    seen: Seen | None = None
    write: Write | None = None


class Read(Declared, frozen=True):
    classes: tuple[str, ...]
    fields: tuple[str, ...]


class Behaviours(Declared, frozen=True):
    read: Read
    packages: dict[str, Measured]
    defaults: dict[str, tuple[str, ...]]
    changes: dict[str, Behaviour]

    def probes(self, package: str) -> dict[str, str]:
        found = {name: e.probe for name, e in self.changes.items() if e.package == package}
        for owner, names in self.defaults.items():
            if owner.startswith(f"{package}."):
                found |= {f"{owner}.{e}": f"result = default({owner}, {e!r})" for e in names}
        return found


@cache
def load_behaviours() -> Behaviours:
    return load_declared("behaviours.toml", Behaviours)
