"""Finding the user's own modules, as Python would when their script is run."""

import ast
import os
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache, partial

_INIT = "__init__.py"
_PIECES = 8  # of one path


class Finder:
    def __init__(
        self, roots: Sequence[str], libraries: Container[str], only: Collection[str] | None
    ) -> None:
        """With `only`, those are all the files that there are, and the disk is left alone."""
        self._roots = [each for root in roots for each in (root, os.path.join(root, "src"))]
        self._libraries = libraries
        self._listing = cache(_listing if only is None else partial(_listing_of, only))
        self._added: list[str] = []  # to sys.path, by the code itself
        self.find = cache(self._find)

    def follow_path_changes(self, file: str, tree: ast.Module) -> None:
        """Takes the text in each change to `sys.path` for a folder, from wherever one is found."""
        folder = os.path.dirname(file)
        for parts in _added_to_path(tree):
            for start in dict.fromkeys((folder, *self._above(folder), *self._roots)):
                added = os.path.normpath(os.path.join(start, *parts))
                if added not in self._added and self._listing(added):
                    self._added.append(added)
                    self.find.cache_clear()

    def _find(self, folder: str, dotted: str, level: int) -> list[str]:
        """The path of each package on the way, and of the module. Empty if it is not theirs."""
        parts = list(filter(None, dotted.split(".")))
        if level:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            return self._descend(folder, parts) if parts else [self._package(folder)]
        is_library = parts[0] in self._libraries
        for start in self._search_path(folder, parts[0] if is_library else None):
            found = self._descend(start, parts)
            # A folder of data that is named like a library does not hide it.
            if found and found[0 if is_library else -1].endswith(".py"):
                return found
            if (
                found
                and not is_library
                and any(e.endswith(".py") for e in self._listing(found[-1]))
            ):
                return found
        return []

    def child(self, package: str, name: str) -> str | None:
        folder = os.path.dirname(package) if package.endswith(_INIT) else package
        return next(iter(self._descend(folder, [name])), None)

    def _search_path(self, folder: str, library: str | None) -> list[str]:
        top = folder
        while _INIT in self._listing(top) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        if library:
            # `python -m` puts the project's top first. A lone file there hides nothing from below.
            packages = (e for e in self._roots if _INIT in self._listing(os.path.join(e, library)))
            return [top, *self._added, *packages]
        return list(dict.fromkeys([top, folder, *self._added, *self._above(top), *self._roots]))

    def _above(self, folder: str) -> Iterator[str]:
        """Scripts in a subfolder commonly add their project's folders to the path."""
        while any(folder.startswith(os.path.join(root, "")) for root in self._roots):
            if folder == (folder := os.path.dirname(folder)):
                break
            yield folder

    def _descend(self, folder: str, parts: list[str]) -> list[str]:
        found = []
        for part in parts:
            names, path = self._listing(folder), os.path.join(folder, part)
            is_package = part in names and _INIT in self._listing(path)
            if not is_package and f"{part}.py" in names:
                found.append(f"{path}.py")
            elif part in names and self._listing(path):
                found.append(self._package(path))
            else:
                return []
            folder = path
        return found

    def _package(self, folder: str) -> str:
        return os.path.join(folder, _INIT) if _INIT in self._listing(folder) else folder


def _added_to_path(tree: ast.Module) -> Iterator[list[str]]:
    """For each change to `sys.path`, its pieces of text, with those of the names that it uses."""
    texts: dict[str, list[str]] = {}

    def pieces(node: ast.AST) -> list[str]:
        if type(node) is ast.Constant:
            return [node.value.strip("/")] if type(node.value) is str else []
        if type(node) is ast.Name:
            return texts.get(node.id, [])
        return [each for child in ast.iter_child_nodes(node) for each in pieces(child)][:_PIECES]

    for statement in tree.body:
        for node in statement.body if type(statement) is ast.If else [statement]:
            match node:
                case ast.Assign([ast.Name(name)], ast.Call() | ast.BinOp() | ast.Constant()):
                    texts[name] = pieces(node.value)
                case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path")))):
                    yield pieces(node.value)


def _listing_of(paths: Collection[str], folder: str) -> frozenset[str]:
    return frozenset(name for parent, name in map(os.path.split, paths) if parent == folder)


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()
