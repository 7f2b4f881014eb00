"""Compiles a module's or a function's statements into guards, bindings and uses."""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hf_compat.index.extract.members import parse_header, targets
from hf_compat.index.extract.skeleton import (
    STRUCTURE,
    Function,
    dotted,
    parse_function,
    skeleton,
    strings,
)
from hf_compat.linker.expressions import OPAQUE, Expr, ExpressionCompiler

REVISION = 2  # raise it when scopes change, so that cached ones are compiled again
OFFERED = "?"  # before a name: a variable that is bound where a lazy package offers that name
_ABSORBS = re.compile(r"Import|NotFound|Exception$|AttributeError|RuntimeError|TypeError|NameError")
_ON_FAILED_IMPORT = re.compile(r"Import|NotFound|NotAvailable|Exception$|AttributeError")
_GLOBAL = re.compile(r"global +([\w, ]+)\n")
_SELF_SET = re.compile(r"self\.(\w+)(?:: [^=\n]+)? = (?!None\n)([\w.]*)(\(?)")
_PATCH = re.compile(
    r"\n *(?!self\.)\w[\w.]*\.(\w+) = |(?:setattr\([\w.]+, |modules\[)f?[\"']([\w.]+)"
)


class Scope(NamedTuple):
    guards: list[Expr]
    uses: list[Expr]
    bindings: list[tuple[int, Expr]]
    names: dict[str, Expr]  # each variable as it stands at the end
    returns: list[tuple[int, Expr]]
    parameters: list[tuple[str, Expr | None]]  # of a function, each with its default
    lines: dict[str, tuple[int, int]]  # by qualified name, the first line and the number of lines
    instances: dict[str, str]  # `Class.attribute` -> what is always called to make its value
    patches: list[str]  # the names that it sets on other objects, anywhere in the file
    is_open: bool  # a star import, or a file that cannot be parsed
    is_lazy: bool


def compile_module(source: bytes) -> Scope:
    compiler, parsed = _Compiler(), skeleton(source)
    text = source.decode(errors="replace")
    compiler.is_open = parsed is None
    if parsed:
        compiler.texts = parsed.functions
        compiler.lazy_annotations = "from __future__ import annotations" in text
        declared = " ".join(_GLOBAL.findall(text)).replace(",", " ")
        compiler.changed_elsewhere = set(declared.split())
        compiler.block(parsed.tree.body, 0)
    patches = {name or text.rpartition(".")[2] for name, text in _PATCH.findall(text)}
    is_lazy = "LazyModule(" in text or "__getattr__" in compiler.names
    return compiler.finish([])._replace(patches=sorted(patches), is_lazy=is_lazy)


def compile_function(text: str) -> Scope:
    """Lines count from the `def`, which is 0. A generator's body does not run when it is called."""
    compiler, node = _Compiler(), parse_function(text)
    if not isinstance(node, ast.FunctionDef) or re.search(r"\n *(\w+ = )?yield\b", text):
        compiler.returns.append((0, OPAQUE))
        return compiler.finish([])
    compiler.shift, compiler.lazy_annotations, compiler.in_function = -node.lineno, True, True
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    pairs = zip(positional + arguments.kwonlyargs, defaults + arguments.kw_defaults, strict=True)
    parameters = [
        (each.arg, _Compiler().expression(value, 0) if value else None) for each, value in pairs
    ]
    for name, _ in parameters:
        compiler.bind(name, 0, ("parameter", name))
    for each in filter(None, (arguments.vararg, arguments.kwarg)):
        compiler.bind(each.arg, 0, OPAQUE)
    compiler.block(node.body, 0)
    return compiler.finish(parameters)


@lru_cache(100_000)
def _evaluated_in_header(node: Function, annotations: bool) -> list[ast.expr]:
    arguments = node.args
    found = [*arguments.defaults, *arguments.kw_defaults]
    if annotations:
        found += [each.annotation for each in (*arguments.args, *arguments.kwonlyargs)]
        found.append(node.returns)
    return [each for each in found if each and not isinstance(each, ast.Constant)]


class _Compiler(ExpressionCompiler):
    def __init__(self) -> None:
        super().__init__()
        self.texts: dict[int, str] = {}
        self.returns: list[tuple[int, Expr]] = []
        self.changed_elsewhere: set[str] = set()
        self.lazy_annotations = self.in_function = self.is_open = False
        self._lines: dict[str, tuple[int, int]] = {}
        self._instances: dict[str, str] = {}
        self._exits: list[tuple[str, int]] = []  # ways out of the statement at hand, with guards
        self._tries = 0
        self._class = ""

    def finish(self, parameters: list[tuple[str, Expr | None]]) -> Scope:
        for name in self.changed_elsewhere:
            self.bind(name, 0, OPAQUE)
        names = {name: self.variable(name, 0) for name in self.names}
        made = {name: callee for name, callee in self._instances.items() if callee}
        return Scope(
            self.guards, self.uses, self.bindings, names, self.returns, parameters,
            self._lines, made, [], self.is_open, False,
        )  # fmt: skip

    def variable(self, name: str, guard: int) -> Expr:
        return OPAQUE if name in self.changed_elsewhere else super().variable(name, guard)

    def block(self, body: Iterable[ast.stmt], guard: int) -> int:
        """Gives the guard at its end."""
        for node in body:
            before = len(self._exits)
            after = self._statement(node, guard)
            if isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break):
                return self.guard(guard, "not", 0)
            if after is not None:
                guard = after
                continue
            for way, taken in self._exits[before:]:
                # After an undecided `raise`, the program either goes on or has failed already.
                guard = self.guard(guard, "not surely" if way == "raise" else "not", taken)
        return guard

    def _attempt(self, guard: int, first_use: int) -> int:
        """Inside `try`, what follows needs the uses since `first_use` to have worked."""
        if not self._tries or first_use == len(self.uses):
            return guard
        failed = self.guard(guard, "fails", (first_use, len(self.uses)))
        self._exits.append(("failure", failed))
        return self.guard(guard, "not", failed)

    def _statement(self, node: ast.stmt, guard: int) -> int | None:
        """Gives the guard after a simple statement."""
        first = len(self.uses)
        for name in _offered(node) if guard else ():
            self.bind(f"{OFFERED}{name}", guard, ("constant", True))
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._import(node, guard)
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            if isinstance(node, ast.AnnAssign) and not self.lazy_annotations:
                self.expression(node.annotation, guard)
            value = self.expression(node.value, guard)
            guard = self._attempt(guard, first)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if node.value:
                    self._assign(
                        target, OPAQUE if isinstance(node, ast.AugAssign) else value, guard
                    )
            return guard
        if isinstance(node, ast.Expr | ast.Assert):
            self.expression(node.value if isinstance(node, ast.Expr) else node.test, guard)
            if isinstance(node, ast.Assert) and self._tries:
                self.use("call", guard, node, OPAQUE, (0, (), False, ()), OPAQUE)
            return self._attempt(guard, first)
        if isinstance(node, ast.Return):
            value = self.expression(node.value or ast.Constant(None), guard)
            guard = self._attempt(guard, first)
            self.returns.append((guard, value))
            self._exits.append(("return", guard))
        elif isinstance(node, ast.Raise):
            self._raise(node, guard)
        elif isinstance(node, ast.Continue | ast.Break):
            self._exits.append(("loop", guard))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            self.changed_elsewhere.update(node.names)
        elif isinstance(node, Function | ast.ClassDef):
            self._define(node, guard)
        else:
            self._compound(node, guard)
        return None

    def _compound(self, node: ast.stmt, guard: int) -> None:
        first = len(self.uses)
        if isinstance(node, ast.If):
            if not dotted(node.test).endswith("TYPE_CHECKING"):
                test = self.expression(node.test, guard)
                guard = self._attempt(guard, first)
                self.block(node.body, self.guard(guard, "if", test))
                guard = self.guard(guard, "unless", test)
            self.block(node.orelse, guard)
        elif isinstance(node, ast.Try):
            self._try(node.body, node.handlers, node.orelse, guard)
            self.block(node.finalbody, guard)
        elif isinstance(node, ast.With):
            for item in node.items:
                self.expression(item.context_expr, guard)
                self._assign(item.optional_vars, OPAQUE, guard)
            if "suppress" in dotted(getattr(node.items[0].context_expr, "func", node)):
                self._try(node.body, [ast.ExceptHandler(None, None, [])], [], guard)
            else:
                self.block(node.body, guard)
        elif isinstance(node, ast.For | ast.While | ast.Match):
            self.expression(getattr(node, "iter", None), guard)
            inside, before = self.guard(guard, "if", OPAQUE), len(self._exits)
            for each in ast.walk(node):  # a later round sees what an earlier one bound
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                    self.bind(each.id, inside, OPAQUE)
            for part in getattr(node, "cases", [node]):
                self.block(part.body, inside)
            self.block(getattr(node, "orelse", ()), self.guard(guard, "if", OPAQUE))
            self._exits[before:] = [each for each in self._exits[before:] if each[0] != "loop"]

    def _try(
        self,
        body: list[ast.stmt],
        handlers: list[ast.ExceptHandler],
        rest: list[ast.stmt],
        guard: int,
    ) -> None:
        kinds = [[dotted(each) for each in _listed(one.type)] or ["Exception"] for one in handlers]
        absorbs = any(
            any(map(_ABSORBS.search, names)) and not any(isinstance(s, ast.Raise) for s in one.body)
            for one, names in zip(handlers, kinds, strict=True)
        )
        before, outer = len(self._exits), self.caught
        self.caught, self._tries = outer or absorbs, self._tries + bool(handlers)
        end = self.block(body, guard)
        self.caught, self._tries = outer, self._tries - bool(handlers)
        if not handlers:
            return
        failures = tuple(taken for way, taken in self._exits[before:] if way == "failure")
        self._exits[before:] = [each for each in self._exits[before:] if each[0] != "failure"]
        self.block(rest, end)
        failed = self.guard(guard, "any", failures)
        for handler, names in zip(handlers, kinds, strict=True):
            is_sure = handler is handlers[0] and any(map(_ON_FAILED_IMPORT.search, names))
            inside = failed if is_sure else self.guard(failed, "if", OPAQUE)
            if handler.name:
                self.bind(handler.name, inside, OPAQUE)
            uses = len(self.uses)
            self.block(handler.body, inside)
            if not absorbs:  # the failure in the body is the one to report
                self.uses[uses:] = [(*each[:3], True, *each[4:]) for each in self.uses[uses:]]

    def _raise(self, node: ast.Raise, guard: int) -> None:
        if isinstance(node.exc, ast.Call) and node.exc.args and not self._tries:
            uses = len(self.uses)
            message = self.expression(node.exc.args[0], guard)
            del self.uses[uses:]
            self.use("raise", guard, node, dotted(node.exc.func).rpartition(".")[2], message)
        self._exits.append(("failure" if self._tries else "raise", guard))

    def _import(self, node: ast.Import | ast.ImportFrom, guard: int) -> int:
        first, bound = len(self.uses), {}
        if isinstance(node, ast.Import):
            for each in node.names:
                self.use("import", guard, node, each.name, ())
                root = each.name.partition(".")[0]
                bound[each.asname or root] = ("imported", each.name if each.asname else root, "")
        else:
            module = "." * node.level + (node.module or "")
            names = [each for each in node.names if each.name != "*"]
            self.is_open |= not names
            self.use("import", guard, node, module, tuple(each.name for each in names))
            bound = {each.asname or each.name: ("imported", module, each.name) for each in names}
        guard = self._attempt(guard, first)
        for name, value in bound.items():
            self.bind(name, guard, value)
        return guard

    def _assign(self, target: ast.expr | None, value: Expr, guard: int) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            starred = any(isinstance(each, ast.Starred) for each in target.elts)
            for at, each in enumerate(target.elts):
                self._assign(each, OPAQUE if starred else ("item", value, ("constant", at)), guard)
        elif isinstance(target, ast.Subscript) and dotted(target.value) in self.names:
            self.bind(dotted(target.value), guard, OPAQUE)
        elif target:
            for name in targets(target):
                self.bind(name, guard, value)
                self._lines.setdefault(self._class + name, (target.lineno, 1))

    def _define(self, node: Function | ast.ClassDef, guard: int) -> None:
        qualname, text = self._class + node.name, self.texts.get(node.lineno, "")
        self._lines[qualname] = (node.lineno, text.count("\n"))
        for decorator in node.decorator_list:
            self.expression(decorator, guard)
        if isinstance(node, ast.ClassDef):
            for base in node.bases:
                self.expression(base, guard)
            outer, names = self._class, {name: list(each) for name, each in self.names.items()}
            self._class = f"{qualname}."
            self.block(node.body, guard)
            self._class, self.names = outer, names
        elif text and (header := parse_header(text)[0]):
            self.shift = node.lineno - header.lineno
            for each in _evaluated_in_header(header, not self.lazy_annotations):
                self.expression(each, guard)
            self.shift = 0
            for name, callee, called in _SELF_SET.findall(text) if self._class else ():
                key, callee = self._class + name, callee if called else ""
                self._instances[key] = callee if self._instances.get(key, callee) == callee else ""
        is_local = self.in_function or self._class
        self.bind(node.name, guard, OPAQUE if is_local else ("imported", "", node.name))


def _offered(node: ast.stmt) -> list[str]:
    """The names that a statement adds to a lazy package's table."""
    if isinstance(node, ast.Assign):
        entry, names = node.targets[0], node.value
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and call.args:
        entry, names = getattr(call.func, "value", call), call.args[0]
    else:
        return []
    is_entry = isinstance(entry, ast.Subscript) and dotted(entry.value) == STRUCTURE
    return strings(names) if is_entry else []


def _listed(node: ast.expr | None) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node] if node else []
