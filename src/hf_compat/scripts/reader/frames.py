"""The state of reading one module or one call: its names, and what guards the current line."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from hf_compat.catalog.conventions import Conventions
from hf_compat.scripts.reader.terms import TRUE, UNKNOWN, Term, both, negated
from hf_compat.scripts.reader.uses import Given, Place, Use
from hf_compat.scripts.reader.values import (
    Arguments,
    Choice,
    Class,
    Function,
    Module,
    Scope,
    Trace,
    Value,
    choose,
)

T = TypeVar("T")
Bindings = dict[str, Value | None]  # None for a name that is not bound


class Importer(Protocol):
    def find(self, importer: Module, dotted: str, level: int) -> Module | None: ...
    def submodule(self, package: Module, name: str) -> Module | None: ...
    def start(self, module: Module) -> None: ...


@dataclass
class Shared:
    """What all the frames of one reading know."""

    conventions: Conventions
    libraries: Container[str]  # top-level modules
    importer: Importer
    depth: int = 0
    functions: dict[ast.AST, Function] = field(default_factory=dict)
    classes: list[Class] = field(default_factory=list)
    patched: set[str] = field(default_factory=set)  # names assigned on a library's things
    fed: set[Term] = field(default_factory=set)
    given: dict[Place, Given] = field(default_factory=dict)
    own_attributes: set[Place] = field(default_factory=set)
    loaded: list[str] = field(default_factory=list)
    to_hook: list[Class] = field(default_factory=list)


class Frame(ABC):
    def __init__(
        self, shared: Shared, module: Module, cell: int, scope: Scope, trace: Trace
    ) -> None:
        self.shared, self.module, self.cell = shared, module, cell
        self.scope, self.trace = scope, trace
        self.function: Function | None = None
        self.receiver: Value = UNKNOWN  # a method's first argument
        self.guard = TRUE
        self.caught: frozenset[str] = frozenset()
        self.returns: list[tuple[Term, Value]] = []
        self.reads_of_stack = 0  # how many values so far came from a version or a library's names
        self._replaced: Bindings | None = None

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments, place: Place) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def run(self, body: list[ast.stmt]) -> str:
        """Returns how the block surely ends early, "return" or "raise", or else nothing."""

    def place(self, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> Place:
        return Place(self.module.name, self.cell, node.lineno, node.col_offset)

    def record(self, need: Term, place: Place, guard: Term = TRUE) -> None:
        if need is not UNKNOWN:
            guard = self.guard if guard is TRUE else both(self.guard, guard)
            self.trace.uses.append(Use(need, place, guard, self.caught))

    def runs(self, trace: Trace) -> None:
        self.trace.runs.append((trace, self.guard, self.caught))

    def look_up(self, name: str) -> Value | None:
        scope: Scope | None = self.scope
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def bind(self, name: str, value: Value) -> None:
        if self._replaced is not None and name not in self._replaced:
            self._replaced[name] = self.scope.names.get(name)
        self.scope.names[name] = value

    def guarded(self, test: Term, read: Callable[[], T]) -> T:
        outer, self.guard = self.guard, both(self.guard, test)
        result = read()
        self.guard = outer
        return result

    def aside(self, test: Term, read: Callable[[], T]) -> tuple[T, Bindings]:
        """Reads one branch, and takes back what it bound."""
        outer, names = self._replaced, self.scope.names
        replaced = self._replaced = {}
        result = self.guarded(test, read)
        bound: Bindings = {name: names[name] for name in replaced}
        for name, value in replaced.items():
            if value is None:
                del names[name]
            else:
                names[name] = value
        self._replaced = outer
        return result, bound

    def join(self, test: Term, then: Bindings, otherwise: Bindings) -> None:
        """A name that only one branch binds has that value, or else using it fails anyway."""
        for name in {**then, **otherwise}:
            before = self.scope.names.get(name)
            one, other = then.get(name, before), otherwise.get(name, before)
            if one is not None and other is not None:
                self.bind(name, choose(test, one, other))
            elif (value := other if one is None else one) is not None:
                self.bind(name, value)

    def for_each(self, choice: Choice, read: Callable[[Value], Value]) -> Value:
        then = self.guarded(choice.test, lambda: read(choice.then))
        otherwise = self.guarded(negated(choice.test), lambda: read(choice.otherwise))
        return choose(choice.test, then, otherwise)
