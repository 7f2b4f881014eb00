"""What a name is in each release, from the index: `symbols.view` for all releases at once."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from hf_compat.index.records import Record
from hf_compat.index.signatures import dataclass_signature
from hf_compat.index.view import EMPTY_BASES, function_signature, is_plain
from hf_compat.linker.diagrams import UNKNOWN, Marker, Value, apply, bind, both, pick
from hf_compat.linker.expressions import Shape
from hf_compat.linker.releases import Releases

MISSING = Marker("missing")
F = TypeVar("F", bound=Callable[..., Any])


class Thing(NamedTuple):
    """`kind` is module, class, function, value or outside (the standard library, unread packages);
    or, naming a class, instance, self or super.
    """

    kind: str
    module: str
    name: str = ""

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


def remembered(method: F) -> F:
    """Per instance. A call that depends on its own result gets UNKNOWN."""

    @wraps(method)
    def wrapper(self: Any, *arguments: Any) -> Any:
        key = (method, *arguments)
        try:
            return self.memory[key]
        except KeyError:
            self.memory[key] = UNKNOWN
        result = self.memory[key] = method(self, *arguments)
        return result

    return wrapper  # type: ignore[return-value]


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _exists(leaf: Value) -> Value:
    return leaf if leaf is UNKNOWN else leaf is not MISSING


def exists(value: Value) -> Value:
    return apply(_exists, value)


class Definitions:
    def __init__(self, releases: Releases) -> None:
        self.releases = releases
        self.memory: dict[object, Value] = {}

    def records(
        self, module: str, name: str, make: Callable[[Record], Value], otherwise: Value
    ) -> Value:
        source = self.releases.source_of(module)
        if source is None:
            return UNKNOWN
        rows = source.rows(module).get(name, ())
        made = [(mask, make(record)) for mask, record in rows]
        return self.releases.by_release(self.releases.package_of(module), made, otherwise)

    @remembered
    def module(self, name: str) -> Value:
        """What `import a.b.c` gives, supposing that its package is installed."""
        if not self.releases.source_of(name):
            return Thing("outside", name)
        parent, _, last = name.rpartition(".")
        found = self.records(name, "", lambda _: Thing("module", name), MISSING)
        if not parent:
            return found

        def lacking() -> Value:
            faked = self.records(
                parent, last, lambda each: each.kind in ("class", "function"), True
            )
            return pick(
                both(faked, self._plain_folder(parent, True)), lambda: MISSING, lambda: UNKNOWN
            )

        return pick(exists(found), lambda: found, lacking)

    @remembered
    def _plain_folder(self, module: str, is_parent: bool) -> Value:
        def is_plain_folder(record: Record) -> bool:
            hooked = record.has("any_module") or (record.has("finder") and not is_parent)
            return record.kind == "module" and not hooked

        here = self.records(module, "", is_plain_folder, exists(self.module(module)))
        here = pick(exists(self.module(module)), lambda: here, lambda: True)
        above = module.rpartition(".")[0]
        return both(here, self._plain_folder(above, False)) if above else here

    @remembered
    def member(self, owner: Value, name: str) -> Value:
        """Of a module, a class or an instance. A variable is left as a Thing of kind `value`."""
        if type(owner) is not Thing or owner.kind in ("function", "value"):
            return UNKNOWN
        if owner.kind == "outside":
            return Thing("outside", f"{owner.module}.{name}")
        if owner.kind == "module":
            return self._of_module(owner.module, name)
        found = self._inherited(owner.module, owner.name, name, owner.kind == "super")
        closed = self._closed(owner.module, owner.name) if name[:2] != "__" else False
        return pick(
            apply(_is_missing, found),
            lambda: pick(closed, lambda: MISSING, lambda: UNKNOWN),
            lambda: found,
        )

    def path(self, start: Value, names: str) -> Value:
        for name in filter(None, names.split(".")):
            start = bind(start, lambda owner: self.member(owner, name))  # noqa: B023
        return start

    def find(self, dotted: str) -> Value:
        root, _, rest = dotted.partition(".")
        return self.path(self.module(root), rest)

    def _of_module(self, module: str, name: str) -> Value:
        is_closed = self.records(
            module, "", lambda each: each.kind == "module" and not each.may_compute(name), False
        )
        below = f"{module}.{name}"
        lacking = pick(is_closed, lambda: MISSING, lambda: UNKNOWN)
        otherwise = self.records(below, "", lambda _: Thing("module", below), lacking)

        def make(record: Record) -> Value:
            if record.kind == "maybe" or record.detail == f"{module}:{name}":
                return apply(_unless_missing, otherwise, UNKNOWN)
            if record.kind != "alias":
                return Thing(record.kind, module, name)
            source, _, path = record.detail.partition(":")
            variable = Thing("value", module, name)
            if not source:
                return variable
            target = self.path(self.module(source), path)
            return apply(_unless_missing, target, UNKNOWN if record.has("maybe") else variable)

        return self.records(module, name, make, otherwise)

    @remembered
    def _bases(self, module: str, spelled: str) -> Value:
        """A tuple of values."""
        names = [each for each in spelled.split(",") if each.rpartition(".")[2] not in EMPTY_BASES]
        return tuple(self.path(Thing("module", module), each) for each in names if each)

    def _over_bases(
        self, module: str, record: Record, ask: Callable[[Thing], Value]
    ) -> list[Value]:
        bases = self._bases(module, record.detail) if record.kind == "class" else UNKNOWN
        if isinstance(bases, Marker):
            return [UNKNOWN]
        return [
            bind(
                each,
                lambda base: ask(base) if type(base) is Thing and base.kind == "class" else UNKNOWN,
            )
            for each in bases
        ]

    @remembered
    def _inherited(self, module: str, cls: str, name: str, skip_own: bool) -> Value:
        def from_bases(record: Record) -> Value:
            if name == "__init__" and record.has("dataclass") and not skip_own:
                return Thing("value", module, f"{cls}.{name}")
            found = MISSING
            for each in self._over_bases(
                module, record, lambda b: self._inherited(*b[1:], name, False)
            ):
                found = apply(_unless_missing, found, each)
            return found

        def make(record: Record) -> Value:
            is_function = record.kind == "function"
            return Thing("function" if is_function else "value", module, f"{cls}.{name}")

        above = self.records(module, cls, from_bases, UNKNOWN)
        return above if skip_own else self.records(module, f"{cls}.{name}", make, above)

    @remembered
    def _closed(self, module: str, cls: str) -> Value:
        """Whether a class has only the members that the index lists."""

        def make(record: Record) -> Value:
            closed: Value = is_plain(record) and not record.has("open")
            for each in self._over_bases(module, record, lambda base: self._closed(*base[1:])):
                closed = both(closed, each)
            return closed

        hooked = self.records(module, f"{cls}.__getattr__", lambda _: False, True)
        return both(hooked, self.records(module, cls, make, UNKNOWN))

    @remembered
    def refusal(self, callee: Thing, shape: Shape, on_instance: bool) -> Value:
        """The message with which it refuses such a call, or an empty one."""
        if callee.kind == "class":
            plain = self.records(callee.module, callee.name, is_plain, False)
            init = self._inherited(callee.module, callee.name, "__init__", False)
            refused = bind(
                init, lambda each: type(each) is Thing and self.refusal(each, shape, True)
            )
            return pick(plain, lambda: refused, lambda: "")
        if callee.kind == "value" and callee.name.endswith(".__init__"):
            fields = self._fields(callee.module, callee.name.removesuffix(".__init__"))
            return bind(
                fields,
                lambda each: (
                    each is not UNKNOWN
                    and dataclass_signature(callee.name, each).refusal(
                        *shape[:2], all_known=shape.all_known
                    )
                ),
            )

        def make(record: Record) -> str:
            signature = function_signature(callee.name, record)
            if not signature or record.has("property"):
                return ""
            explicit = signature.bound and not on_instance and not record.has("classmethod")
            count = shape.positional - explicit
            return (
                signature.refusal(count, shape.keywords, all_known=shape.all_known)
                if count >= 0
                else ""
            )

        return self.records(callee.module, callee.name, make, "")

    @remembered
    def _fields(self, module: str, cls: str) -> Value:
        """Each dataclass's fields and its `kw_only`, base classes first."""

        def make(record: Record) -> Value:
            own = ("".join(record.values("fields")), record.has("kw_only"))
            found: Value = (own,) if record.has("dataclass") else ()
            for each in self._over_bases(module, record, lambda base: self._fields(*base[1:])):
                found = apply(_joined, each, found)
            return found

        return self.records(module, cls, make, UNKNOWN)


def _is_missing(leaf: Value) -> bool:
    return leaf is MISSING


def _unless_missing(leaf: Value, otherwise: Value) -> Value:
    return otherwise if leaf is MISSING else leaf


def _joined(a: Value, b: Value) -> Value:
    return UNKNOWN if a is UNKNOWN or b is UNKNOWN else a + b
