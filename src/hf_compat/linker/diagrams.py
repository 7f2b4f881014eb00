"""Values that depend on a stack's versions, as decision diagrams.

A value is a plain leaf, or a `Choice` on one package with a branch for each set of its releases.
Equal diagrams are one object, so work on them can be remembered. A condition is a value whose
leaves are True, False and UNKNOWN, combined by three-valued logic.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

Value = Any
Branches = Iterable[tuple[int, Value]]


class Marker:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name


UNKNOWN = Marker("unknown")


class Choice:
    """The masks are disjoint, and together hold every release of the package and its absence."""

    __slots__ = ("branches", "package")

    def __init__(self, package: str, branches: tuple[tuple[int, Value], ...]) -> None:
        self.package, self.branches = package, branches


_interned = cache(Choice)


def _node(package: str, branches: Branches) -> Value:
    masks: dict[Value, int] = {}
    for mask, value in branches:
        masks[value] = masks.get(value, 0) | mask
    if len(masks) == 1:
        return next(iter(masks))
    return _interned(package, tuple(sorted(zip(masks.values(), masks, strict=True))))


def _on(value: Value, package: str) -> Branches:
    is_top = type(value) is Choice and value.package == package
    return value.branches if is_top else ((-1, value),)


def select(package: str, branches: Branches) -> Value:
    """A choice whose branches may themselves depend on any package."""
    branches = [each for each in branches if each[0]]
    top = min((each.package for _, each in branches if type(each) is Choice), default=package)
    if top >= package:
        parts = ((mask & part, each) for mask, v in branches for part, each in _on(v, package))
        return _node(package, (each for each in parts if each[0]))
    cells = [-1]
    for value in {each for _, each in branches if type(each) is Choice and each.package == top}:
        cells = [cell & mask for cell in cells for mask, _ in value.branches if cell & mask]
    return _node(
        top,
        (
            (cell, select(package, [(mask, _within(each, top, cell)) for mask, each in branches]))
            for cell in cells
        ),
    )


def _within(value: Value, package: str, cell: int) -> Value:
    return next(each for mask, each in _on(value, package) if mask & cell)


def bind(value: Value, function: Callable[[Any], Value]) -> Value:
    """Replaces each leaf by what the function makes of it, which may be a choice."""
    if type(value) is not Choice:
        return function(value)
    done: dict[Value, Value] = {}

    def visit(node: Value) -> Value:
        if node not in done:
            if type(node) is Choice:
                done[node] = select(node.package, [(m, visit(each)) for m, each in node.branches])
            else:
                done[node] = function(node)
        return done[node]

    return visit(value)


@cache
def apply(function: Callable[..., Value], *values: Value) -> Value:
    """A function of leaves that gives a leaf, applied to values."""
    tops = [each.package for each in values if type(each) is Choice]
    if not tops:
        return function(*values)
    return _split(min(tops), values, lambda *parts: apply(function, *parts))


def _split(top: str, values: tuple[Value, ...], combine: Callable[..., Value]) -> Value:
    cells: list[tuple[int, tuple[Value, ...]]] = [(-1, ())]
    for value in values:
        parts = _on(value, top)
        cells = [(a & b, (*held, each)) for a, held in cells for b, each in parts if a & b]
    return _node(top, [(mask, combine(*held)) for mask, held in cells])


def both(a: Value, b: Value) -> Value:
    if not a or not b:
        return False
    return b if a is b or a is True else a if b is True else _both(a, b)


@cache
def _both(a: Value, b: Value) -> Value:
    tops = [each.package for each in (a, b) if type(each) is Choice]
    return _split(min(tops), (a, b), both) if tops else UNKNOWN if UNKNOWN in (a, b) else True


def either(a: Value, b: Value) -> Value:
    if a is True or b is True:
        return True
    return b if a is b or not a else a if not b else _either(a, b)


@cache
def _either(a: Value, b: Value) -> Value:
    tops = [each.package for each in (a, b) if type(each) is Choice]
    return _split(min(tops), (a, b), either) if tops else True


def _not(leaf: Value) -> Value:
    return leaf if leaf is UNKNOWN else not leaf


def _sure(leaf: Value) -> bool:
    return leaf is not UNKNOWN and bool(leaf)


def negate(condition: Value) -> Value:
    return apply(_not, condition)


def surely(condition: Value) -> Value:
    return apply(_sure, condition)


def possibly(condition: Value) -> Value:
    return apply(bool, condition)


def _pick(condition: Value, then: Value, otherwise: Value) -> Value:
    if condition is UNKNOWN:
        return then if then == otherwise else UNKNOWN
    return then if condition else otherwise


def pick(condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    if condition is UNKNOWN or type(condition) is Choice:
        return apply(_pick, condition, then(), otherwise())
    return then() if condition else otherwise()


def leaves(value: Value) -> list[Value]:
    return list(dict.fromkeys(each for each in _nodes(value, {}) if type(each) is not Choice))


def packages(value: Value) -> set[str]:
    return {each.package for each in _nodes(value, {}) if type(each) is Choice}


def _nodes(value: Value, seen: dict[Value, None]) -> Iterable[Value]:
    if value not in seen:
        seen[value] = None
        for _, each in value.branches if type(value) is Choice else ():
            _nodes(each, seen)
    return seen


def _same(a: Value, b: Value) -> bool:
    return bool(a == b)


def cases(value: Value) -> Iterator[tuple[Value, Any]]:
    """Each leaf, after the condition under which the value is that leaf."""
    if type(value) is not Choice:
        yield True, value
        return
    for leaf in leaves(value):
        yield apply(_same, value, leaf), leaf


def forget() -> None:
    for each in (_interned, apply, _both, _either):
        each.cache_clear()
