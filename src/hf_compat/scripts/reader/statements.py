"""Control flow: which guard each line runs under, and which errors are caught there."""

import ast
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from hf_compat.scripts.reader import handlers
from hf_compat.scripts.reader.definitions import Definitions
from hf_compat.scripts.reader.frames import Bindings
from hf_compat.scripts.reader.terms import (
    FALSE,
    FLAG,
    NONE,
    OPAQUE,
    TRUE,
    UNKNOWN,
    Term,
    both,
    negated,
    term,
)
from hf_compat.scripts.reader.uses import Use
from hf_compat.scripts.reader.values import ListValue, Trace, as_term

MOST_TRIED = 24  # needs in one `try` that decide whether its handler runs
_ALL_ERRORS = frozenset({"ModuleNotFoundError", "ImportError", "AttributeError", "TypeError"})
_CATCHES = {
    "Exception": _ALL_ERRORS,
    "BaseException": _ALL_ERRORS,
    "ImportError": frozenset({"ImportError", "ModuleNotFoundError"}),
    **{each: frozenset({each}) for each in ("ModuleNotFoundError", "AttributeError", "TypeError")},
}
ERROR_OF = {
    "import": "ModuleNotFoundError",
    "from": "ImportError",
    "attr": "AttributeError",
    **dict.fromkeys(("keyword", "arguments", "override"), "TypeError"),
}


class Statements(Definitions):
    _in_loop = False

    def run(self, body: list[ast.stmt]) -> str:
        for node in body:
            if ending := _READERS.get(type(node), Statements._other)(self, node):
                return ending
        return ""

    def _other(self, node: ast.stmt) -> None:
        for each in ast.iter_child_nodes(node):
            if isinstance(each, ast.expr):
                self.evaluate(each)

    def _may_end(self, node: ast.Expr | ast.Raise) -> str:
        self._other(node)
        if handlers.succeeds(node):
            self.end_if(TRUE)
            return "return"
        return "raise" if handlers.exits(node) else ""

    def _return(self, node: ast.Return) -> str:
        self.returns.append((self.guard, self.evaluate(node.value) if node.value else NONE))
        return "return"

    def _if(self, node: ast.If) -> str:
        test = self.test(node.test)
        if test is TRUE or test is FALSE:
            return self.run(node.body if test is TRUE else node.orelse)

        def then() -> str:
            self._narrow(node.test)
            return self.run(node.body)

        return self._branches(test, then, lambda: self.run(node.orelse))

    def _narrow(self, test: ast.expr) -> None:
        """After `isinstance(cache, Cache)`, the class is evident."""
        is_and = type(test) is ast.BoolOp and type(test.op) is ast.And
        for each in getattr(test, "values", ()) if is_and else (test,):
            match each:
                case ast.Call(ast.Name("isinstance"), [ast.Name(name), kind]):
                    if self.look_up(name) is UNKNOWN:
                        self.bind(name, self.annotated(kind))

    def _branches(self, test: Term, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        before = self.guard
        (ends, goes_on), bound = self.aside(test, lambda: (then(), self.guard))
        (other_ends, other_goes_on), other = self.aside(
            negated(test), lambda: (otherwise(), self.guard)
        )
        if ends and other_ends:
            return "raise" if ends == other_ends == "raise" else "return"
        if not ends and not other_ends:
            self.join(test, bound, other)
            if (goes_on, other_goes_on) != (both(before, test), both(before, negated(test))):
                self.guard = term("if", test, goes_on, other_goes_on)  # one may return further in
            return ""
        self._keep(other if ends else bound)
        # Code that refuses bad input still runs the rest whenever it is of any use.
        expected = both(before, negated(test) if ends else test)
        rest = other_goes_on if ends else goes_on
        self.guard = before if (ends or other_ends) == "raise" and rest == expected else rest
        return ""

    def _keep(self, bound: Bindings) -> None:
        self.join(TRUE, bound, bound)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        """The body is read once, as a turn that does happen."""
        outer, was_in_loop = self.guard, self._in_loop
        if not was_in_loop:
            self._forget_constants(node)
        if isinstance(node, ast.While):
            if self.test(node.test) is FALSE and type(node.test) is ast.Constant:
                return
        else:
            if self.evaluate(node.iter) == ListValue(()) and type(node.iter) in (
                ast.List,
                ast.Tuple,
            ):
                self.run(node.orelse)
                return
            self.assign(node.target, UNKNOWN)
        self._in_loop = True
        self.run(node.body)
        self.guard, self._in_loop = outer, was_in_loop
        self._branches(FLAG, lambda: self.run(node.orelse), lambda: "")

    def _forget_constants(self, loop: ast.stmt) -> None:
        for name in _assigned(loop):
            if type(old := self.scope.names.get(name)) is Term and old.op == "const":
                self.bind(name, UNKNOWN)

    def _with(self, node: ast.With | ast.AsyncWith) -> str:
        outer = self.caught
        for item in node.items:
            self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, UNKNOWN)
            match item.context_expr:
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [*errors]) if name in (
                    *("suppress", "raises", "assertRaises", "assertRaisesRegex"),
                ):
                    self.caught = self.caught.union(*map(_catches, errors))
        ending = self.run(node.body)
        suppresses, self.caught = self.caught != outer, outer
        return "" if suppresses else ending

    def _match(self, node: ast.Match) -> None:
        subject = as_term(self.evaluate(node.subject))
        test = FLAG if subject is UNKNOWN else OPAQUE
        for case in node.cases:
            for each in ast.walk(case.pattern):
                if name := getattr(each, "name", None):
                    self.bind(name, UNKNOWN)
            self._branches(test, lambda body=case.body: self.run(body), lambda: "")  # type: ignore[misc]

    def _try(self, node: ast.Try) -> str:
        recovering = [e for e in node.handlers if handlers.is_fallback(e, node.body, self.look_up)]
        outer, before = self.caught, self.guard
        caught = frozenset().union(*(_catches(each.type) for each in recovering))
        uses, runs = len(self.trace.uses), len(self.trace.runs)
        returns = len(self.returns)
        self.caught = outer | caught
        ends, bound = self.aside(TRUE, lambda: self.run(node.body))
        self.caught = outer
        tried = Trace(self.trace.uses[uses:], self.trace.runs[runs:])
        works = self._works(node.body, tried, caught) if recovering else TRUE
        self.returns[returns:] = [(both(g, works), value) for g, value in self.returns[returns:]]

        def then() -> str:
            self._keep(bound)
            return ends or self.run(node.orelse)

        def otherwise() -> str:
            # The handler that takes a library's errors is the one that the stack decides.
            main = next((each for each in recovering if _catches(each.type)), recovering[0])
            for each in recovering:
                if each.name:
                    self.bind(each.name, UNKNOWN)
                if each is not main:
                    self.aside(UNKNOWN, lambda body=each.body: self.run(body))  # type: ignore[misc]
            for name in bound:  # using one that the handler leaves unbound fails too
                if self.look_up(name) is None:
                    self.bind(name, NONE)
            return self.run(main.body)

        ending = self._branches(works, then, otherwise) if recovering else then()
        after, self.guard = self.guard, before
        last = self.run(node.finalbody)
        self.guard = after
        return last or ending

    def _works(self, body: list[ast.stmt], tried: Trace, caught: frozenset[str]) -> Term:
        uses = list(islice(_uses_within(tried, set()), 20 * MOST_TRIED))
        needs = list(dict.fromkeys(e.need for e in uses if ERROR_OF[e.need.op] in caught))
        if not needs or len(needs) > MOST_TRIED:
            return UNKNOWN
        modules = [each for node in body for each in _imported_by(node)]
        is_decided = all(each.partition(".")[0] in self.shared.libraries for each in modules)
        return both(term("works", *needs), TRUE if is_decided else UNKNOWN)


def _uses_within(trace: Trace, seen: set[Trace]) -> Iterator[Use]:
    yield from trace.uses
    for each, _, _ in trace.runs:
        if each not in seen and len(seen) < MOST_TRIED:
            seen.add(each)
            yield from _uses_within(each, seen)


def _imported_by(node: ast.stmt) -> list[str]:
    if type(node) is ast.ImportFrom:
        return [node.module or ""]
    return [each.name for each in node.names] if type(node) is ast.Import else []


def _assigned(node: ast.AST) -> Iterator[str]:
    for each in (*getattr(node, "targets", ()), getattr(node, "target", None)):
        yield from (e.id for e in getattr(each, "elts", (each,)) if type(e) is ast.Name)
    for part in ("body", "orelse", "handlers", "finalbody", "cases"):
        for each in getattr(node, part, ()):
            yield from _assigned(each)


def _catches(errors: ast.expr | None) -> frozenset[str]:
    if errors is None:
        return _ALL_ERRORS
    if type(errors) is ast.Tuple:
        return frozenset().union(*map(_catches, errors.elts))
    return _CATCHES.get(getattr(errors, "id", ""), frozenset())


_READERS: dict[type[ast.stmt], Callable[[Any, Any], str | None]] = {
    ast.Expr: Statements._may_end,
    ast.Assign: Statements.read_assignment,
    ast.AnnAssign: Statements.read_annotated,
    ast.AugAssign: Statements.read_augmented,
    ast.Delete: Statements.read_deletion,
    ast.Import: Statements.read_import,
    ast.ImportFrom: Statements.read_import_from,
    ast.ClassDef: Statements.read_class,
    ast.Return: Statements._return,
    ast.Raise: Statements._may_end,
    ast.If: Statements._if,
    ast.Match: Statements._match,
    **dict.fromkeys((ast.Break, ast.Continue), lambda frame, node: "return"),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Statements.read_global),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), Statements.read_function),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), Statements._loop),
    **dict.fromkeys((ast.With, ast.AsyncWith), Statements._with),
    **dict.fromkeys((ast.Try, getattr(ast, "TryStar", ast.Try)), Statements._try),
}
