"""Looks an error's symbol up in the index: which releases raise the error, and which do not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from hf_compat.diagnosis.owners import Owners
from hf_compat.diagnosis.symbol_errors import SymbolError, caller_of, module_of
from hf_compat.index.lookup import Index
from hf_compat.index.signatures import Signature, parse_signature
from hf_compat.index.view import Symbol, View
from hf_compat.tracebacks import Frame
from hf_compat.versions import in_range

# use       code uses what the release lacks
# override  the release calls a subclass's method in a way that it does not take
# expected  it reads an attribute that a subclass lacks
# subclass  it was given a base class in place of its own
# option    a loader passed on a keyword that it does not know
Role = Literal["use", "override", "expected", "subclass", "option"]
State = tuple[bool, int]  # whether the use fits, and for a missing argument, how many are required

_MOST_FRAMES = 6


class Availability(NamedTuple):
    """In releases that are in neither list, the symbol's owner is absent or cannot be read."""

    package: str
    owner: str  # dotted: the module, class or function in which the symbol is sought
    works: list[str]
    fails: list[str]
    caller: Frame | None
    role: Role = "use"

    @property
    def explains(self) -> bool:
        return bool(self.works and self.fails)

    def reversed(self, role: Role) -> "Availability":
        return self._replace(works=self.fails, fails=self.works, role=role)


class Availabilities:
    def __init__(self, index: Index, owners: Owners, versions: Mapping[str, str]) -> None:
        self._index, self._owners = index, owners
        self._known = {name: e for name, e in versions.items() if index.has(name, e)}

    def of(self, error: SymbolError, frames: Sequence[Frame]) -> list[Availability]:
        """Those that explain the error, or else one for each package that has the owner."""
        caller = caller_of(error, frames)
        if error.fault in ("model-type", "taken-type"):
            return [self._of_model_type(error, caller)]
        if error.fault == "flag":
            return [self._of_flag(error)]
        if error.fault in ("module", "name"):
            owner = error.owner or error.name.rpartition(".")[0] or error.name
            package = self._index.package_of(owner)
            return [self._gap(package, [owner], error, caller)] if package else []
        named = self._owners.named(error, frames, caller)
        found = [
            self._in_the_defining_package(self._among(package, owners, error, caller), error)
            for package, owners in named.items()
        ]
        calling = self._index.package_of(module_of(caller)) if caller else None
        if explaining := {(e.package, *e.works): e for e in found[::-1] if e.explains}:
            is_a_method = error.fault in ("keyword", "too-many") and error.function != "__init__"
            # A release fits its own calls, so the class is a subclass of the same name.
            return [
                each.reversed("override") if is_a_method and each.package == calling else each
                for each in reversed(explaining.values())
            ]
        indirect = self._indirect(error, frames, caller, calling, is_the_librarys=bool(found))
        options = self._of_options(error, frames) if error.fault == "keyword" else ()
        return next(([each] for each in chain(indirect, options) if each.explains), found)

    def stack(self, package: str, version: str) -> View:
        return self._index.at(
            self._index.beside(package, version) | self._known | {package: version}
        )

    def _among(
        self, package: str, owners: list[str], error: SymbolError, caller: Frame | None
    ) -> Availability:
        """Namesakes in one package may be one thing that moved, or several things."""
        if owners[0].count(".") == 1:  # the one that it exports, for as long as it does

            def exported(stack: View, owner: str) -> State | None:
                is_meant = owner == owners[0] or not find(stack, owners[0])
                return _state(stack, owner, error) if is_meant else None

            return self._sorted(package, owners, exported, caller)
        groups = [owners, *([each] for each in owners if len(owners) > 1)]
        gaps = [self._gap(package, each, error, caller) for each in groups]
        mine, releases = self._known.get(package), self._index.releases(package)
        return max(
            (each for each in gaps if each.explains),
            key=lambda each: (mine in each.fails, releases.index(each.fails[-1])),
            default=gaps[0],
        )

    def _indirect(
        self,
        error: SymbolError,
        frames: Sequence[Frame],
        caller: Frame | None,
        calling: str | None,
        is_the_librarys: bool,
    ) -> Iterator[Availability]:
        """Where the class that the error names is the same in all releases, or is in none."""
        if error.fault == "attribute" and is_the_librarys:
            if caller and calling:
                yield self._of_subclass(error, caller, calling)
            return
        if error.function == "__init__" or error.fault == "required":
            return
        for base in self._owners.bases(error, frames, caller):
            package = self._index.package_of(base) or ""
            if error.function:  # the base class's callers pass what its own method takes
                gap = self._gap(package, [base], error, caller)
                is_by_the_user = caller and not caller.installed and len(frames) == 1
                if not is_by_the_user:
                    yield self._in_the_defining_package(gap, error).reversed("override")
                continue
            gap = self._in_the_defining_package(self._gap(package, [base], error, caller), error)
            was_added = gap.works[-1:] == self._index.releases(gap.package)[-1:]
            yield gap.reversed("expected") if calling == gap.package and was_added else gap

    def _of_flag(self, error: SymbolError) -> Availability:
        """A framework's own, which any class of arguments in the error's modules may take."""
        modules = error.owner.split()
        package = self._index.package_of(modules[0]) or ""
        named = (f"{module}.{name}" for module in modules for name in self._index.names(module))
        classes = [each for each in named if each.endswith(("Arguments", "InputConfig"))]
        takers = set[str]()

        def state(stack: View, owner: str) -> State | None:
            if not (cls := find(stack, owner)) or cls.kind != "class":
                return None
            found = stack.member(cls, error.name).found
            takers.update([found.package] if found else [])
            return bool(found), 0

        gap = self._sorted(package, classes, state, None) if classes else None
        # What it inherits is for the other package to explain.
        return gap if gap and takers == {package} else Availability(package, "", [], [], None)

    def _of_model_type(self, error: SymbolError, caller: Frame | None) -> Availability:
        package, known = self._index.package_of(error.owner) or "", self._index.model_types()
        releases = self._index.releases(package)
        works = [e for e in releases if error.name in known and in_range(e, known[error.name])]
        gap = Availability(
            package, error.owner, works, [e for e in releases if e not in works], caller
        )
        return gap.reversed("use") if error.fault == "taken-type" else gap

    def _of_options(self, error: SymbolError, frames: Sequence[Frame]) -> Iterator[Availability]:
        """A function such as `from_pretrained` passes on the keywords that it does not know."""

        def state(stack: View, function: str) -> State | None:
            if not (found := find(stack, function)) or found.kind != "function":
                return None
            written = parse_signature(function, found.record.detail)
            knows = error.name in (*written.names, *found.mentions)
            return (knows, 0) if knows or written.var_keyword else None

        for at, frame in list(enumerate(frames))[-_MOST_FRAMES:]:
            module = module_of(frame)
            if package := self._index.package_of(module):
                methods = [f"{cls}.{name}" for cls, name in self._owners.running(frame)]
                outside = (e for e in reversed(frames[:at]) if e.installed != frame.installed)
                functions = methods or [f"{module}.{frame.function}"]
                gap = self._sorted(package, functions, state, next(outside, None))
                yield gap._replace(role="option")

    def _of_subclass(self, error: SymbolError, caller: Frame, package: str) -> Availability:
        module, releases = module_of(caller), self._index.releases(package)
        wanted = {e: self._owners.subclasses_in(module, e, error) for e in releases}
        fails = [each for each in releases if wanted[each]]
        if not fails:
            return Availability(package, "", [], [], None)
        earlier = releases[: releases.index(fails[0])]
        works = [each for each in earlier if self.stack(package, each).module(module).found]
        return Availability(package, wanted[fails[-1]][0].name, works, fails, None, "subclass")

    def _in_the_defining_package(self, gap: Availability, error: SymbolError) -> Availability:
        """A member or field that is inherited comes and goes with the base class's package."""
        if not gap.works:
            return gap
        stack = self.stack(gap.package, gap.works[-1])
        owner = find(stack, gap.owner)
        if not owner or owner.kind != "class":
            return gap
        is_field = error.function == "__init__" and owner.record.has("dataclass")
        member = error.name if is_field else error.function or error.name
        found = stack.member(owner, member).found if member else None
        if not found or found.package == gap.package:
            return gap
        base = found.name.rpartition(".")[0]
        inherited = self._gap(found.package, [base], error, gap.caller)
        return inherited if inherited.explains else gap

    def _gap(
        self, package: str, owners: list[str], error: SymbolError, caller: Frame | None
    ) -> Availability:
        return self._sorted(package, owners, lambda stack, e: _state(stack, e, error), caller)

    def _sorted(
        self,
        package: str,
        owners: list[str],
        state_of: Callable[[View, str], State | None],
        caller: Frame | None,
    ) -> Availability:
        states: dict[str, State] = {}
        chosen = owners[0]
        for version in self._index.releases(package):
            stack = self.stack(package, version)
            found = [(state, each) for each in owners if (state := state_of(stack, each))]
            if found:
                states[version], owner = max(found, key=lambda each: each[0][0])
                chosen = owner if states[version][0] else chosen
        fails = [version for version, (fits, _) in states.items() if not fits]
        # A required parameter that merely had another name was no less required.
        needed = min((states[each][1] for each in fails), default=0) or 999
        works = [version for version, (fits, count) in states.items() if fits and count < needed]
        return Availability(package, chosen, works, fails, caller)


def find(stack: View, dotted: str) -> Symbol | None:
    """Also where a package's own name hides one of its modules, as a function may."""
    parts = dotted.split(".")
    for count in range(len(parts) - 1, 1, -1):
        if symbol := stack.defined(".".join(parts[:count]), ""):
            for part in parts[count:]:
                symbol = symbol and stack.member(symbol, part).found
            return symbol
    return stack.find(dotted).found


def _state(stack: View, owner: str, error: SymbolError) -> State | None:
    if error.fault == "module":
        return bool(stack.module(error.name).found), 0
    symbol = stack.module(owner).found if error.fault == "name" else None
    if not (symbol := symbol or find(stack, owner)):  # a module may go under another's name
        return None
    if not error.function:
        # The log shows that it can be missing, so a hook that might supply it does not.
        has_members = symbol.kind in ("module", "class")
        return (bool(stack.member(symbol, error.name).found), 0) if has_members else None
    signature = written_signature(stack, symbol, error.function)
    if not signature:
        is_field = error.fault == "keyword" and error.function == "__init__"
        is_field = is_field and symbol.record.has("dataclass")
        return (bool(stack.member(symbol, error.name).found), 0) if is_field else None
    return _call_state(signature, error)


def _call_state(signature: Signature, error: SymbolError) -> State | None:
    """None where the release would raise another error, or passes the arguments on unseen."""
    if error.fault == "keyword":
        fits = error.name in signature.names
        return (fits, 0) if fits or not signature.var_keyword else None
    if error.fault == "required":
        required = [each.name for each in signature.parameters if each.required]
        passes_on = signature.var_positional and error.name not in signature.names
        return None if passes_on else (error.name not in required, len(required))
    most = signature.bound + sum(each.kind != "keyword-only" for each in signature.parameters)
    fits = signature.var_positional or most >= error.given
    return (fits, 0) if fits or most == error.most else None


def written_signature(stack: View, owner: Symbol, function: str) -> Signature | None:
    """Python's error speaks of the function as it is written, whatever decorates it."""
    if owner.kind != "class":
        written: Symbol | None = owner
    elif function == "__init__" and owner.record.has("dataclass"):
        return stack.signature(owner)
    else:
        written = stack.member(owner, function).found
    if not written or written.kind != "function" or written.record.detail == "?":
        return None
    bound = "." in written.qualname and not written.record.has("static")
    signature = parse_signature(written.qualname, written.record.detail, bound)
    return signature._replace(also_accepts=tuple(written.record.values("accepts")))
