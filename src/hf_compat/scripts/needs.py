"""Whether one stack meets a need of the user's code, and if not, what Python raises."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple, Protocol

from hf_compat.index.signatures import Parameter, Signature, parse_signature
from hf_compat.index.view import Symbol, View
from hf_compat.scripts.reader.terms import Term, dotted_name, term
from hf_compat.scripts.reader.uses import Parameters
from hf_compat.scripts.symbols import SymbolResolver


class Failure(NamedTuple):
    exception: str
    message: str
    is_sure: bool = True
    # Things gain attributes and keywords in ways that no index sees. Such a failure counts only
    # if some release does meet the need.
    if_ever_met: bool = False
    is_behind_flag: bool = False


Outcome = Failure | bool | None  # True where it is met, and None where that cannot be told


class History(Protocol):
    """What a class has in any release."""

    def names_of(self, cls: Symbol) -> frozenset[str]: ...
    def callers(self, cls: Symbol) -> list[str]: ...


class UseChecker(SymbolResolver):
    def __init__(self, view: View, history: History) -> None:
        super().__init__(view)
        self._history = history
        self._outcomes: dict[Term, Outcome] = {}
        self._callers = cache(self._find_callers)

    def outcome(self, need: Term) -> Outcome:
        if need not in self._outcomes:
            self._outcomes[need] = _CHECKS[need.op](self, *need.args)
        return self._outcomes[need]

    def _import(self, dotted: str) -> Outcome:
        lookup = self.view.module(dotted)
        if lookup.status == "missing" and lookup.symbol:
            name = f"{lookup.symbol.module}.{lookup.part}"
            return Failure("ModuleNotFoundError", f"No module named '{name}'")
        return True if lookup.found else None

    def _from(self, module: str, name: str) -> Outcome:
        lookup = self.member(term("module", module), name)
        if lookup.status == "missing":
            return Failure("ImportError", f"cannot import name '{name}' from '{module}'")
        return True if lookup.found else None

    def _attribute(self, owner: Term, name: str) -> Outcome:
        lookup, thing = self.member(owner, name), self.resolve(owner)
        if lookup.found:
            return True
        hook = lookup.hook  # a dataclass that calls setattr does not bring a removed field back
        is_stored = hook and (
            hook.qualname in self.conventions.classes.stores or self._is_plain_data(hook)
        )
        if not thing or not (lookup.status == "missing" or is_stored):
            return None
        first = thing.symbols[0]
        if first.kind == "module":
            return Failure("AttributeError", f"module '{first.module}' has no attribute '{name}'")
        if not any(name in self._history.names_of(each) for each in self.classes(owner)):
            return None
        subject = (
            f"'{first.qualname}' object" if thing.is_instance else f"type object '{first.qualname}'"
        )
        return Failure("AttributeError", f"{subject} has no attribute '{name}'", if_ever_met=True)

    def _is_plain_data(self, cls: Symbol) -> bool:
        has_hook = self.view.defined(cls.module, f"{cls.qualname}.__getattr__")
        return cls.record.has("dataclass") and not (has_hook or cls.record.values("by"))

    def meets(self, need: Term) -> bool:
        """Behind a `__getattr__`, only what is a method or property elsewhere is surely gone."""
        if need.op != "attr" or self.outcome(need) is not True:
            return self.outcome(need) is True
        found = self.member(*need.args).found
        stores = self.conventions.classes.stores
        served = [stores[e.qualname] for e in self.classes(need.args[0]) if e.qualname in stores]
        if found and found.kind == "property":
            return not any(re.fullmatch(each, need.args[1]) for each in served)
        return not served or bool(found and found.kind == "function")

    def _keyword(self, callee: Term, name: str) -> Outcome:
        if not (signature := self.signature(callee)):
            return None
        if name in signature.names:
            return True
        if signature.var_keyword:
            return self._loading_keyword(callee, name)
        message = f"{signature.name}() got an unexpected keyword argument '{name}'"
        return Failure("TypeError", message, if_ever_met=self._may_be_subclass(callee))

    def _may_be_subclass(self, callee: Term) -> bool:
        owner = callee.args[0]
        return owner.op in ("instance", "usual", "result") and callee.args[1] != "__init__"

    def _loading_keyword(self, callee: Term, name: str) -> Outcome:
        loading, thing = self.conventions.loading, self.resolve(callee)
        owner, _, method = thing.symbols[0].qualname.rpartition(".") if thing else ("", "", "")
        if not thing or method != loading.method or owner not in loading.defined_by:
            return None
        if callee.args[0].op != "attr":  # an own class's constructor may take it
            return None
        takers = [
            thing.symbols[0],
            *filter(None, (self.view.find(e).found for e in loading.takers)),
        ]
        for each in takers:
            if each.kind != "function" or each.record.detail == "?":
                return None
            # Whatever decorates it passes the keywords on.
            signature = parse_signature(each.qualname, each.record.detail, True)
            if name in each.mentions or name in signature.names:
                return True
        if not all(each.mentions for each in takers[:2]):
            return None
        if self.view.find(f"{loading.config}.{name}").found:
            return None
        model = self.conventions.usual_class(dotted_name(callee.args[0])) or callee.args[0].args[1]
        message = f"{model.rpartition('.')[2]}.__init__() got an unexpected keyword argument"
        return Failure("TypeError", f"{message} '{name}'", if_ever_met=True)

    def _arguments(
        self, callee: Term, count: int, keywords: tuple[str, ...], whole: bool
    ) -> Outcome:
        """A keyword that is not taken is a need of its own, and may well be the missing one."""
        if not (signature := self.signature(callee)):
            return None
        taken = [each for each in keywords if each in signature.names or signature.var_keyword]
        count = max(count - self.takes_self(callee), 0)
        refusal = signature.refusal(count, taken, all_known=whole and len(taken) == len(keywords))
        return Failure("TypeError", refusal, if_ever_met=True) if refusal else True

    def _override(self, instance: Term, name: str, own: Parameters) -> Outcome:
        overrides, base = self.conventions.overrides, self.member(instance, name).found
        if not base or base.kind != "function" or name in overrides.adapted:
            return True if self.resolve(instance) else None
        signature, worst = own_signature(name, own), None
        for caller, calls in self.calls_to(instance, base, own.replaced).items():
            refusals = [signature.refusal(n, words, all_known=whole) for n, words, whole in calls]
            if any(refusals):
                aside = any(fnmatchcase(caller, each) for each in overrides.side_paths)
                message = next(filter(None, refusals))
                worst = Failure("TypeError", message, all(refusals) and not aside, if_ever_met=True)
                if worst.is_sure:
                    break
        return worst or True

    def calls_to(
        self, instance: Term, method: Symbol, replaced: frozenset[str]
    ) -> dict[str, list[tuple[int, list[str], bool]]]:
        """By the calling method: the number of positional arguments, the keywords, and if all."""
        name = method.qualname.rpartition(".")[2]
        found: dict[str, list[tuple[int, list[str], bool]]] = {}
        callers = [e for cls in self.classes(instance) for e in self._callers(cls)]
        for caller in callers:
            for call in caller.self_calls if f"calls={name}/" in caller.record.flags else ():
                if call.method == name:
                    words = [each for each in call.keywords if each != "**"]
                    whole = call.positional is not None and "**" not in call.keywords
                    calls = found.setdefault(caller.qualname.rpartition(".")[2], [])
                    calls.append((call.positional or 0, words, whole))
        owner = method.qualname.removesuffix(name)
        is_recorded = any(each.qualname.startswith(owner) for each in callers)
        signature = self.view.signature(method)
        if not found and is_recorded and name.startswith("_") and signature:
            # A private method that its class never calls by name is handed over as a callback.
            return {"": [(sum(e.kind != "keyword-only" for e in signature.parameters), [], False)]}
        return {caller: calls for caller, calls in found.items() if caller not in replaced}

    def _find_callers(self, cls: Symbol) -> list[Symbol]:
        members = (self.view.defined(cls.module, each) for each in self._history.callers(cls))
        return [each for each in members if each and "calls=" in each.record.flags]


def own_signature(name: str, own: Parameters) -> Signature:
    parameters = (
        *(Parameter(each, "either", each in own.required) for each in own.positional),
        *(Parameter(each, "keyword-only", each in own.required) for each in own.keyword_only),
    )
    return Signature(
        f"{own.owner}.{name}", parameters, True, own.more_positional, own.more_keywords
    )


_CHECKS: dict[str, Callable[..., Outcome]] = {
    "import": UseChecker._import,
    "from": UseChecker._from,
    "attr": UseChecker._attribute,
    "keyword": UseChecker._keyword,
    "arguments": UseChecker._arguments,
    "override": UseChecker._override,
}
