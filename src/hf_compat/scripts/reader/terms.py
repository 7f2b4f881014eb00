"""Expressions whose value depends on the stack. They are built once and evaluated for each stack.

Things in a library:
    module(dotted), attr(owner, name), result(callee)
    instance(*classes), subclass(*classes)   of classes, or of an own class with those bases
    usual(class)                             an instance, or else something plain such as None
Needs, which a stack meets or fails:
    import(dotted), from(dotted, name), attr(owner, name), keyword(callee, name),
    arguments(callee, positional, keywords, complete), override(instance, name, Parameters)
Guards and the values in them:
    const(value), unknown, not, and, or, if, compare(operator, left, right), apply(name, *values)
    version(module), installed(module), works(*needs), parameters(callee), hook(instance, name),
    generating
    flag      a test that the run decides, such as an option or a variable of the environment
    opaque    a value that comes from the stack in a way that the reader cannot follow
"""

from functools import lru_cache
from typing import Any

from msgspec import Struct

LARGEST = 120  # nodes; guards that feed on each other would otherwise double at each step
LIBRARY = frozenset({"module", "attr", "result", "instance", "subclass", "usual"})
_OF_THE_STACK = {"version", "installed", "works", "parameters", "names", "isinstance", "opaque"}


class Term(Struct, frozen=True, cache_hash=True, gc=False):
    op: str
    args: tuple[Any, ...] = ()
    size: int = 1


UNKNOWN = Term("unknown")
GENERATING = Term("generating")
FLAG = Term("flag")
OPAQUE = Term("opaque")
TRUE, FALSE, NONE = (Term("const", (each,)) for each in (True, False, None))


@lru_cache(2**16, typed=True)  # code repeats itself, and one object is quicker to compare
def term(op: str, *args: Any) -> Term:
    size = 1
    for each in args:
        if type(each) is Term:
            size += each.size
    return Term(op, args, size) if size <= LARGEST else UNKNOWN


def const(value: object) -> Term:
    return Term("const", (value,))


def negated(test: Term) -> Term:
    if test.op == "const":
        return FALSE if test.args[0] else TRUE
    if test is UNKNOWN or test is FLAG:
        return test
    return test.args[0] if test.op == "not" else term("not", test)


def both(one: Term, other: Term) -> Term:
    if one is TRUE or other is FALSE:
        return other
    if other is TRUE or one is FALSE or one == other:
        return one
    return one if one.op == "and" and other in one.args else term("and", one, other)


def either(one: Term, other: Term) -> Term:
    if one is FALSE or other is TRUE:
        return other
    if other is FALSE or one is TRUE or one == other:
        return one
    return term("or", one, other)


@lru_cache(2**14)
def hangs_on_stack(value: Term) -> bool:
    """Whether a plain value or a test may differ between two sets of versions."""
    if value.op in LIBRARY or value.op == "const":
        return False
    inner = (each for each in value.args if type(each) is Term)
    return value.op in _OF_THE_STACK or any(map(hangs_on_stack, inner))


def is_unreached(guard: Term) -> bool:
    """Whether the reader found no way to the line, as in a function that nothing calls."""
    return guard is UNKNOWN or (guard.op == "and" and is_unreached(guard.args[0]))


def named(dotted: str) -> Term:
    module, _, name = dotted.rpartition(".")
    return term("attr", term("module", module), name)


def dotted_name(thing: Term) -> str:
    """As the user reached it, such as `trl.SFTTrainer.train`. Empty if it is in no library."""
    if thing.op in ("module", "import"):
        return str(thing.args[0])
    if thing.op == "from":
        return ".".join(thing.args)
    if thing.op in ("attr", "keyword", "override"):
        return f"{dotted_name(thing.args[0])}.{thing.args[1]}"
    return dotted_name(thing.args[0]) if thing.op in LIBRARY or thing.op == "arguments" else ""


def top_module(thing: Term) -> str:
    while type(thing.args[0]) is Term:
        thing = thing.args[0]
    return str(thing.args[0]).partition(".")[0]
