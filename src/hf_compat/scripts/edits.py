"""Changes to the user's lines, as text. No file is written."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Edit
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.uses import Place, Source

_PLAIN_BASES = re.compile(r"(Dataset|Module|Criteria|Callback|\bobject)$")


class Change(NamedTuple):
    place: Place
    length: int  # in bytes
    text: str


class Editor:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._lines = cache(self._split)
        self._statements = cache(self._parse)

    def _split(self, file: str, cell: int) -> list[str]:
        return next(e.text for e in self._sources[file].cells if e.number == cell).split("\n")

    def _parse(self, file: str) -> dict[tuple[int, int], ast.stmt]:
        """The imports and the function headers, by each of their cells and lines."""
        found: dict[tuple[int, int], ast.stmt] = {}
        for cell, tree in parsing.parse(self._sources[file]):
            for node in _statements_in(tree):
                if isinstance(node, ast.FunctionDef):
                    found[cell, node.lineno] = node
                elif isinstance(node, ast.ImportFrom):
                    lines = range(node.lineno, (node.end_lineno or 0) + 1)
                    found.update({(cell, line): node for line in lines})
        return found

    def mentions(self, name: str, as_key: bool, only_set: bool) -> set[Place]:
        """Where the name is an attribute and, for a dict's key, also text or a keyword."""
        holding = (
            source
            for source in self._sources.values()
            if parsing.is_python(source.name) and any(name in e.text for e in source.cells)
        )
        return {
            Place(source.name, cell, line, column)
            for source in holding
            for cell, tree in parsing.parse(source)
            for node in _outside_own_objects(tree)
            if not (only_set and isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
            for line, column in _mentions(node, name, as_key)
        }

    def line(self, place: Place) -> str:
        lines = self._lines(place.file, place.cell)
        return lines[place.line - 1] if place.line <= len(lines) else ""

    def rest(self, place: Place) -> str:
        return self.line(place).encode(errors="replace")[place.column :].decode(errors="replace")

    def rename(self, place: Place, old: str, new: str) -> list[Change]:
        """Nothing where the name is not written at that place, as with a key in a variable."""
        rest = self.rest(place)
        quotes = len(rest) - len(rest.lstrip("'\""))
        if (
            not rest.startswith(old, quotes)
            or f"_{rest[quotes + len(old) :][:1] or ' '}".isidentifier()
        ):
            return []
        return [Change(replace(place, column=place.column + quotes), len(old.encode()), new)]

    def add_parameters(self, place: Place, names: list[str]) -> list[Change]:
        node = self._statements(place.file).get((place.cell, place.line))
        if not names or not isinstance(node, ast.FunctionDef) or not node.args.args:
            return []
        if not self.rest(place).startswith("def"):
            return []
        last = (node.args.defaults or node.args.args)[-1]
        end = replace(place, line=last.end_lineno or 0, column=last.end_col_offset or 0)
        return [Change(end, 0, "".join(f", {name}=None" for name in names))]

    def move_imports(self, place: Place, home: Callable[[str, str], str | None]) -> list[Change]:
        """`home` gives a name's new dotted place, None if it stays, or nothing if it has none."""
        node = self._statements(place.file).get((place.cell, place.line))
        if not isinstance(node, ast.ImportFrom):
            return []
        homes = {alias: home(node.module or "", alias.name) for alias in node.names}
        moved: dict[str, list[ast.alias]] = defaultdict(list)
        for alias, dotted in homes.items():
            if dotted:
                module, _, name = dotted.rpartition(".")
                known_as = alias.asname or alias.name
                moved[module].append(ast.alias(name, None if known_as == name else known_as))
        start = replace(place, line=node.lineno, column=node.col_offset)
        indent = self.line(start).removesuffix(self.rest(start))
        if not moved or indent.strip() or not self.rest(start).startswith("from"):
            return []
        kept = [alias for alias, dotted in homes.items() if not dotted]
        statements = [_import(module, names) for module, names in moved.items()]
        if node.lineno == node.end_lineno or not kept:
            statements += [_import(node.module or "", kept)] if kept else []
            end = replace(place, line=node.end_lineno or 0, column=node.end_col_offset or 0)
            return self.replace_span(start, end, f"\n{indent}".join(statements))
        if "(" not in self.rest(start):
            return []
        changes = [Change(start, 0, "".join(f"{each}\n{indent}" for each in statements))]
        for alias in filter(homes.get, homes):
            at = replace(place, line=alias.lineno, column=alias.col_offset)
            after = self.rest(replace(at, column=alias.end_col_offset or 0))
            comma = len(after) - len(after.lstrip(", "))
            changes.append(Change(at, (alias.end_col_offset or 0) - at.column + comma, ""))
        return changes

    def replace_span(self, start: Place, end: Place, text: str) -> list[Change]:
        changes = []
        for line in range(start.line, end.line + 1):
            at = start if line == start.line else replace(start, line=line, column=0)
            last = end.column if line == end.line else None
            length = len(self.line(at).encode(errors="replace")[at.column : last])
            changes.append(Change(at, length, text if line == start.line else ""))
        return changes

    def edits(self, changes: Iterable[Change]) -> dict[Change, Edit]:
        """Changes on one line share one edit, so that any set of edits can be applied."""
        by_line = defaultdict(list)
        for change in sorted(set(changes), reverse=True):
            by_line[replace(change.place, column=0)].append(change)
        found = {}
        for place, listed in by_line.items():
            old = self.line(place)
            new = old.encode(errors="replace")
            for at, length, text in listed:
                new = new[: at.column] + text.encode() + new[at.column + length :]
            written = new.decode(errors="replace")
            edit = Edit(
                place.file, place.line, old, written if written.strip() else "", place.cell or None
            )
            found.update(dict.fromkeys(listed, edit))
        return found


def _outside_own_objects(tree: ast.AST) -> Iterator[ast.AST]:
    """Every node but the attributes of `self` in a class that is evidently no trainer or config."""
    nodes = list(ast.walk(tree))
    own = {
        node
        for each in nodes
        if isinstance(each, ast.ClassDef)
        and all(_PLAIN_BASES.search(ast.unparse(base)) for base in each.bases)
        and "Mixin" not in each.name
        for node in ast.walk(each)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    }
    return (node for node in nodes if node not in own)


def _mentions(node: ast.AST, name: str, as_key: bool) -> Iterator[tuple[int, int]]:
    match node:
        case ast.Attribute(attr=attribute) if attribute == name:
            yield node.end_lineno or 0, (node.end_col_offset or 0) - len(name)
        case ast.Call(ast.Name("getattr" | "setattr" | "hasattr"), [_, ast.Constant() as text, *_]):
            if text.value == name:
                yield text.lineno, text.col_offset
        case ast.AnnAssign(ast.Name(field)) if field == name and as_key:
            yield node.lineno, node.col_offset
        case ast.Constant(word) | ast.keyword(word) | ast.arg(word) if word == name and as_key:
            yield node.lineno, node.col_offset


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    for part in ("body", "orelse", "handlers", "finalbody", "cases"):
        for each in getattr(node, part, ()):
            yield each
            yield from _statements_in(each)


def _import(module: str, names: list[ast.alias]) -> str:
    return ast.unparse(ast.ImportFrom(module, names, 0))
