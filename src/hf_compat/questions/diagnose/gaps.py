"""Looks an error's symbol up in the index: which releases raise the error, and which do not."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hf_compat.questions.diagnose.callers import caller_of, code_of, module_of
from hf_compat.questions.diagnose.symbol_errors import SymbolError
from hf_compat.symbols.index import Index
from hf_compat.symbols.settings import load_settings
from hf_compat.symbols.signatures import Signature, parse_signature
from hf_compat.symbols.view import Symbol, View
from hf_compat.tracebacks import Frame

_MOST_NAMESAKES = 12
_WORD = re.compile(r"[A-Z]+[a-z\d]*|[a-z\d]+")


class Gap(NamedTuple):
    """In releases that are in neither list, the symbol's owner is absent or cannot be read."""

    package: str
    owner: str  # dotted: the module, class or function in which the symbol is sought
    works: list[str]
    fails: list[str]
    caller: Frame | None
    is_override: bool = False  # the package calls the user's method, and not the other way round


class Gaps:
    def __init__(self, index: Index, versions: Mapping[str, str]) -> None:
        self._index = index
        self._known = {name: e for name, e in versions.items() if index.has(name, e)}

    def of(self, error: SymbolError, frames: Sequence[Frame]) -> list[Gap]:
        """One for each package that has the symbol's owner, whether or not its releases differ."""
        caller = caller_of(error, frames)
        if error.fault in ("module", "name"):
            owner = error.owner or error.name.rpartition(".")[0] or error.name
            package = self._index.package_of(owner)
            return [self._gap(package, [owner], error, caller)] if package else []
        found = [
            self._in_the_defining_package(self._gap(package, owners, error, caller), error)
            for package, owners in self._owners(error, frames, caller).items()
        ]
        if error.function == "__init__" or any(each.fails for each in found):
            return found
        inherited = (
            self._gap(package, [base], error, caller)
            for base in self._bases(error, caller)
            if (package := self._index.package_of(base))
        )
        if error.function:  # the base class's callers pass what its own method takes
            inherited = (
                e._replace(works=e.fails, fails=e.works, is_override=True) for e in inherited
            )
        return [each for each in inherited if each.works and each.fails][:1] or found

    def stack(self, package: str, version: str) -> View:
        return self._index.at(
            self._index.beside(package, version) | self._known | {package: version}
        )

    def _owners(
        self, error: SymbolError, frames: Sequence[Frame], caller: Frame | None
    ) -> dict[str, list[str]]:
        """Errors name a class or function without its module, and the user may have a namesake."""
        name = error.owner or error.function
        if name == "__init__":  # before Python 3.10, only the caller's line names the class
            name = "".join(re.findall(r"\b([A-Z]\w+)\(", code_of(caller) if caller else "")[:1])
        is_named = error.fault in ("attribute", "keyword")
        is_distinctive = len(_WORD.findall(name)) >= (2 if is_named or error.owner else 3)
        seen = " ".join(f"{each.installed} {code_of(each)}" for each in frames)
        by_package: dict[str, list[str]] = {}
        for dotted in self._index.search(name) if name else ():
            root = dotted.partition(".")[0]
            if is_distinctive or dotted == f"{root}.{name}" or re.search(rf"\b{root}\b", seen):
                by_package.setdefault(self._index.package_of(root) or "", []).append(dotted)
        return {package: each[:_MOST_NAMESAKES] for package, each in by_package.items()}

    def _bases(self, error: SymbolError, caller: Frame | None) -> Iterator[str]:
        """The library's classes from which the user's own may derive."""
        if caller and error.function and f"self.{error.function}(" in code_of(caller):
            module = module_of(caller)
            names = self._index.names(module) if self._index.package_of(module) else ()
            alike = (e for e in names if e.lower().endswith(caller.file.removesuffix(".py")))
            yield from (f"{module}.{each}" for each in sorted(alike, key=len))
        for suffix in load_settings().subclassed:
            if error.owner.endswith(suffix):
                yield from (e for e in self._index.search(suffix) if e.count(".") == 1)

    def _in_the_defining_package(self, gap: Gap, error: SymbolError) -> Gap:
        """A member or field that is inherited comes and goes with the base class's package."""
        if not (gap.works and error.name):
            return gap
        found = self.stack(gap.package, gap.works[-1]).find(f"{gap.owner}.{error.name}").found
        if not found or found.package == gap.package:
            return gap
        return self._gap(found.package, [found.name.rpartition(".")[0]], error, gap.caller)

    def _gap(
        self, package: str, owners: list[str], error: SymbolError, caller: Frame | None
    ) -> Gap:
        states: dict[str, tuple[bool, int]] = {}
        chosen = owners[0]
        for version in self._index.releases(package):
            stack = self.stack(package, version)
            found = [(state, each) for each in owners if (state := _state(stack, each, error))]
            if found:
                states[version], owner = max(found, key=lambda each: each[0][0])
                chosen = owner if states[version][0] else chosen
        fails = [version for version, (fits, _) in states.items() if not fits]
        # A required parameter that merely had another name was no less required.
        needed = min((states[each][1] for each in fails), default=0) or 999
        works = [version for version, (fits, count) in states.items() if fits and count < needed]
        return Gap(package, chosen, works, fails, caller)


def _state(stack: View, owner: str, error: SymbolError) -> tuple[bool, int] | None:
    """Whether the use fits, and for a missing argument, how many are required."""
    if error.fault == "module":
        return bool(stack.module(error.name).found), 0
    symbol = (stack.module(owner) if error.fault == "name" else stack.find(owner)).found
    if not symbol and error.fault == "name":
        symbol = stack.find(owner).found  # a module under another's name
    if not symbol:
        return None
    if not error.function:
        # The log shows that it can be missing, so a hook that might supply it does not.
        return (bool(stack.member(symbol, error.name).found), 0) if _has_members(symbol) else None
    signature = _signature(stack, symbol, error.function)
    if not signature:
        is_field = error.fault == "keyword" and error.function == "__init__"
        is_field = is_field and symbol.record.has("dataclass")
        return (bool(stack.member(symbol, error.name).found), 0) if is_field else None
    if error.fault == "keyword":
        fits = error.name in signature.names
        return (fits, 0) if fits or not signature.var_keyword else None
    if error.fault == "required":
        required = [each.name for each in signature.parameters if each.required]
        return error.name not in required, len(required)
    most = signature.bound + sum(each.kind != "keyword-only" for each in signature.parameters)
    fits = signature.var_positional or most >= error.given
    return (fits, 0) if fits or most == error.most else None


def _has_members(symbol: Symbol) -> bool:
    return symbol.kind in ("module", "class")


def _signature(stack: View, owner: Symbol, function: str) -> Signature | None:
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
