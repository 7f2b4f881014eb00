"""Changes to the arguments and imports of Python code, as spans of text."""

import ast
import re

from msgspec.structs import replace

from hf_compat.catalog.behaviours import Seen, Write
from hf_compat.scripts.edits import Change, Editor
from hf_compat.scripts.sightings import Tree, arguments_of

COMMENT = "  # the old default"


class Calls:
    def __init__(self, editor: Editor, tree: Tree) -> None:
        self._editor, self.tree = editor, tree

    def replaced(self, node: ast.AST, text: str) -> list[Change]:
        return self._editor.replace_span(self.tree.start(node), self.tree.end(node), text)

    def source(self, node: ast.expr) -> str:
        start, end = self.tree.start(node), self.tree.end(node)
        if start.line != end.line:
            return ast.unparse(node)
        return self._editor.rest(start).removesuffix(self._editor.rest(end))

    def with_keyword(self, call: ast.Call, text: str, comment: str = "") -> list[Change]:
        """Before the first keyword, which is right whatever else is taken out of the call."""
        editor, end = self._editor, self.tree.end(call)
        if call.keywords:
            at, written = self.tree.start(call.keywords[0]), f"{text}, "
            indent = editor.line(at).removesuffix(editor.rest(at))
            if not indent.strip():
                return [Change(at, 0, f"{text},{comment}\n{indent}")]
        elif call.args:
            at, written = self.tree.end(call.args[-1]), f", {text}"
            if editor.rest(at).lstrip().startswith(")") and at != replace(
                end, column=end.column - 1
            ):
                at = replace(end, column=end.column - 1)  # past the argument's own brackets
        else:
            at, written = replace(end, column=end.column - 1), text
        line = editor.line(at)
        has_room = comment and not re.search(r"#|\\$|'''|\"\"\"", line)
        ending = [Change(replace(at, column=len(line.encode())), 0, comment)] if has_room else []
        return [Change(at, 0, written), *ending]

    def without(self, call: ast.Call, keyword: ast.keyword) -> list[Change]:
        end, changes = self.tree.end(keyword), self.replaced(keyword, "")
        if comma := re.match(r" *, *", self._editor.rest(end)):
            return [*changes, Change(end, len(comma[0]), "")]
        earlier = (self.tree.end(each) for each in (*call.args, *call.keywords))
        last = max((each for each in earlier if each < end), default=None)
        if (
            last
            and last.line == end.line
            and (comma := re.match(r" *, *", self._editor.rest(last)))
        ):
            changes.append(Change(last, len(comma[0]), ""))
        return changes

    def name_for(self, dotted: str) -> tuple[str, list[Change]] | None:
        """How the file can spell it, with the import that this takes."""
        package, _, name = dotted.rpartition(".")
        for spelt, meant in self.tree.imported.items():
            if meant in (dotted, package) and self._is_at_the_top(spelt):
                return spelt if meant == dotted else f"{spelt}.{name}", []
        for node in self.tree.nodes[ast.ImportFrom]:
            at = self.tree.start(node)
            if str(getattr(node, "module", "")).partition(".")[0] == package and not at.column:
                return name, [Change(at, 0, f"from {package} import {name}\n")]
        return None

    def _is_at_the_top(self, spelt: str) -> bool:
        imports = (*self.tree.nodes[ast.Import], *self.tree.nodes[ast.ImportFrom])
        top = (each for each in imports if not self.tree.start(each).column)
        return any(
            (e.asname or e.name) == spelt for each in top for e in getattr(each, "names", ())
        )

    def written(self, node: ast.AST, seen: Seen | None, write: Write) -> list[Change]:
        """A behaviour's declared rewrite."""
        named = node.func if isinstance(node, ast.Call) else node
        if write.keyword and isinstance(node, ast.Call):
            return self.with_keyword(node, write.keyword, COMMENT)
        if write.value and seen and isinstance(node, ast.Call):
            return self.replaced(arguments_of(node)[next(iter(seen.having))], write.value)
        if write.argument and seen and isinstance(node, ast.Call):
            given = next(e for e in node.keywords if e.arg in seen.having)
            return self.replaced(given, write.argument.replace("{}", self.source(given.value)))
        if write.instead:
            return self.replaced(node, write.instead)
        if write.name is not None and isinstance(named, ast.Attribute):
            at = replace(
                self.tree.end(named), column=self.tree.end(named).column - len(named.attr) - 1
            )
            is_dotted = at.column >= 0 and self._editor.rest(at).startswith(".")
            return [Change(at, len(named.attr) + 1, write.name)] if is_dotted else []
        if write.layers and isinstance(node, ast.expr):
            return self._by_layer(node)
        return [Change(self.tree.end(node), 0, write.after)] if write.after else []

    def _by_layer(self, cache: ast.expr) -> list[Change]:
        """Only if every index is of the form [layer][0] or [layer][1]."""
        changes = []
        for each in self.tree.readings(cache):
            if isinstance(layer := self.tree.parents[each], ast.Subscript):
                match self.tree.parents[layer]:
                    case ast.Subscript(_, ast.Constant(0 | 1 as part), ast.Load()) as whole:
                        index, kind = self.source(layer.slice), "values" if part else "keys"
                        span = self.tree.end(each), self.tree.end(whole)
                        changes += self._editor.replace_span(*span, f".layers[{index}].{kind}")
                    case _:
                        return []
        return changes
