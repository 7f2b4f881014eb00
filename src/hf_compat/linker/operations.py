"""The few pure operations that guards are made of. Each takes leaves and gives a leaf."""

import builtins
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version

from hf_compat import operations
from hf_compat.linker.definitions import Thing
from hf_compat.linker.diagrams import UNKNOWN, Choice, Marker, Value
from hf_compat.versions import parse_version

SOMETHING = Marker("something")  # an object that is not None
_PLAIN = (str, int, float, bool, type(None), Version)
_ORDER = {"Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge", "Eq": "eq", "NotEq": "ne"}


class Table(NamedTuple):
    """A dict literal."""

    keys: tuple[Value, ...]
    values: tuple[Value, ...]


class Method(NamedTuple):
    owner: Value
    name: str


def is_known(leaf: Value) -> bool:
    return all(map(is_known, leaf)) if type(leaf) is tuple else isinstance(leaf, _PLAIN)


def _is_object(leaf: Value) -> bool:
    kinds = ("module", "class", "function")
    return leaf is SOMETHING or (type(leaf) is Thing and leaf.kind in kinds)


def truth(leaf: Value) -> Value:
    if is_known(leaf) or type(leaf) is tuple:
        return bool(leaf)
    return True if _is_object(leaf) else UNKNOWN


def compare(op: str, a: Value, b: Value) -> Value:
    if op in ("NotIn", "IsNot"):
        result = compare(op.replace("Not", ""), a, b)
        return result if result is UNKNOWN else not result
    if op == "In" and b == Thing("outside", "os.environ"):
        return False
    if op == "In" and type(b) is Table:
        return a in b.keys or UNKNOWN
    if op in ("Is", "Eq", "NotEq") and b is None and (_is_object(a) or type(a) is tuple):
        return op == "NotEq"
    if not is_known(a) or not is_known(b):
        return UNKNOWN
    if op == "Is":
        return a is b if a is None or b is None else a == b
    if op == "In":
        return _tried(operator.contains, b, a)
    return _known(operations.compare(_ORDER[op], a, b))


def _known(result: Value) -> Value:
    return UNKNOWN if result is NotImplemented else result


def _tried(function: Callable[..., Any], *arguments: Value) -> Value:
    return _known(operations.attempt(function, *arguments))


def version(text: Value) -> Value:
    try:
        return parse_version(text) if isinstance(text, str) else UNKNOWN
    except InvalidVersion:
        return UNKNOWN


def item(owner: Value, key: Value) -> Value:
    """An element of a tuple may be a choice."""
    if type(owner) is Table:
        return owner.values[owner.keys.index(key)] if key in owner.keys else UNKNOWN
    if type(owner) not in (tuple, str):
        return UNKNOWN
    return _tried(operator.getitem, owner, slice(*key[1:]) if type(key) is tuple else key)


def attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, Version) and name in operations.VERSION_PARTS:
        return getattr(owner, name)
    if type(owner) is tuple and name in ("major", "minor"):  # sys.version_info
        return item(owner, int(name == "minor"))
    if type(owner) is tuple and name == "union":  # a set literal
        return Method(owner, "__add__")
    return (
        Method(owner, name)
        if isinstance(owner, str) and name in operations.TEXT_METHODS
        else UNKNOWN
    )


def text(*parts: Value) -> Value:
    return "".join(map(str, parts)) if all(map(is_known, parts)) else UNKNOWN


def call(callee: Value, *arguments: Value) -> Value:
    """A method of a string, or a function of the standard library or of `packaging`."""
    name = callee.module if type(callee) is Thing else ""
    last = name.rpartition(".")[2]
    if name in ("os.getenv", "os.environ.get"):  # no variable is taken to be set
        return arguments[1] if len(arguments) > 1 else None
    if name == "builtins.bool" and arguments:
        return truth(arguments[0])
    if name == "builtins.isinstance" and len(arguments) == 2 and is_known(arguments[0]):
        kinds = {Thing("outside", f"builtins.{each.__name__}"): each for each in (str, tuple, bool)}
        return isinstance(arguments[0], kinds[arguments[1]]) if arguments[1] in kinds else UNKNOWN
    if not all(map(is_known, arguments)) or any(type(each) is Choice for each in arguments):
        return UNKNOWN
    if type(callee) is Method:
        return _tried(getattr(callee.owner, callee.name), *arguments)
    if last in ("parse", "Version", "parse_version") and "packaging" in name and arguments:
        return version(arguments[0])
    if name.startswith("operator.") and last in _ORDER.values():
        return _tried(getattr(operator, last), *arguments)
    is_pure = name in ("builtins.str", "builtins.int", "builtins.len", "builtins.tuple")
    return _tried(getattr(builtins, last), *arguments) if is_pure else UNKNOWN
