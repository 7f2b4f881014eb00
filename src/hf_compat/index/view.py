"""Names as one stack has them: through re-exports, lazy modules and base classes."""

import builtins
import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from hf_compat.index.records import Record
from hf_compat.index.signatures import Signature, dataclass_signature, parse_signature
from hf_compat.index.storage import PackageFile

_DEEPEST = 40
EMPTY_BASES = {"object", "ABC", "Generic", "Protocol"}
# Decorators that leave a callable's parameters, or a class's members, as they are.
_HARMLESS = re.compile(
    r".*(docstring|_doc|_args_doc).*|abstractmethod|override|final|no_grad|inference_mode|lru_cache"
    r"|cache|(async)?contextmanager|experimental|requires|export|keep|total_ordering|wraps|set_module"
    r"|runtime_checkable|profiling_decorator|compatibility|_?deprecate_(arguments|positional_args)"
)


class SelfCall(NamedTuple):
    """A call `self.method(...)` that a method makes."""

    method: str
    positional: int | None  # None where it unpacks *args
    keywords: tuple[str, ...]  # `**` stands for unpacked ones
    guarded: bool  # under an `if` or an `except`


class Symbol(NamedTuple):
    package: str
    module: str  # where it is defined
    qualname: str  # within that module; empty for the module itself
    record: Record

    @property
    def name(self) -> str:
        return f"{self.module}.{self.qualname}" if self.qualname else self.module

    @property
    def kind(self) -> str:
        """module, compiled, class, function, property, value, attribute or parameter.

        An attribute is one that only instances have: `self.x = ...`, or a field with no default.
        """
        return "property" if self.record.has("property") else self.record.kind

    @property
    def deprecated(self) -> bool:
        return bool(self.record.values("deprecated"))

    @property
    def replacement(self) -> str:
        """As the notice spells it, which is seldom in full."""
        return max(self.record.values("deprecated"), default="")

    @property
    def only_raises(self) -> bool:
        return self.record.has("raises")

    @property
    def mentions(self) -> list[str]:
        """For a `from_*` method that pops from **kwargs, the keywords that it takes."""
        return [name for each in self.record.values("mentions") for name in each.split(",")]

    @property
    def self_calls(self) -> list[SelfCall]:
        """Kept for methods of the classes that matrix/symbols.toml lists as `subclassed`."""
        calls = (each.split("/") for each in self.record.values("calls"))
        return [
            SelfCall(
                method,
                None if count == "*" else int(count),
                tuple(filter(None, keywords.split(","))),
                guard != "sure",
            )
            for method, count, keywords, guard in calls
        ]


class Lookup(NamedTuple):
    """`unknown` claims nothing: the owner is compiled, computes its names, or is not indexed."""

    status: Literal["found", "missing", "unknown"]
    symbol: Symbol | None = None  # what was found; otherwise the last owner that was
    part: str = ""  # the first part of the name that is missing or unknown
    hook: Symbol | None = None  # the class whose `__getattr__` alone makes it unknown

    @property
    def found(self) -> Symbol | None:
        return self.symbol if self.status == "found" else None


UNKNOWN = Lookup("unknown")
Opener = Callable[[str, str], tuple[PackageFile, int] | None]


class View:
    """Made by `Index.at`. A package that the stack or the index lacks is unknown, never missing."""

    def __init__(self, versions: Mapping[str, str], roots: Mapping[str, str], opener: Opener):
        self.versions, self._roots, self._open = versions, roots, opener
        self._orders: dict[Symbol, tuple[list[Symbol], bool]] = {}

    def find(self, name: str) -> Lookup:
        """A module, a name in one, a member of a class, or a parameter of a function or class."""
        root, *parts = name.split(".")
        return self._walk(self.module(root), parts, 0)

    def module(self, name: str) -> Lookup:
        """What `import a.b.c` gives."""
        if symbol := self.defined(name, ""):
            return Lookup("found", symbol)
        parent, _, last = name.rpartition(".")
        above = self.module(parent) if parent else UNKNOWN
        if not (owner := above.found):
            return above
        faked = self.defined(parent, last)  # perhaps put into sys.modules under this name
        is_sure = owner.kind == "module" and not (
            faked and faked.kind in ("maybe", "alias", "value")
        )
        while parent and is_sure:
            ancestor = self.defined(parent, "")
            hooks = ancestor and ancestor != owner and ancestor.record.has("finder")
            is_sure = not (hooks or (ancestor and ancestor.record.has("any_module")))
            parent = parent.rpartition(".")[0]
        return Lookup("missing" if is_sure else "unknown", owner, last)

    def defined(self, module: str, qualname: str) -> Symbol | None:
        """The record itself, with no alias followed."""
        package = self._roots.get(module.partition(".")[0], "")
        version = self.versions.get(package)
        if version and (opened := self._open(package, version)):
            for mask, record in opened[0].rows(module).get(qualname, ()):
                if mask & opened[1]:
                    return Symbol(package, module, qualname, record)
        return None

    def member(self, owner: Symbol, name: str, _depth: int = 0) -> Lookup:
        """An attribute of a module, or of a class or its instances."""
        if _depth > _DEEPEST:
            return UNKNOWN
        if owner.kind == "class":
            return self._inherited(owner, name)
        if owner.kind != "module":
            return Lookup("unknown", owner, name)
        own, below = self.defined(owner.module, name), self.defined(f"{owner.module}.{name}", "")
        if own and own.kind == "alias" and own.record.detail != f"{owner.module}:{name}":
            target = self._follow(own, _depth + 1)
            if target.found:
                return target
            if not own.record.has("maybe") and not below:
                return Lookup("found", own._replace(record=Record("value", own.record.detail)))
        elif own and own.kind not in ("alias", "maybe"):
            return Lookup("found", own)
        if below:
            return Lookup("found", below)
        is_sure = not own and not owner.record.may_compute(name)
        return Lookup("missing" if is_sure else "unknown", owner, name)

    def members(self, cls: Symbol) -> list[Symbol]:
        """A class's own members, without those that it inherits."""
        opened = self._open(cls.package, self.versions[cls.package])
        names = opened[0].rows(cls.module) if opened else {}
        own = (name for name in names if name.rpartition(".")[0] == cls.qualname)
        return [found for name in own if (found := self.defined(cls.module, name))]

    def _follow(self, alias: Symbol, depth: int) -> Lookup:
        module, _, path = alias.record.detail.partition(":")
        return self._walk(
            self.module(module or alias.module), path.split(".") if path else [], depth
        )

    def _walk(self, start: Lookup, parts: list[str], depth: int) -> Lookup:
        for part in parts:
            if not (owner := start.found):
                break
            start = self.member(owner, part, depth)
            if not start.found and owner.kind in ("class", "function"):
                start = self._parameter(owner, part, start)
        return start

    def _parameter(self, owner: Symbol, name: str, otherwise: Lookup) -> Lookup:
        signature = self.signature(owner)
        if signature and name in signature.names:
            function = self._inherited(owner, "__init__").found if owner.kind == "class" else owner
            renamed = [each.split(">") for each in (function or owner).record.values("renamed")]
            flags = " ".join(f"deprecated={new}" for old, new in renamed if old == name)
            record = Record("parameter", "", flags)
            return Lookup(
                "found", owner._replace(qualname=f"{owner.qualname}.{name}", record=record)
            )
        if signature and owner.kind == "function" and not signature.var_keyword:
            return Lookup("missing", owner, name)
        return otherwise

    def default(self, name: str) -> str | None:
        """A parameter's or a field's, as source. None unless it is a literal that was recorded."""
        owner, _, last = name.rpartition(".")
        if not (found := self.find(owner).found):
            return None
        for cls in self.mro(found)[0] if found.kind == "class" else ():
            maker, field = (
                self.defined(cls.module, f"{cls.qualname}.{e}") for e in ("__init__", last)
            )
            if maker and re.search(rf"\b{last}\b", maker.record.detail):
                return maker.record.default(last)
            if field and field.kind == "value":
                return field.record.default()
        return found.record.default(last)

    def annotation(self, name: str) -> str | None:
        """The class that a function says it returns, or ? if it names no single one."""
        found = self.find(name).found
        is_function = found and found.kind == "function"
        return next(iter(found.record.values("returns")), "?") if found and is_function else None

    def in_scope(self, user: Symbol, name: str) -> Lookup:
        """What a dotted name means in the module that defines `user`."""
        return self._walk(self.module(user.module), name.split("."), 1)

    def returns(self, function: Symbol) -> Symbol | None:
        """The class that its annotation names."""
        names = function.record.values("returns")
        found = self.in_scope(function, names[0]).found if names else None
        return found if found and found.kind == "class" else None

    def mro(self, cls: Symbol) -> tuple[list[Symbol], bool]:
        """The class and its indexed bases in Python's order, and whether those are all."""
        if cls not in self._orders:
            self._orders[cls] = [cls], False  # a class may shadow the name of its own base
            order, complete = [cls], True
            for name in filter(None, cls.record.detail.split(",")):
                base = self.in_scope(cls, name).found
                if base and base.kind == "class":
                    above, whole = self.mro(base)
                    order = [each for each in order if each not in above[1:]]
                    order += [each for each in above if each not in order]
                    complete &= whole
                else:
                    complete &= name.rpartition(".")[2] in EMPTY_BASES
            self._orders[cls] = order, complete
        return self._orders[cls]

    def _inherited(self, cls: Symbol, name: str) -> Lookup:
        order, complete = self.mro(cls)
        members = (self.defined(each.module, f"{each.qualname}.{name}") for each in order)
        attribute = None
        for member in filter(None, members):
            if member.kind != "attribute":
                return Lookup("found", member)
            attribute = attribute or member
        if attribute:
            return Lookup("found", attribute)
        if not complete or name.startswith("__") or hasattr(builtins.object, name):
            return Lookup("unknown", cls, name)
        hooks = [
            each
            for each in order
            if each.record.has("open")
            or not is_plain(each.record)
            or self.defined(each.module, f"{each.qualname}.__getattr__")
        ]
        if hooks:
            return Lookup("unknown", cls, name, hooks[0])
        return Lookup("missing", cls, name)

    def signature(self, symbol: Symbol) -> Signature | None:
        """Of a function, a method as called on an instance, or a class's constructor.

        None where it cannot be known, as behind a decorator that may change it.
        """
        if symbol.kind == "class":
            return self._constructor(*self.mro(symbol))
        is_function = symbol.kind == "function"
        return function_signature(symbol.qualname, symbol.record) if is_function else None

    def _constructor(self, order: list[Symbol], complete: bool) -> Signature | None:
        for at, cls in enumerate(order):
            if not is_plain(cls.record):
                return None
            if written := self.defined(cls.module, f"{cls.qualname}.__init__"):
                return self.signature(written)
            if cls.record.has("dataclass") and not cls.record.has("no_init"):
                records = [each.record for each in order[at:] if each.record.has("dataclass")]
                fields = [("".join(each.values("fields")), each.has("kw_only")) for each in records]
                name = f"{cls.qualname}.__init__"
                return dataclass_signature(name, tuple(fields[::-1])) if complete else None
            if not complete and not self._first_base_is_next(cls, order[at + 1 : at + 2]):
                return None
        return None

    def _first_base_is_next(self, cls: Symbol, following: list[Symbol]) -> bool:
        return [self.in_scope(cls, cls.record.detail.partition(",")[0]).found] == following


def is_plain(record: Record) -> bool:
    metaclasses = set(record.values("meta")) - {"ABCMeta"}
    return not metaclasses and all(map(_HARMLESS.fullmatch, record.values("by")))


def function_signature(qualname: str, record: Record) -> Signature | None:
    if record.kind != "function" or record.detail == "?" or not is_plain(record):
        return None
    bound = "." in qualname and not record.has("static")
    return parse_signature(qualname, record.detail, bound)._replace(
        forwards=record.has("forwards"), also_accepts=tuple(record.values("accepts"))
    )
