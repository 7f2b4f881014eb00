"""Deciding a guard for one stack. Only pure operations on versions and names are carried out."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from hf_compat import operations
from hf_compat.scripts.needs import Failure, UseChecker
from hf_compat.scripts.reader.terms import FLAG, Term, hangs_on_stack, named, term
from hf_compat.versions import parse_version

_UNDECIDED: Any = object()
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "int": int,
    "float": float,
    "str": str,
    "tuple": tuple,
    "list": tuple,
    **{each: getattr(str, each) for each in operations.TEXT_METHODS},
    **{each: operator.attrgetter(each) for each in operations.VERSION_PARTS},
    "parse": parse_version,
    "index": operator.getitem,
    "ints": lambda parts: tuple(map(int, parts)),
    "items": lambda *values: values,
}


class Stack(Protocol):
    generating: bool

    def needs_for(self, thing: Term) -> UseChecker: ...
    def version_of(self, module: str) -> str | None: ...


def decide(guard: Term, stack: Stack) -> bool | None:
    value = _value(guard, stack)
    return None if value is _UNDECIDED else bool(value)


def can_be(wanted: bool, guard: Term, stack: Stack) -> bool:
    """Whether some run surely gives the guard that value. A flag may go either way."""
    op, args = guard.op, guard.args
    if guard is FLAG:
        return True
    if op == "not":
        return can_be(not wanted, args[0], stack)
    if op in ("and", "or"):
        sides = (can_be(wanted, each, stack) for each in args)
        return all(sides) if wanted == (op == "and") else any(sides)
    if op == "if":
        ways = ((True, args[1]), (False, args[2]))
        return any(can_be(e, args[0], stack) and can_be(wanted, then, stack) for e, then in ways)
    value = decide(guard, stack)
    return not hangs_on_stack(guard) and _has_flag(guard) if value is None else value == wanted


def _has_flag(guard: Term) -> bool:
    return guard is FLAG or any(_has_flag(each) for each in guard.args if type(each) is Term)


def _value(node: Term, stack: Stack) -> Any:
    op, args = node.op, node.args
    if op == "const":
        return args[0]
    if op == "not":
        inner = decide(args[0], stack)
        return _UNDECIDED if inner is None else not inner
    if op in ("and", "or"):
        sides, deciding = [decide(each, stack) for each in args], op == "or"
        return deciding if deciding in sides else _UNDECIDED if None in sides else not deciding
    if op == "if":
        test, then, otherwise = decide(args[0], stack), *(_value(e, stack) for e in args[1:])
        if test is None:
            return then if then == otherwise else _UNDECIDED
        return then if test else otherwise
    if op in ("compare", "apply", "slice"):
        return _computed(node, stack)
    found = _about_stack(node, stack)
    return _UNDECIDED if found is None else found


def _computed(node: Term, stack: Stack) -> Any:
    operands = [each for each in node.args if type(each) is Term]
    if node.op == "compare" and node.args[0] == "in" and operands[1].op == "names":
        name = _value(operands[0], stack)
        has = term("works", term("attr", operands[1].args[0], name))
        return _value(has, stack) if isinstance(name, str) else _UNDECIDED
    values = [_value(each, stack) for each in operands]
    if any(each is _UNDECIDED for each in values):
        return _UNDECIDED
    if node.op == "slice":
        return slice(*values)
    if node.op == "apply":
        result = operations.attempt(_OPERATIONS[node.args[0]], *values)
    elif node.args[0] == "in":
        result = operations.attempt(operator.contains, *reversed(values))
    else:
        result = operations.compare(_COMPARISONS[node.args[0]], *values)
    return _UNDECIDED if result is NotImplemented else result


def _about_stack(node: Term, stack: Stack) -> Any:
    op, args = node.op, node.args
    if op == "generating":
        return stack.generating or None
    if op == "version":
        return stack.version_of(args[0])
    if op == "installed":  # a list of versions may leave packages out
        return True if stack.version_of(args[0]) else None
    if op == "works":
        outcomes = [_works(each, stack.needs_for(each)) for each in args]
        return False if False in outcomes else None if None in outcomes else True
    if op == "parameters":
        signature = stack.needs_for(args[0]).signature(args[0])
        return tuple(each.name for each in signature.parameters) if signature else None
    if op == "isinstance":
        needs = stack.needs_for(args[0])
        kind = needs.resolve(args[1])
        return True if kind and kind.symbols[0] in needs.classes(args[0]) else None
    return _is_hook(args[0], args[1], stack) if op == "hook" else None


def _works(need: Term, needs: UseChecker) -> bool | None:
    outcome = needs.outcome(need)
    if isinstance(outcome, Failure):
        return False if outcome.is_sure else None
    return False if outcome is None and is_cut_off(need, needs) else outcome


def is_cut_off(need: Term, needs: UseChecker) -> bool:
    """Whether the line fails before it gets as far as this need."""
    owner = need.args[0]
    return needs.is_absent(owner if type(owner) is Term else term("module", owner))


def _is_hook(instance: Term, name: str, stack: Stack) -> bool | None:
    needs = stack.needs_for(instance)
    if not needs.member(instance, name).found:
        return False
    if needs.member(named(needs.conventions.generation.base), name).found:
        return stack.generating or None
    return True


def modules_in(guard: Term) -> Iterator[str]:
    """Those whose versions a guard asks about."""
    if guard.op in ("version", "module", "import", "from"):
        yield guard.args[0].partition(".")[0]
    for each in guard.args:
        if type(each) is Term:
            yield from modules_in(each)
