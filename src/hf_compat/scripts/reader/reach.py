"""The files of a project that a script imports, and the outside modules that those import."""

import ast
import os
import sys
from collections.abc import Collection, Container, Iterator
from functools import cache
from typing import NamedTuple

from hf_compat.errors import UsageError
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.imports import Finder
from hf_compat.scripts.reader.uses import Place


class Imported(NamedTuple):
    place: Place
    is_sure: bool  # it is imported as the file loads, and not in a function or a branch


class Reach(NamedTuple):
    texts: dict[str, str]  # by each file's absolute path
    modules: dict[str, Imported]  # neither the project's nor Python's, nor tried with a fallback

    def has_any(self, words: Collection[str]) -> bool:
        return any(word in text for text in self.texts.values() for word in words)


class Reaches:
    def __init__(self, root: str, libraries: Container[str]) -> None:
        self._finder = Finder([os.path.abspath(root)], libraries, None)
        self._read, self.of = cache(self._read_file), cache(self._of)

    def _of(self, script: str) -> Reach:
        reach, waiting = Reach({}, {}), [(os.path.abspath(script), True)]
        seen = set[tuple[str, bool]]()
        while waiting:
            path, is_sure = waiting.pop()
            if (path, True) in seen or (path, is_sure) in seen or not os.path.isfile(path):
                continue
            seen.add((path, is_sure))
            reach.texts[path], imports = self._read(path)
            for node, module, here in imports:
                sure = is_sure and here.is_sure
                own = self._own(path, node, module)
                waiting += [(each, sure) for each in own]
                top = module.partition(".")[0]
                is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
                is_outside = not (own or is_relative or top in sys.stdlib_module_names)
                if is_outside and (sure or top not in reach.modules):
                    reach.modules[top] = here._replace(is_sure=sure)
        return reach

    def _own(self, path: str, node: ast.stmt, module: str) -> list[str]:
        level: int = getattr(node, "level", 0)
        found = self._finder.find(os.path.dirname(path), module, level)
        names = node.names if found and isinstance(node, ast.ImportFrom) else []
        return [*found, *filter(None, (self._finder.child(found[-1], e.name) for e in names))]

    def _read_file(self, path: str) -> tuple[str, list[tuple[ast.stmt, str, Imported]]]:
        try:
            source = parsing.read_source(path)
            trees = parsing.parse(source)
        except UsageError:
            return "", []  # reading it as code says why
        found: list[tuple[ast.stmt, str, Imported]] = []
        for cell, tree in trees:
            self._finder.follow_path_changes(path, tree)
            for node, is_sure in _imports(tree, True):
                here = Imported(Place(os.path.relpath(path), cell, node.lineno), is_sure)
                modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                found += [(node, e, here) for e in modules or [one.name for one in node.names]]
        return "\n".join(each.text for each in source.cells), found


def _imports(node: ast.AST, is_sure: bool) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    for part in ("body", "orelse"):
        for each in getattr(node, part, ()):
            test = ast.unparse(each.test) if isinstance(each, ast.If) else ""
            if isinstance(each, ast.Import | ast.ImportFrom):
                yield each, is_sure
            elif isinstance(each, ast.Try):
                # The project's own modules load all the same, but a package may be left out.
                inner = _imports(each, is_sure)
                yield from ((e, sure) for e, sure in inner if getattr(e, "level", 0))
            elif "TYPE_CHECKING" not in test and "_available" not in test:
                yield from _imports(each, is_sure and "__main__" in test)
