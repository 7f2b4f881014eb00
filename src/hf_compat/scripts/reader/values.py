"""What a name in the user's code may hold while it is read: a term, or something of their own."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from hf_compat.scripts.reader.terms import (
    FALSE,
    FLAG,
    LIBRARY,
    TRUE,
    UNKNOWN,
    Term,
    both,
    const,
    hangs_on_stack,
    negated,
    term,
)
from hf_compat.scripts.reader.uses import Place, Use

MOST_OPTIONS = 4


@dataclass(eq=False, slots=True)
class Trace:
    """What running a module or a function does. Guards are relative to its start."""

    uses: list[Use] = field(default_factory=list)
    runs: "list[tuple[Trace, Term, frozenset[str]]]" = field(default_factory=list)
    returned: "Value" = UNKNOWN
    exits: Term = FALSE  # whether it ends the program, with success


@dataclass(eq=False, slots=True)
class Scope:
    parent: "Scope | None" = None
    names: "dict[str, Value]" = field(default_factory=dict)
    starred: list[Term] = field(default_factory=list)  # library modules after `import *`


@dataclass(eq=False, slots=True)
class Module:
    path: str  # absolute; a folder, for a package without __init__.py
    name: str  # as shown to the user
    scope: Scope = field(default_factory=Scope)
    trace: Trace = field(default_factory=Trace)
    is_started: bool = False
    is_script: bool = False  # it does something when run, beyond defining things
    computes: bool = False  # it keeps the result of a call, as a script and a library both may
    is_imported: bool = False


@dataclass(eq=False, slots=True)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    module: Module
    cell: int
    scope: Scope
    owner: "Class | None" = None
    decorators: tuple[str, ...] = ()
    traces: dict[object, Trace] = field(default_factory=dict)  # by its arguments
    is_called: bool = False
    guard: Term = TRUE  # unknown where a decorator may skip it, or catch its errors


@dataclass(eq=False, slots=True)
class Class:
    name: str
    module: Module
    bases: "list[Value]"
    members: "dict[str, Value]" = field(default_factory=dict)
    is_dataclass: bool = False
    stored: "dict[str, Value]" = field(default_factory=dict)  # all its instances are read as one
    hooks: Trace | None = None  # what a library may call, once there is an instance

    def lineage(self) -> "list[Class]":
        found = [self]
        for each in found:  # grows as it goes
            found += [base for base in each.bases if type(base) is Class and base not in found]
        return found

    def member(self, name: str, start: int = 0) -> "Value | None":
        return next((e.members[name] for e in self.lineage()[start:] if name in e.members), None)


class Instance(NamedTuple):
    of: Class
    above: Class | None = None  # for `super()`, the class that it was called in


class Method(NamedTuple):
    function: Function
    receiver: "Value"


class Entry(Struct, frozen=True):
    value: "Value"
    place: Place
    guard: Term = TRUE
    is_key: bool = False  # of a dict, which other code may read, unlike a call's keyword


@dataclass(eq=False, slots=True)
class DictValue:
    """A dict with text keys."""

    entries: dict[str, Entry] = field(default_factory=dict)
    is_whole: bool = True


@dataclass(frozen=True, slots=True)
class ListValue:
    values: "tuple[Value, ...]"


@dataclass(frozen=True, slots=True)
class Parser:
    classes: "tuple[Value, ...]"


@dataclass(frozen=True, slots=True)
class External:
    """Something in Python itself or in a package that the index does not hold."""

    dotted: str


@dataclass(frozen=True, slots=True)
class Choice:
    test: Term
    then: "Value"
    otherwise: "Value"
    count: int


@dataclass(slots=True)
class Arguments:
    positional: "list[Value]" = field(default_factory=list)
    keywords: dict[str, Entry] = field(default_factory=dict)
    all_positional: bool = True  # False after a `*` that cannot be followed
    all_keywords: bool = True


Value: TypeAlias = (
    Term
    | Module
    | Function
    | Class
    | Instance
    | Method
    | DictValue
    | ListValue
    | Parser
    | External
    | Choice
)


def unknown_arguments() -> Arguments:
    return Arguments(all_positional=False, all_keywords=False)


def choose(test: Term, then: Value, otherwise: Value) -> Value:
    if test is TRUE or then is otherwise or then == otherwise:
        return then
    if test is FALSE:
        return otherwise
    if (test is UNKNOWN or test is FLAG) and not (_is_thing(then) or _is_thing(otherwise)):
        return UNKNOWN
    count = sum(each.count if type(each) is Choice else 1 for each in (then, otherwise))
    return Choice(test, then, otherwise, count) if count <= MOST_OPTIONS else UNKNOWN


def _is_thing(value: Value) -> bool:
    return type(value) is not Term or value.op in LIBRARY or hangs_on_stack(value)


def options(value: Value, guard: Term = TRUE) -> Iterator[tuple[Term, Value]]:
    if type(value) is Choice:
        yield from options(value.then, both(guard, value.test))
        yield from options(value.otherwise, both(guard, negated(value.test)))
    else:
        yield guard, value


def as_term(value: Value) -> Term:
    """For use in a guard, where only plain values matter."""
    if type(value) is Term:
        return UNKNOWN if value.op in LIBRARY else value
    if type(value) is Choice:
        then, otherwise = as_term(value.then), as_term(value.otherwise)
        return then if then == otherwise else term("if", value.test, then, otherwise)
    if type(value) is ListValue and value.values:  # an empty list is usually filled later
        items = [as_term(each) for each in value.values]
        if all(each.op == "const" for each in items):
            return const(tuple(each.args[0] for each in items))
        return UNKNOWN if UNKNOWN in items else term("apply", "items", *items)
    return UNKNOWN


def text_of(value: Value) -> str | None:
    if type(value) is Term and value.op == "const" and type(value.args[0]) is str:
        return value.args[0]
    return None
