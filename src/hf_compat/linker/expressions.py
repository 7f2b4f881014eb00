"""Compiles expressions into nested tuples, noting each use of a name on the way."""

import ast
import re
from typing import Any, NamedTuple

from hf_compat.index.extract.skeleton import dotted

Expr = tuple[Any, ...]  # its kind, then its parts; evaluation.py has a method for each kind
OPAQUE: Expr = ("opaque",)
_LONGEST_LITERAL = 24
_LOGGING = re.compile(r"(^|\.)(_?logger|logging|warnings|LOG)\.|^print$")
_MUTATING = {"append", "extend", "insert", "add", "update", "remove", "pop", "setdefault", "clear"}


class Shape(NamedTuple):
    """The arguments of a call, as far as fitting a signature goes."""

    positional: int
    keywords: tuple[str, ...]
    all_known: bool  # nothing is unpacked
    callbacks: tuple[tuple[int | str, str], ...]  # where `self.method` is passed, and which


class ExpressionCompiler:
    """A guard is (parent, kind, detail), and holds only where its parent does. Guard 0 always does.

    A use is (kind, guard, line, caught, *details), where `caught` says that a handler absorbs
    its failure. A binding is (guard, expression).
    """

    def __init__(self) -> None:
        self.guards: list[Expr] = [(0, "always", None)]
        self.uses: list[Expr] = []
        self.bindings: list[tuple[int, Expr]] = []
        self.names: dict[str, list[int]] = {}
        self.caught = False
        self.shift = 0  # from the lines of the tree at hand to those of its file
        self._loaded: set[tuple[str, int]] = set()

    def guard(self, parent: int, kind: str, detail: object = None) -> int:
        self.guards.append((parent, kind, detail))
        return len(self.guards) - 1

    def bind(self, name: str, guard: int, value: Expr) -> None:
        self.names.setdefault(name, []).append(len(self.bindings))
        self.bindings.append((guard, value))

    def use(self, kind: str, guard: int, node: ast.stmt | ast.expr, *details: object) -> None:
        self.uses.append((kind, guard, node.lineno + self.shift, self.caught, *details))

    def variable(self, name: str, guard: int) -> Expr:
        """The bindings that may be current, newest first, and whether the last surely is."""
        candidates = []
        for binding in reversed(self.names.get(name, ())):
            candidates.append(binding)
            above, at = guard, self.bindings[binding][0]
            while above > at:
                above = self.guards[above][0]
            if above == at:
                return ("variable", name, tuple(candidates), True)
        return ("variable", name, tuple(candidates), False)

    def expression(self, node: ast.AST | None, guard: int) -> Expr:
        if isinstance(node, ast.Constant):
            short = not isinstance(node.value, str) or len(node.value) < 400
            return ("constant", node.value) if short and node.value is not ... else OPAQUE
        if isinstance(node, ast.Name | ast.Attribute):
            return self._load(node, guard)
        if isinstance(node, ast.Call):
            return self._call(node, guard)
        if isinstance(node, ast.BoolOp):
            kind, passes = ("and", "if") if isinstance(node.op, ast.And) else ("or", "unless")
            result = last = self.expression(node.values[0], guard)
            for each in node.values[1:]:
                guard = self.guard(guard, passes, last)
                result = (kind, result, last := self.expression(each, guard))
            return result
        if isinstance(node, ast.IfExp):
            test = self.expression(node.test, guard)
            then = self.expression(node.body, self.guard(guard, "if", test))
            otherwise = self.expression(node.orelse, self.guard(guard, "unless", test))
            return ("conditional", test, then, otherwise)
        if isinstance(node, ast.NamedExpr):
            self.bind(node.target.id, guard, value := self.expression(node.value, guard))
            return value
        if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            self.expression(node.generators[0].iter, guard)
            return OPAQUE
        if node is None or isinstance(node, ast.Lambda):
            return OPAQUE
        return self._composite(node, guard)

    def _composite(self, node: ast.AST, guard: int) -> Expr:
        children = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        parts = tuple(self.expression(each, guard) for each in children)
        if isinstance(node, ast.Compare):
            links = zip(node.ops, parts, parts[1:], strict=False)
            first, *rest = (("compare", type(op).__name__, a, b) for op, a, b in links)
            return ("and", first, rest[0]) if len(rest) == 1 else OPAQUE if rest else first
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ("not", *parts)
        if isinstance(node, ast.Subscript):
            return ("item", *parts)
        if isinstance(node, ast.Slice) and not node.step:
            ends = iter(parts)
            low, high = (
                next(ends) if each else ("constant", None) for each in (node.lower, node.upper)
            )
            return ("slice", low, high)
        if isinstance(node, ast.FormattedValue):
            return parts[0]
        if isinstance(node, ast.JoinedStr):
            return ("text", *parts)
        if len(parts) > _LONGEST_LITERAL or any(isinstance(each, ast.Starred) for each in children):
            return OPAQUE
        # An empty list or dict is there to be filled.
        if isinstance(node, ast.Tuple) or (isinstance(node, ast.List | ast.Set) and parts):
            return ("tuple", *parts)
        if isinstance(node, ast.Dict) and parts and all(node.keys):
            return ("table", *parts)
        return OPAQUE

    def _chain(self, node: ast.expr, guard: int) -> Expr:
        if isinstance(node, ast.Name):
            return self.variable(node.id, guard)
        if isinstance(node, ast.Attribute):
            return ("attribute", self._chain(node.value, guard), node.attr)
        return self.expression(node, guard)

    def _load(self, node: ast.Name | ast.Attribute, guard: int) -> Expr:
        value, name = self._chain(node, guard), dotted(node)
        is_bound = value[0] == "variable" and value[3]
        is_own = name.startswith("self.") and name.count(".") == 1
        if name and not is_bound and not is_own and (name, guard) not in self._loaded:
            self._loaded.add((name, guard))
            self.use("load", guard, node, value)
        return value

    def _call(self, node: ast.Call, guard: int) -> Expr:
        name = dotted(node.func)
        if _LOGGING.search(name):
            return OPAQUE
        callee = self.expression(node.func, guard)
        arguments = tuple(self.expression(each, guard) for each in node.args)
        keywords = tuple((each.arg, self.expression(each.value, guard)) for each in node.keywords)
        owner, _, method = name.rpartition(".")
        if method in _MUTATING and owner in self.names:
            self.bind(owner, guard, OPAQUE)
        plain = [each for each in node.args if not isinstance(each, ast.Starred)]
        named = {each.arg: each.value for each in node.keywords if each.arg}
        passed: list[tuple[int | str, ast.expr]] = [*enumerate(node.args), *named.items()]
        shape = Shape(
            len(plain),
            tuple(named),
            len(plain) + len(named) == len(arguments) + len(keywords),
            tuple(
                (where, each.attr)
                for where, each in passed
                if isinstance(each, ast.Attribute) and dotted(each.value) == "self"
            ),
        )
        value = ("call", callee, arguments, keywords) if shape.all_known else OPAQUE
        self.use("call", guard, node, callee, tuple(shape), value)
        return value
