"""All the modules of one reading, and the uses that they add up to."""

import ast
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache

from hf_compat.catalog.conventions import Conventions
from hf_compat.errors import UsageError
from hf_compat.scripts.reader import entry_points, parsing
from hf_compat.scripts.reader.attributes import library_bases
from hf_compat.scripts.reader.frames import Shared
from hf_compat.scripts.reader.functions import DEEPEST, receiver_of
from hf_compat.scripts.reader.imports import Finder
from hf_compat.scripts.reader.statements import Statements
from hf_compat.scripts.reader.terms import (
    FALSE,
    FLAG,
    TRUE,
    UNKNOWN,
    Term,
    both,
    const,
    dotted_name,
)
from hf_compat.scripts.reader.uses import Place, Reading, Source, Use
from hf_compat.scripts.reader.values import Class, Function, Module, Trace, unknown_arguments

MOST_GUARDS = 6  # under which one function's uses are listed
_Run = tuple[Trace, Term, frozenset[str]]


class Program:
    def __init__(
        self,
        conventions: Conventions,
        libraries: Container[str],
        roots: Sequence[str] = (),
        only: Iterable[Source] | None = None,
        is_project: bool = False,
    ) -> None:
        """With `only`, imports lead nowhere else and no file is opened.

        Of a project, only the entry points are taken to run.
        """
        self._is_project, self._roots = is_project, roots
        self._entries: set[Module] = set()
        self._held = None if only is None else {os.path.abspath(e.name): e for e in only}
        self.reading = Reading()
        self._shared = Shared(conventions, libraries, self)
        self._finder = Finder(roots, libraries, self._held)
        self._modules: dict[str, Module] = {}
        self._given: dict[Module, tuple[Source | None, bool]] = {}
        self._postponed: list[Module] = []
        self._starts: list[_Run] = []

    def add(self, name: str, source: Source | None = None, *, must_parse: bool) -> Module:
        module = self._module(os.path.abspath(name), name)
        self._given[module] = source, must_parse or self._given.get(module, (None, False))[1]
        return module

    def load_class(self, module: Module, name: str, extra_base: Term | None) -> None:
        """As a library does with a class that a checkpoint names."""
        self.start(module)
        module.is_script = True
        if type(own := module.scope.names.get(name)) is Class:
            own.bases += [extra_base] if extra_base else []
            self._enter(own, TRUE)

    def find(self, importer: Module, dotted: str, level: int) -> Module | None:
        paths = self._finder.find(importer.path.rpartition(os.sep)[0], dotted, level)
        modules = [self._beside(each, importer) for each in paths]
        for package in modules[:-1]:
            self.start(package)
            modules[-1].trace.runs.append((package.trace, TRUE, frozenset()))
        return modules[-1] if modules else None

    def submodule(self, package: Module, name: str) -> Module | None:
        path = self._finder.child(package.path, name)
        return self._beside(path, package) if path else None

    def _beside(self, path: str, importer: Module) -> Module:
        return self._modules.get(path) or self._module(path, _shown(path, importer))

    def _module(self, path: str, name: str) -> Module:
        if path not in self._modules:
            held = self._held.get(path) if self._held else None
            self._modules[path] = Module(path, held.name if held else name)
        return self._modules[path]

    def start(self, module: Module) -> None:
        if module.is_started:
            return
        if self._shared.depth >= DEEPEST:
            self._postponed.append(module)
            return
        module.is_started = True
        module.scope.names["__name__"] = const("__main__" if module in self._given else "")
        depth, self._shared.depth = self._shared.depth, self._shared.depth + 1
        try:
            for cell, tree in self._trees(module):
                module.is_script |= bool(cell) or any(map(entry_points.does_something, tree.body))
                module.computes |= any(map(entry_points.computes, tree.body))
                self._finder.follow_path_changes(module.path, tree)
                Statements(self._shared, module, cell, module.scope, module.trace).run(tree.body)
        except RecursionError:
            self._too_deep(module)
        self._shared.depth = depth

    def _too_deep(self, module: Module) -> None:
        self.reading.notes.append(f"{module.name} was read only in part: it is nested too deeply.")

    def _trees(self, module: Module) -> list[tuple[int, ast.Module]]:
        source, must_parse = self._given.get(module, (None, False))
        if self._held is not None:
            source = source or self._held.get(module.path)
        if source is None and (self._held is not None or os.path.isdir(module.path)):
            return []
        try:
            source = source or parsing.read_source(module.name)
            trees = parsing.parse(source)
        except UsageError as error:
            if must_parse:
                raise
            self.reading.notes.append(f"Skipped: {error}")
            return []
        self.reading.sources[module.name] = source
        return trees

    def finish(self) -> Reading:
        for module in self._given:
            self.start(module)
        while self._postponed:
            self.start(self._postponed.pop())
        given = list(self._given)
        self._entries = set(
            entry_points.among(given, self._roots[0]) if self._is_project else given
        )
        self._starts[:0] = [
            (each.trace, TRUE if each in self._entries else UNKNOWN, frozenset()) for each in given
        ]
        self._read_hooks()
        self._read_uncalled()
        shared, reading = self._shared, self.reading
        # What the code sets for itself, it does not need from a library.
        own = set(shared.patched)
        members = {name for each in shared.classes for name in (*each.members, *each.stored)}
        stored: dict[object, set[str]] = defaultdict(set)
        for each in shared.classes:
            fields = (name for name, one in each.members.items() if type(one) is not Function)
            stored[library_bases(each, "instance")].update(each.stored, fields)
            reading.own_fields.update(each.members if each.is_dataclass else ())
        is_own = cache(lambda need: _is_own(need, own, members, stored))
        reading.uses = [use for use in _flattened(self._starts) if not is_own(use.need)]
        reading.fed, reading.given, reading.loaded = shared.fed, shared.given, shared.loaded
        reading.own_attributes = shared.own_attributes
        return reading

    def _read_hooks(self) -> None:
        while self._shared.to_hook:
            own = self._shared.to_hook.pop()
            try:
                self._frame(own.module).read_hooks(own)
            except RecursionError:
                self._too_deep(own.module)

    def _read_uncalled(self) -> None:
        """In a file that only defines things, they are what the user asks about."""
        entered: list[tuple[Function, _Run]] = []
        functions = self._shared.functions
        # Callers tend to come last, and what they call is then not read by itself.
        for function in reversed([each for each in functions.values() if each.owner is None]):
            if not function.is_called:
                entered.append((function, self._read_alone(function)))
        self._read_hooks()
        used_as_bases = {base for each in self._shared.classes for base in each.lineage()[1:]}
        for own in self._shared.classes[::-1]:
            if own.hooks is None and own not in used_as_bases:
                self._enter(own, TRUE if self._is_entry(own.module) else UNKNOWN)
        done = {function for function, _ in entered}
        while functions:
            _, function = functions.popitem()
            if not function.is_called and function not in done:
                entered.append((function, self._read_alone(function)))
            self._read_hooks()
        self._starts += [run for function, run in entered if not function.is_called]

    def _read_alone(self, function: Function) -> _Run:
        receiver = receiver_of(function, function.owner)
        try:
            trace = self._frame(function.module).trace_of(function, unknown_arguments(), receiver)
        except RecursionError:
            self._too_deep(function.module)
            trace = Trace()
        function.is_called = False  # it may have called itself
        is_outermost = function.scope is function.module.scope
        # A package's `main` is what its console script calls.
        is_main = self._is_project and getattr(function.node, "name", "") == "main"
        is_main = is_main and not entry_points.is_aside(function.module, self._roots[0])
        is_entry = is_outermost and (is_main or self._is_entry(function.module))
        if is_entry:
            self._starts.append((function.module.trace, TRUE, frozenset()))
        return trace, function.guard if is_entry else UNKNOWN, frozenset()

    def _is_entry(self, module: Module) -> bool:
        return module in self._entries and not (
            module.is_script or (self._is_project and module.computes)
        )

    def _enter(self, own: Class, guard: Term) -> None:
        frame = self._frame(own.module)
        try:
            frame.instantiate(own, unknown_arguments(), Place(own.module.name, 0, 1))
        except RecursionError:
            self._too_deep(own.module)
        self._starts.append((frame.trace, guard, frozenset()))
        self._read_hooks()

    def _frame(self, module: Module) -> Statements:
        self._shared.depth = 0
        return Statements(self._shared, module, 0, module.scope, Trace())


def _shown(path: str, importer: Module) -> str:
    """Spelt from the same start as the file that imports it."""
    step = os.path.relpath(path, os.path.dirname(importer.path))
    return os.path.normpath(os.path.join(os.path.dirname(importer.name), step))


def _flattened(starts: Iterable[_Run]) -> Iterator[Use]:
    waiting = list(starts)[::-1]
    seen: dict[Trace, set[tuple[Term, frozenset[str]]]] = defaultdict(set)
    sure: tuple[Term, frozenset[str]] = (TRUE, frozenset())
    while waiting:
        trace, guard, caught = waiting.pop()
        ways = seen[trace]
        if len(ways) >= MOST_GUARDS and (guard, caught) != sure and guard is not FLAG:
            guard = UNKNOWN
        if guard is FALSE or (guard, caught) in ways or sure in ways:
            continue
        ways.add((guard, caught))
        if (guard, caught) == sure:
            yield from trace.uses
        else:
            for use in trace.uses:
                yield Use(use.need, use.place, both(guard, use.guard), caught | use.caught)
        waiting += [(e, both(guard, g), caught | c) for e, g, c in reversed(trace.runs)]


def _is_own(
    need: Term, patched: set[str], members: set[str], stored: dict[object, set[str]]
) -> bool:
    if need.op in ("keyword", "arguments"):
        need = need.args[0]
    if need.op == "import":
        return dotted_name(need).rpartition(".")[2] in patched
    owner, name = need.args[:2]
    if need.op == "override" or name in patched:
        return name in patched
    is_usual = type(owner) is Term and owner.op == "usual"
    return name in (members if is_usual else stored.get(owner, ()))
