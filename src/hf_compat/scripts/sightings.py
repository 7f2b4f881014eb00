"""The places in a user's code that meet a behaviour of matrix/behaviours.toml."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from hf_compat.catalog.behaviours import Seen
from hf_compat.scripts.reader.uses import Place

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)
_LOOKS_FIRST = re.compile(r"(?i)version|hasattr|isinstance|getattr")
_MAKES_A_DATASET = re.compile(r"(load_dataset|load_from_disk|Dataset\.from_\w+)$")
_KEEPS_A_DATASET = {"map", "filter", "select", "shuffle", "sort", "remove_columns", "rename_column"}
_OF_AN_OUTPUT = {
    "pooler_output",
    "last_hidden_state",
    "input_ids",
    "attention_mask",
    "items",
    "keys",
}
_OF_BOTH = {"to", "cuda", "cpu"}
_OF_A_COLUMN = {"features", "source", "column_name", "index", "count"}
_NEED_A_LIST = re.compile(r"(?i)tokenizer$|^json\.dumps?$|^torch\.(stack|cat)$|^train_test_split$")
_TAKE_A_PLAIN_VALUE = re.compile(r"^(torch|F|np)\.|\.(generate|decode|batch_decode)$")


class Sighting(NamedTuple):
    node: ast.expr | ast.stmt
    place: Place
    is_sure: bool  # the code evidently relies on the old behaviour
    lines: range  # of the function around it


def place_of(node: ast.AST, file: str, cell: int, at_end: bool = False) -> Place:
    names = ("end_lineno", "end_col_offset") if at_end else ("lineno", "col_offset")
    return Place(file, cell, getattr(node, names[0]), getattr(node, names[1]))


class Tree:
    """A file, or a notebook with its cells in one scope."""

    def __init__(self, file: str, cells: list[tuple[int, ast.Module]]) -> None:
        self.file, self.text_of = file, cache(ast.unparse)
        self.parents: dict[ast.AST, ast.AST] = {}
        self.cells: dict[ast.AST, int] = {}
        self.nodes: dict[type, list[ast.AST]] = defaultdict(list)
        self._top = ast.Module([each for _, tree in cells for each in tree.body], [])
        for cell, tree in cells:
            for node in ast.walk(tree):
                self.cells[node] = cell
                self.nodes[type(node)].append(node)
                parent = self._top if node is tree else node
                self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), parent))

    @property
    def calls(self) -> list[ast.Call]:
        return [each for each in self.nodes[ast.Call] if isinstance(each, ast.Call)]

    def start(self, node: ast.AST) -> Place:
        return place_of(node, self.file, self.cells[node])

    def end(self, node: ast.AST) -> Place:
        return place_of(node, self.file, self.cells[node], at_end=True)

    @cached_property
    def imported(self) -> dict[str, str]:
        found = {}
        for node in (*self.nodes[ast.Import], *self.nodes[ast.ImportFrom]):
            for each in getattr(node, "names", ()):
                if isinstance(node, ast.ImportFrom):
                    found[each.asname or each.name] = f"{'.' * node.level}{node.module}.{each.name}"
                elif each.asname or "." not in each.name:
                    found[each.asname or each.name] = each.name
        return found

    def dotted(self, node: ast.expr) -> str:
        """From its package on. Empty if its first name is not imported."""
        first, dot, rest = self.text_of(node).partition(".")
        return self.imported[first] + dot + rest if first in self.imported else ""

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def scope(self, node: ast.AST) -> ast.AST:
        return next(each for each in self.above(node) if isinstance(each, _SCOPES))

    def lines_around(self, node: ast.AST) -> range:
        scope = self.scope(node)
        return range(getattr(scope, "lineno", 1), getattr(scope, "end_lineno", 10**9) + 1)

    @cached_property
    def _names(self) -> dict[tuple[ast.AST, str], list[ast.Name]]:
        found = defaultdict(list)
        for each in self.nodes[ast.Name]:
            if isinstance(each, ast.Name):
                found[self.scope(each), each.id].append(each)
        return {key: sorted(names, key=self.start) for key, names in found.items()}

    def value_of(self, node: ast.expr) -> ast.expr | None:
        """For a name: what was last assigned to it in its scope."""
        if not isinstance(node, ast.Name):
            return node
        names = self._names[self.scope(node), node.id]
        assigned = (self.parents[e] for e in names if isinstance(e.ctx, ast.Store))
        before = [each for each in assigned if self._is_before(each, node)]
        last = before[-1] if before else None
        return last.value if isinstance(last, ast.Assign) else None

    def _is_before(self, node: ast.AST, other: ast.AST) -> bool:
        return not isinstance(node, ast.Assign) or self.end(node) <= self.start(other)

    def readings(self, node: ast.expr) -> Iterator[ast.expr]:
        """The value itself, or each use of the name that it is given, up to its next value."""
        match self.parents[node]:
            case ast.Assign([ast.Name(name)]):
                for each in self._names[self.scope(node), name]:
                    if isinstance(each.ctx, ast.Load) and self.value_of(each) is node:
                        yield from self.readings(each) if self._is_moved(each) else [each]
            case ast.Attribute(attr=name) as method if name in _OF_BOTH:
                if isinstance(call := self.parents[method], ast.Call):
                    yield from self.readings(call)
            case _:
                yield node

    def _is_moved(self, node: ast.expr) -> bool:
        return getattr(self.parents[node], "attr", "") in _OF_BOTH

    def is_guarded(self, node: ast.AST) -> bool:
        tests = (e.test for e in self.above(node) if isinstance(e, ast.If | ast.IfExp))
        is_tried = any(isinstance(each, ast.Try) and each.handlers for each in self.above(node))
        return is_tried or any(_LOOKS_FIRST.search(self.text_of(each)) for each in tests)

    def sightings(self, seen: Seen) -> Iterator[Sighting]:
        for node in self._matches(seen):
            is_plain = self._is_taken(node, seen.taken_as) if seen.taken_as else True
            if is_plain is not False and not self.is_guarded(node):
                lines = self.lines_around(node)
                yield Sighting(node, self.start(node), bool(is_plain and seen.is_sure), lines)

    def _matches(self, seen: Seen) -> Iterator[ast.expr | ast.stmt]:
        if seen.call:
            yield from (each for each in self.calls if self._is_call(each, seen))
        written = (
            (seen.attribute, ast.Attribute, ast.Load),
            (seen.assigned, ast.Attribute, ast.Store),
            (seen.expression, ast.Subscript, ast.Load),
            (seen.expression, ast.Compare, ast.Load),
            (seen.text, ast.Constant, ast.Load),
        )
        for pattern, kind, context in written:
            for node in self.nodes[kind] if pattern else ():
                is_so_used = isinstance(getattr(node, "ctx", ast.Load()), context)
                if is_so_used and re.search(pattern, self.text_of(node)):
                    assert isinstance(node, ast.expr)
                    yield node
        for node in self.nodes[ast.ImportFrom] if seen.imports else ():
            if isinstance(node, ast.ImportFrom) and re.search(seen.imports, node.module or ""):
                yield node
        for node in self.nodes[ast.Assign] if seen.listed else ():
            match node:
                case ast.Assign([ast.Name(seen.listed)], ast.List([_, *_])):
                    yield node
        for node in self.nodes[ast.FunctionDef] if seen.callback else ():
            if isinstance(node, ast.FunctionDef) and self._requires(node, seen.callback):
                yield node
        for node in self.nodes[ast.Subscript] if seen.column else ():
            if isinstance(node, ast.Subscript) and self._is_column(node):
                yield from [node] if any(map(self._needs_a_list, self.readings(node))) else []

    def _is_call(self, call: ast.Call, seen: Seen) -> bool:
        if not re.search(seen.call, self.text_of(call.func)):
            return False
        if seen.of and self.dotted(call.func).partition(".")[0] != seen.of:
            return False
        given = arguments_of(call)
        switch = given.get(seen.unless)
        if switch is not None and self.text_of(switch) != "True":
            return False
        if seen.lacking and not self.evidently_lacks(call, seen.lacking):
            return False
        if seen.returns_list and not self._returns_list(given.get(seen.returns_list)):
            return False
        return all(
            any(re.fullmatch(key, k) and re.search(value, self.text_of(given[k])) for k in given)
            for key, value in seen.having.items()
        )

    def evidently_lacks(self, call: ast.Call, keywords: tuple[str, ...]) -> bool:
        for each in call.keywords:
            value = None if each.arg else self.value_of(each.value)
            is_dict = isinstance(value, ast.Dict) and None not in value.keys
            is_dict |= isinstance(value, ast.Call) and self.text_of(value.func) == "dict"
            # A dict may be filled anywhere in its scope.
            text = "" if each.arg else self.text_of(self.scope(call))
            is_unknown = not each.arg and (not is_dict or "**" in self.text_of(value or call))
            if is_unknown or each.arg in keywords or _fills(text, keywords, value):
                return False
        return True

    def _returns_list(self, function: ast.expr | None) -> bool:
        named = (e for e in self.nodes[ast.FunctionDef] if function is not None)
        for each in (e for e in named if getattr(e, "name", "") == getattr(function, "id", None)):
            returned = [e.value for e in ast.walk(each) if isinstance(e, ast.Return) and e.value]
            values = map(self.value_of, returned)
            return bool(returned) and all(isinstance(e, ast.List | ast.ListComp) for e in values)
        return False

    def _requires(self, method: ast.FunctionDef, name: str) -> bool:
        bases = getattr(self.parents[method], "bases", ())
        required = method.args.args[: len(method.args.args) - len(method.args.defaults)]
        is_hook = method.name.startswith("on_") and name in (each.arg for each in required)
        return is_hook and any(self.dotted(each).endswith(".TrainerCallback") for each in bases)

    def _is_taken(self, node: ast.AST, kind: str) -> bool | None:
        """None where no use tells."""
        found = (
            [self._use(each, kind) for each in self.readings(node)]
            if isinstance(node, ast.expr)
            else []
        )
        return False if False in found else True in found or None

    def _use(self, node: ast.expr, kind: str) -> bool | None:
        match self.parents[node]:
            case ast.Subscript(value, key) if value is node:
                return not (isinstance(key, ast.Constant) and isinstance(key.value, str))
            case ast.Call(ast.Name("isinstance" | "hasattr" | "getattr")):
                return False
            case _ if kind == "indexed":
                return None
            case ast.keyword(None):
                return False
            case ast.Attribute(attr=name):
                return name not in _OF_AN_OUTPUT
            case ast.BinOp() | ast.keyword("input_ids"):
                return True
            case ast.Call(function) if _TAKE_A_PLAIN_VALUE.search(self.text_of(function)):
                return True
        return None

    def _is_column(self, node: ast.Subscript) -> bool:
        is_named = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
        return is_named and isinstance(node.ctx, ast.Load) and self._kind(node.value) == "dataset"

    def _kind(self, node: ast.expr, depth: int = 0) -> str:
        """A dataset, a dict of splits, or nothing that is known."""
        match self.value_of(node) if depth < 20 else None:
            case ast.Call(function, _, keywords) if _MAKES_A_DATASET.search(self.dotted(function)):
                name, has_split = self.text_of(function), any(e.arg == "split" for e in keywords)
                is_one = has_split or ".from_" in name
                return "dataset" if is_one else "splits" if name.endswith("dataset") else ""
            case ast.Call(ast.Attribute(owner, method)) if method in _KEEPS_A_DATASET:
                return self._kind(owner, depth + 1)
            case ast.Subscript(owner) if self._kind(owner, depth + 1) == "splits":
                return "dataset"
        return ""

    def _needs_a_list(self, node: ast.expr) -> bool:
        match self.parents[node]:
            case ast.BinOp(op=ast.Add() | ast.Mult()):
                return True
            case ast.Attribute(attr=name):
                return name not in _OF_A_COLUMN
            case ast.Call(function, [first, *_]) if first is node:
                return bool(_NEED_A_LIST.search(self.text_of(function)))
        return False


def arguments_of(call: ast.Call) -> dict[str, ast.expr]:
    by_position = {str(at): each for at, each in enumerate(call.args)}
    return by_position | {each.arg: each.value for each in call.keywords if each.arg}


def _fills(scope: str, keywords: tuple[str, ...], value: ast.expr | None) -> bool:
    written = ast.unparse(value) if value else ""
    stores = "|".join(rf"\['{e}'\] =|update\(.*\b{e}\b|setdefault\('{e}'" for e in keywords)
    return any(re.search(rf"\b{e}\b", written) for e in keywords) or bool(re.search(stores, scope))
