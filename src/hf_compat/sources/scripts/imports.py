"""Finding the user's own modules, as Python would when their script is run."""

import os
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache, partial

_INIT = "__init__.py"


class Finder:
    def __init__(
        self, roots: Sequence[str], libraries: Container[str], only: Collection[str] | None
    ) -> None:
        """With `only`, those are all the files that there are, and the disk is left alone."""
        self._roots = [each for root in roots for each in (root, os.path.join(root, "src"))]
        self._libraries = libraries
        self._listing = cache(_listing if only is None else partial(_listing_of, only))
        self.find = cache(self._find)

    def _find(self, folder: str, dotted: str, level: int) -> list[str]:
        """The path of each package on the way, and of the module. Empty if it is not theirs."""
        parts = list(filter(None, dotted.split(".")))
        if level:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            return self._descend(folder, parts) if parts else [self._package(folder)]
        is_library = parts[0] in self._libraries
        for start in self._search_path(folder, is_library):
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

    def _search_path(self, folder: str, for_library: bool) -> list[str]:
        top = folder
        while _INIT in self._listing(top) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        if for_library:
            return [top]
        return list(dict.fromkeys([top, folder, *self._above(top), *self._roots]))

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


def _listing_of(paths: Collection[str], folder: str) -> frozenset[str]:
    return frozenset(name for parent, name in map(os.path.split, paths) if parent == folder)


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except (OSError, ValueError):
        return frozenset()
