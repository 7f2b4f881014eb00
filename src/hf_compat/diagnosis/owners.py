"""Which of the libraries' classes and functions an error means. It gives them with no module."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from hf_compat.catalog.bases import likely_bases
from hf_compat.catalog.schema import Catalog
from hf_compat.diagnosis.symbol_errors import SymbolError, code_of, module_of
from hf_compat.index.lookup import Index
from hf_compat.index.view import Symbol
from hf_compat.tracebacks import Frame

_MOST_NAMESAKES = 12
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+")
_NOT_FOR_USE = re.compile(r"\.(testing|dummy\w*|benchmarks|examples|prototype)\.")


class Owners:
    def __init__(self, index: Index, catalog: Catalog) -> None:
        self._index, self._names = index, cache(index.names)
        self._backend = catalog.dependencies.backend
        self._roles = {name: each.role for name, each in catalog.packages.items()}

    def named(
        self, error: SymbolError, frames: Sequence[Frame], caller: Frame | None
    ) -> dict[str, list[str]]:
        """By package, the likeliest first. The user, or another package, may have a namesake."""
        name = error.owner or error.function
        if name == "__init__":  # before Python 3.10, only the caller's line names the class
            name = "".join(re.findall(r"\b([A-Z]\w+)\(", code_of(caller) if caller else "")[:1])
        shown, namesakes = self._shown(frames), self._index.search(name) if name else []
        # Libraries name their layers after the backend's, whose hook is the only frame to show.
        is_a_layer = self._backend in shown & {*map(self._index.package_of, namesakes)}
        words = _WORD.findall(error.key.replace("__init__", ""))
        is_distinctive = _is_distinctive(name) or len(words) >= (3 if is_a_layer else 4)
        found: dict[str, list[str]] = {}
        for dotted in namesakes:
            package = self._index.package_of(dotted) or ""
            is_exported = dotted.count(".") == 1
            is_meant = (
                package in shown or is_exported or (is_distinctive and self._is_core(package))
            )
            if is_meant and not _NOT_FOR_USE.search(dotted):
                found.setdefault(package, []).append(dotted)
        likely = [each for each in found if each in shown or self._is_core(each)] or list(found)
        likely.sort(key=lambda e: (e not in shown, not self._is_core(e), found[e][0].count(".")))
        return {package: found[package][:_MOST_NAMESAKES] for package in likely}

    def bases(
        self, error: SymbolError, frames: Sequence[Frame], caller: Frame | None
    ) -> Iterator[str]:
        """The library's classes from which a class of someone's own may derive."""
        if caller and f"self.{error.function or error.name}" in code_of(caller):
            yield from (each for each, _ in self.running(caller))
        starts = [each.start() for each in _WORD.finditer(error.owner)]
        for start in starts[1:-1]:  # as in MyDPOTrainer
            exported = (e for e in self._index.search(error.owner[start:]) if e.count(".") == 1)
            yield from (e for e in exported if self._is_core(self._index.package_of(e) or ""))
        # A call that does not fit is a sign in itself, unlike a common name that is missing.
        is_distinctive = bool(error.function) or _is_distinctive(error.name)
        for base in likely_bases(error.owner, caller.file if caller else ""):
            is_shown = self._index.package_of(base) in self._shown(frames)
            if is_distinctive or is_shown or (caller and caller.is_model_code):
                yield base

    def running(self, frame: Frame) -> list[tuple[str, str]]:
        """Each class of the frame's module that has a method of the frame's name, and that name."""
        module, name = module_of(frame), frame.function
        if not (package := self._index.package_of(module)):
            return []
        classes = [each for each in self._names(module) if each[0].isupper()]
        stacks = [self._index.at({package: each}) for each in self._index.releases(package)]
        return [
            (f"{module}.{each}", method)
            for each in classes
            for method in (name, f"_{name}", f"__{name}__")  # a frame's name has no underscores
            if any(stack.defined(module, f"{each}.{method}") for stack in stacks)
        ]

    def subclasses_in(self, module: str, version: str, error: SymbolError) -> list[Symbol]:
        """The module's subclasses of the error's class that add the missing attribute."""
        package = self._index.package_of(module) or ""
        stack = self._index.at(self._index.beside(package, version))
        classes = (stack.find(f"{module}.{e}").found for e in self._names(module) if e[0].isupper())
        return [
            each
            for each in classes
            if each
            and each.package == package
            and stack.defined(each.module, f"{each.qualname}.{error.name}")
            and any(base.qualname == error.owner for base in stack.mro(each)[0][1:])
        ]

    def _shown(self, frames: Sequence[Frame]) -> set[str]:
        """The packages that the traceback passes through or mentions."""
        words = {word for e in frames for word in (*e.folders, *re.findall(r"\w+", code_of(e)))}
        return {self._index.roots[each] for each in words & self._index.roots.keys()}

    def _is_core(self, package: str) -> bool:
        return self._roles.get(package) in ("axis", "support")


def _is_distinctive(name: str) -> bool:
    return len(_WORD.findall(name)) > 1
