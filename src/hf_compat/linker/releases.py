"""The releases that are linked: their index rows and their compiled source."""

import hashlib
import marshal
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from packaging.utils import canonicalize_name

from hf_compat.index.conflicts import PYTHONS
from hf_compat.index.extract.modules import module_name
from hf_compat.index.extract.source_cache import SourceCache
from hf_compat.index.storage import Rows
from hf_compat.linker.diagrams import Value, select
from hf_compat.linker.scopes import REVISION, Scope, compile_function, compile_module
from hf_compat.versions import PYTHON

_BATCH = 500


class File(NamedTuple):
    """One text of a module, and the releases that have it."""

    package: str
    module: str
    path: str
    key: str
    mask: int

    @property
    def folder(self) -> str:
        """The package against which its relative imports resolve."""
        return self.module if self.path.endswith("__init__.py") else self.module.rpartition(".")[0]


class Source:
    """One package's releases. `open_shelf` is not called until their source is needed."""

    def __init__(
        self,
        versions: list[str],
        rows: Callable[[str], Rows],
        open_source_cache: Callable[[], SourceCache],
    ) -> None:
        self.versions, self.rows, self._open_shelf = versions, rows, open_source_cache
        # The names that the files compiled so far set on other objects, with the releases that do.
        self.patches: dict[str, int] = defaultdict(int)
        self._scopes: dict[str, Scope] = {}
        self._fresh: dict[str, bytes] = {}
        self._lines = lru_cache(300)(self._read_lines)

    @cached_property
    def _shelf(self) -> SourceCache:
        return self._open_shelf()

    @cached_property
    def _listed(self) -> tuple[dict[str, list[File]], dict[str, int]]:
        masks: dict[tuple[str, str], int] = defaultdict(int)
        requires: dict[str, int] = defaultdict(int)
        for at, version in enumerate(self.versions):
            listing, bit = self._shelf.listing(version), 1 << at
            for item in listing.files.items():
                masks[item] |= bit
            for line in listing.metadata.splitlines():
                field, _, text = line.partition(": ")
                if field == "Requires-Dist" and (name := _requirement_name(text)):
                    requires[name] |= 0 if "extra" in text.partition(";")[2] else bit
        files = defaultdict(list)
        for (path, key), mask in masks.items():
            module = module_name(path)
            files[module].append(File(self._shelf.package, module, path, key, mask))
        for module, found in files.items():  # as on import, a package outranks a file of its name
            packages = sum(each.mask for each in found if each.folder == module)
            shown = (
                f if f.folder == module else f._replace(mask=f.mask & ~packages) for f in found
            )
            files[module] = [each for each in shown if each.mask]
        return dict(files), dict(requires)

    def files(self, module: str) -> list[File]:
        return self._listed[0].get(module, [])

    @property
    def requires(self) -> dict[str, int]:
        """Each package that any release names, with those that require it without an extra."""
        return self._listed[1]

    @cached_property
    def has_dummies(self) -> bool:
        """Whether it serves stand-ins for the names whose optional packages are missing."""
        return any(".dummy_" in module for module in self._listed[0])

    def scope(self, file: File) -> Scope:
        if file.key not in self._scopes:
            scope = self._compiled(file.key, lambda: compile_module(self._shelf.text(file.key)))
            for name in scope.patches:
                self.patches[name] |= file.mask
        return self._scopes[file.key]

    def function(self, file: File, qualname: str) -> tuple[Scope, int] | None:
        """Its body, and the line of its `def`."""
        first, count = self.scope(file).lines.get(qualname, (0, 0))
        if count < 2:
            return None
        text = "\n".join(self._lines(file.key)[first - 1 : first - 1 + count]) + "\n"
        key = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
        return self._compiled(key, lambda: compile_function(text)), first

    def _read_lines(self, key: str) -> list[str]:
        return self._shelf.text(key).decode(errors="replace").replace("\r\n", "\n").split("\n")

    def _compiled(self, key: str, compile_it: Callable[[], Scope]) -> Scope:
        if key not in self._scopes:
            name = f"scope{REVISION}.{marshal.version}/{key}"
            if stored := self._shelf.outline(name):
                self._scopes[key] = Scope(*marshal.loads(stored))
            else:
                self._scopes[key] = compile_it()
                self._fresh[name] = marshal.dumps(tuple(self._scopes[key]))
                if len(self._fresh) >= _BATCH:
                    self.save()
        return self._scopes[key]

    def save(self) -> None:
        if self._fresh:
            self._shelf.add_outlines(self._fresh)
            self._fresh = {}

    def close(self) -> None:
        self.save()
        if "_shelf" in vars(self):
            self._shelf.close()


@lru_cache(20_000)
def _requirement_name(text: str) -> str:
    name = re.match(r"[\w.-]+", text)
    return canonicalize_name(name[0]) if name else ""


class Releases:
    """Bit N of a mask is a package's Nth release, and the bit after the last is its absence.

    A package that is not read has one nameless release.
    """

    def __init__(
        self, sources: dict[str, Source], roots: Mapping[str, str], others: Mapping[str, str]
    ) -> None:
        self.sources, self._roots, self._others = sources, roots, others

    def versions(self, package: str) -> list[str]:
        if package in self.sources:
            return self.sources[package].versions
        return PYTHONS if package == PYTHON else [""]

    def every(self, package: str) -> int:
        return (1 << len(self.versions(package))) - 1

    def package_of(self, module: str) -> str:
        root = module.partition(".")[0]
        return self._roots.get(root) or self._others.get(root.lower()) or canonicalize_name(root)

    def source_of(self, module: str) -> Source | None:
        return self.sources.get(self._roots.get(module.partition(".")[0], ""))

    def among(self, package: str, mask: int) -> Value:
        everything = self.every(package) * 2 + 1
        return select(package, [(mask & everything, True), (everything & ~mask, False)])

    def installed(self, package: str) -> Value:
        return self.among(package, self.every(package))

    def by_release(
        self, package: str, branches: list[tuple[int, Value]], otherwise: Value
    ) -> Value:
        """Absence shares the newest release's value: code that reaches here has imported it."""
        every, newest = self.every(package), 1 << len(self.versions(package)) - 1
        rest = every
        for mask, _ in branches:
            rest &= ~mask
        parts = [*branches, (rest, otherwise)]
        return select(package, [(mask | (mask & newest) << 1, each) for mask, each in parts])
