"""What the terms in a user's code stand for in one stack."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from hf_compat.catalog.conventions import load_conventions
from hf_compat.index.signatures import Signature
from hf_compat.index.view import UNKNOWN, Lookup, Symbol, View
from hf_compat.scripts.reader.terms import Term
from hf_compat.versions import in_range


class ResolvedSymbol(NamedTuple):
    symbols: tuple[Symbol, ...]  # several, for the bases of an own class
    is_instance: bool = False


class SymbolResolver:
    def __init__(self, view: View) -> None:
        self.view, self.conventions = view, load_conventions()
        self._known: dict[Term, ResolvedSymbol | None] = {}

    def resolve(self, term: Term) -> ResolvedSymbol | None:
        if term not in self._known:
            self._known[term] = self._resolve(term)
        return self._known[term]

    def _resolve(self, term: Term) -> ResolvedSymbol | None:
        if term.op in ("module", "attr"):
            lookup = (
                self.view.module(*term.args) if term.op == "module" else self.member(*term.args)
            )
            found = lookup.found
            base = found and found.kind == "value" and self.conventions.rebound_class(found.name)
            found = (base and self.view.find(base).found) or found
            return ResolvedSymbol((found,)) if found else None
        inner = [self.resolve(each) for each in term.args]
        symbols = [each.symbols[0] for each in inner if each and not each.is_instance]
        if len(symbols) < len(inner):
            return None
        if term.op == "result" and symbols[0].kind == "function":
            returned = self.view.returns(symbols[0])
            usual = returned and self.conventions.usual_class(returned.name)
            returned = self.view.find(usual).found if usual else returned
            return ResolvedSymbol((returned,), True) if returned else None
        if all(each.kind == "class" for each in symbols):
            return ResolvedSymbol(tuple(symbols), term.op != "subclass")
        return None

    def member(self, owner: Term, name: str) -> Lookup:
        if not (thing := self.resolve(owner)):
            return UNKNOWN
        lookups = [self.view.member(each, name) for each in thing.symbols]
        if not lookups[0].found and self._is_computed(thing.symbols[0]):
            return UNKNOWN
        # Found in any base; else unknown in any; else behind a __getattr__; else missing.
        return min(lookups, key=lambda e: (not e.found, e.status == "missing", bool(e.hook)))

    def _is_computed(self, symbol: Symbol) -> bool:
        return symbol.kind == "module" and any(
            fnmatchcase(symbol.module, pattern)
            and in_range(self.view.versions.get(symbol.package), versions)
            for pattern, versions in self.conventions.computed_modules.items()
        )

    def is_absent(self, term: Term) -> bool:
        """Whether it, or something on the way to it, is surely not there."""
        if term.op == "module":
            return self.view.module(*term.args).status == "missing"
        if term.op == "attr" and self.member(*term.args).status == "missing":
            return True
        return any(self.is_absent(each) for each in term.args if type(each) is Term)

    def classes(self, term: Term) -> list[Symbol]:
        """The class that it is, or is an instance of, and all its bases."""
        thing = self.resolve(term)
        classes = (each for each in (thing.symbols if thing else ()) if each.kind == "class")
        return list(dict.fromkeys(base for each in classes for base in self.view.mro(each)[0]))

    def packages(self, term: Term) -> list[str]:
        """Those whose code defines it, or something on the way to it."""
        inner = [name for each in term.args if type(each) is Term for name in self.packages(each)]
        thing = self.resolve(term)
        symbols = [*(thing.symbols if thing else ()), *self.classes(term)]
        return list(dict.fromkeys([*inner, *(each.package for each in symbols)]))

    def signature(self, callee: Term) -> Signature | None:
        if callee.op == "attr" and callee.args[1] == "__init__":
            owner = self.resolve(callee.args[0])
            return self._constructor(owner.symbols[0]) if owner else None
        if not (thing := self.resolve(callee)) or thing.is_instance:
            return None
        symbol = thing.symbols[0]
        return self._constructor(symbol) if symbol.kind == "class" else self.view.signature(symbol)

    def _constructor(self, cls: Symbol) -> Signature | None:
        """Where `**kwargs` only goes on to the base class, that one's keywords are taken too."""
        signature = self.view.signature(cls)
        if not signature or not signature.forwards or cls.kind != "class":
            return signature
        order = self.view.mro(cls)[0]
        writers = [e for e in order if self.view.defined(e.module, f"{e.qualname}.__init__")]
        following = order[order.index(writers[0]) + 1 :] if writers else []
        if not following or not (base := self._constructor(following[0])):
            return signature
        return signature._replace(
            name=base.name,
            var_keyword=base.var_keyword,
            also_accepts=(*signature.also_accepts, *base.names),
        )

    def takes_self(self, callee: Term) -> bool:
        """Whether the call's first argument is the instance, as in `Trainer.log(self, logs)`."""
        owner = self.resolve(callee.args[0]) if callee.op == "attr" else None
        if not owner or owner.is_instance or owner.symbols[0].kind != "class":
            return False
        method = self.member(*callee.args).found
        if method is None:
            return bool(callee.args[1] == "__init__")
        is_unbound = not (method.record.has("static") or method.record.has("classmethod"))
        return method.kind == "function" and is_unbound
