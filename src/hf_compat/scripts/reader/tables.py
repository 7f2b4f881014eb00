"""Literal dicts, followed through changes so that `**options` is known."""

from msgspec.structs import replace

from hf_compat.scripts.reader.terms import NONE, TRUE, UNKNOWN, Term, both, either, negated
from hf_compat.scripts.reader.values import (
    Arguments,
    DictValue,
    Entry,
    Value,
    choose,
    options,
    text_of,
)


def put(entries: dict[str, Entry], key: str, entry: Entry) -> None:
    if entry.guard is not TRUE and (old := entries.get(key)):
        value = choose(entry.guard, entry.value, old.value)
        entry = Entry(value, old.place, either(old.guard, entry.guard), is_key=True)
    entries[key] = entry


def merge(entries: dict[str, Entry], other: Value, guard: Term = TRUE) -> bool:
    """Returns whether all of the other's keys are known."""
    whole = True
    for test, each in options(other, guard):
        whole &= type(each) is DictValue and each.is_whole
        for key, entry in list(each.entries.items()) if type(each) is DictValue else ():
            put(entries, key, replace(entry, guard=both(test, entry.guard), is_key=True))
    return whole


def updated(table: DictValue, arguments: Arguments, guard: Term = TRUE) -> DictValue:
    given = DictValue(arguments.keywords, arguments.all_keywords and arguments.all_positional)
    for each in (*arguments.positional, given):
        table.is_whole &= merge(table.entries, each, guard)
    return table


def remove(table: DictValue, key: str | None, guard: Term) -> Value:
    if key is None:  # any may be gone
        table.entries.clear()
        table.is_whole = False
    elif entry := table.entries.pop(key, None):
        if guard is not TRUE:
            table.entries[key] = replace(entry, guard=both(entry.guard, negated(guard)))
        return entry.value if entry.guard is TRUE else UNKNOWN
    return UNKNOWN


def doubt(given: list[Value]) -> None:
    """Code that cannot be read may take keys out of a dict that it is given."""
    for table in (each for each in given if isinstance(each, DictValue)):
        for key in list(table.entries):
            remove(table, key, UNKNOWN)


def call_method(table: DictValue, name: str, arguments: Arguments, at: Entry) -> Value:
    """`at` gives the call's place and guard."""
    key = text_of(arguments.positional[0]) if arguments.positional else None
    default = arguments.positional[1] if len(arguments.positional) > 1 else NONE
    if name == "copy":
        return DictValue(dict(table.entries), table.is_whole)
    if name == "get" and key in table.entries:
        return choose(table.entries[key].guard, table.entries[key].value, default)
    if name in ("pop", "popitem", "clear"):
        return remove(table, key, at.guard)
    if name == "update":
        updated(table, arguments, at.guard)
    elif name == "setdefault" and key is None:
        table.is_whole = False
    elif name == "setdefault" and key is not None:
        put(table.entries, key, replace(at, value=UNKNOWN))
    return UNKNOWN
