"""Works out the value of an expression, and whether a guard holds, for every stack at once."""

import builtins
from collections.abc import Mapping

from packaging.utils import canonicalize_name

from hf_compat.index.extract.skeleton import absolute
from hf_compat.index.settings import Settings
from hf_compat.linker import operations
from hf_compat.linker.definitions import (
    MISSING,
    Definitions,
    Thing,
    exists,
    is_standard,
    remembered,
)
from hf_compat.linker.diagrams import (
    UNKNOWN,
    Marker,
    Value,
    apply,
    bind,
    both,
    either,
    negate,
    pick,
    surely,
)
from hf_compat.linker.expressions import Expr
from hf_compat.linker.operations import SOMETHING, Table
from hf_compat.linker.releases import File, Releases
from hf_compat.linker.scopes import Scope
from hf_compat.versions import PYTHON, parse_version

UNBOUND = Marker("unbound")
_DISTRIBUTIONS = Marker("distributions")  # the packages that provide each module
_METADATA = ("version", "metadata", "distribution", "get_distribution")
_LONGEST_GUARD = 70  # lines of a function whose result is worth working out
_DEEPEST = 12


def truth(value: Value) -> Value:
    return apply(operations.truth, value)


class Evaluator(Definitions):
    def __init__(self, releases: Releases, settings: Settings) -> None:
        super().__init__(releases)
        self.settings = settings
        self._depth = 0

    @remembered
    def frame(self, file: File) -> Value:
        return Frame(self, file, self.releases.sources[file.package].scope(file))

    def files(self, module: str) -> list[File]:
        source = self.releases.source_of(module)
        return source.files(module) if source else []

    def is_shallow(self, module: str) -> bool:
        return self.releases.package_of(module) in self.settings.shallow

    def python_from(self, version: str) -> Value:
        first = self.releases.versions(PYTHON).index(version)
        return self.releases.among(PYTHON, -1 << first)

    @remembered
    def is_installed(self, module: str) -> Value:
        """Whether the top-level module can be found."""
        root, releases = module.partition(".")[0], self.releases
        package = releases.package_of(root)
        if removed := self.settings.removed_from_python.get(root):
            restored = package != canonicalize_name(root) and releases.installed(package)
            return either(negate(self.python_from(removed)), restored)
        if is_standard(root):
            return True
        if root in self.settings.several_providers:
            return either(releases.installed(package), UNKNOWN)
        return releases.installed(package)

    def imports(self, module: str, names: tuple[str, ...]) -> Value:
        """Whether the statement works, supposing that the module's own code does."""
        works = self.is_installed(module)
        if not self.releases.source_of(module):
            is_plain = is_standard(module) or not (names or "." in module)
            return (
                works
                if is_plain and not (names and module.startswith("typing"))
                else both(works, UNKNOWN)
            )
        owner = self.module(module)
        works = both(works, exists(owner))
        for name in names:
            works = both(works, exists(self.path(owner, name)))
        return works

    @remembered
    def version_of(self, package: str) -> Value:
        versions = self.releases.versions(package)
        named = [(1 << at, each) for at, each in enumerate(versions) if each]
        return self.releases.by_release(package, named, UNKNOWN)

    @remembered
    def attribute(self, owner: Value, name: str) -> Value:
        if type(owner) is not Thing:
            return operations.attribute(owner, name)
        if owner.kind in ("module", "outside"):
            dotted = f"{owner.module}.{name}"
            if dotted in self.settings.assumed:
                return self.settings.assumed[dotted]
            if name == "__version__" and owner.module.partition(".")[2] in ("", "version"):
                return self.version_of(self.releases.package_of(owner.module))
            if dotted == "sys.version_info":
                return bind(
                    self.version_of(PYTHON), lambda each: (*parse_version(each).release, 99)
                )
            if name == "TYPE_CHECKING":
                return False
        return bind(self.member(owner, name), self._stored)

    @remembered
    def _stored(self, leaf: Value) -> Value:
        """The value of a module's variable, or of an attribute that always holds one class."""
        if type(leaf) is not Thing or leaf.kind != "value":
            return leaf
        if self.is_shallow(leaf.module):
            return UNKNOWN
        values = [
            (file.mask, self.frame(file).final(leaf.name)) for file in self.files(leaf.module)
        ]
        found = self.releases.by_release(self.releases.package_of(leaf.module), values, UNKNOWN)
        return apply(_defined, found)

    @remembered
    def call(
        self, callee: Value, arguments: tuple[Value, ...], keywords: tuple[Value, ...]
    ) -> Value:
        if type(callee) is not Thing:
            return UNKNOWN if keywords else apply(operations.call, callee, *arguments)
        if f"{callee.dotted}()" in self.settings.assumed:
            return self.settings.assumed[f"{callee.dotted}()"]
        if callee.kind == "class":
            return callee._replace(kind="instance")
        if callee.kind == "outside":
            return self._call_outside(callee, arguments) if not keywords else UNKNOWN
        if callee.kind != "function" or "." in callee.name or self.is_shallow(callee.module):
            return UNKNOWN
        if self._depth > _DEEPEST:
            return UNKNOWN
        self._depth += 1
        results = [
            (file.mask, self._result(file, callee.name, arguments, dict(keywords)))
            for file in self.files(callee.module)
        ]
        self._depth -= 1
        return self.releases.by_release(self.releases.package_of(callee.module), results, UNKNOWN)

    def _result(
        self, file: File, name: str, arguments: tuple[Value, ...], keywords: dict[str, Value]
    ) -> Value:
        source = self.releases.sources[file.package]
        is_short = source.scope(file).lines.get(name, (0, 0))[1] <= _LONGEST_GUARD
        if not is_short or not (function := source.function(file, name)):
            return UNKNOWN
        scope, outer = function[0], self.frame(file)
        given = (
            dict(zip((each for each, _ in scope.parameters), arguments, strict=False)) | keywords
        )
        for parameter, default in scope.parameters:
            if parameter not in given and default:
                given[parameter] = Frame(self, file, scope, outer).value(default)
        return Frame(self, file, scope, outer, given).result(0)

    def _call_outside(self, callee: Thing, arguments: tuple[Value, ...]) -> Value:
        last = callee.module.rpartition(".")[2]
        first = arguments[0] if arguments else None
        if callee.module in ("builtins.hasattr", "builtins.getattr") and len(arguments) > 1:
            return self._reflect(last, *arguments[:3])
        if callee.module.startswith("os.") and self.may_be_set(first):
            return UNKNOWN
        if last == "packages_distributions":
            return _DISTRIBUTIONS
        if isinstance(first, str) and first[:1].isalpha():
            if last == "find_spec":
                return pick(self.imports(first, ()), lambda: SOMETHING, lambda: None)
            if last in ("import_module", "__import__"):
                return self.module(first)
            if last == "version" and "metadata" in callee.module:
                return self.version_of(canonicalize_name(first))
        return apply(operations.call, callee, *arguments)

    def may_be_set(self, variable: Value) -> bool:
        return isinstance(variable, str) and variable.startswith(self.settings.set_on_import)

    def _reflect(self, how: str, owner: Value, name: Value, default: Value = UNKNOWN) -> Value:
        if not isinstance(name, str):
            return UNKNOWN

        def look(leaf: Value) -> Value:
            if type(leaf) is not Thing or leaf.kind not in ("module", "class"):
                return UNKNOWN
            there = True if name == "__version__" else exists(self.member(leaf, name))
            if how == "hasattr":
                return there
            return pick(there, lambda: self.attribute(leaf, name), lambda: default)

        return bind(owner, look)

    def call_fails(self, callee: Value, arguments: tuple[Value, ...]) -> Value:
        name = callee.module if type(callee) is Thing and callee.kind == "outside" else ""
        last, first = name.rpartition(".")[2], arguments[0] if arguments else None
        if isinstance(first, str) and last in ("import_module", "__import__"):
            return negate(self.imports(first, ()))
        if isinstance(first, str) and last in _METADATA:
            return negate(self.releases.installed(canonicalize_name(first)))
        is_harmless = last in ("find_spec", "hasattr") or "packaging" in name
        return False if is_harmless else UNKNOWN


def _defined(leaf: Value) -> Value:
    return UNKNOWN if leaf is UNBOUND or leaf is MISSING else leaf


def _is_decided(leaf: Value) -> Value:
    return UNKNOWN if leaf is UNKNOWN else False


def _lacks(leaf: Value) -> Value:
    return leaf if leaf is UNKNOWN else leaf is MISSING or leaf is UNBOUND


class Frame:
    """One module's top level, or one call of a function in it. Everything is worked out lazily."""

    def __init__(
        self,
        evaluator: Evaluator,
        file: File,
        scope: Scope,
        outer: "Frame | None" = None,
        arguments: Mapping[str, Value] | None = None,
    ) -> None:
        self.evaluator, self.file, self.scope = evaluator, file, scope
        self._outer, self._arguments = outer, arguments or {}
        self._guards: dict[int, Value] = {0: True}
        self._bindings: dict[int, Value] = {}

    def holds(self, guard: int) -> Value:
        if guard not in self._guards:
            self._guards[guard] = UNKNOWN
            parent, kind, detail = self.scope.guards[guard]
            above = self.holds(parent)
            self._guards[guard] = above and both(above, self._test(kind, detail))
        return self._guards[guard]

    def _test(self, kind: str, detail: Value) -> Value:
        if kind in ("if", "unless"):
            test = truth(self.value(detail))
            return test if kind == "if" else negate(test)
        if kind in ("not", "not surely"):
            return negate(self.holds(detail) if kind == "not" else surely(self.holds(detail)))
        found: Value = False
        each: Value
        for each in detail if kind == "any" else self.scope.uses[slice(*detail)]:
            found = either(found, self.holds(each) if kind == "any" else self._fails(each))
        return found

    def _fails(self, use: Expr) -> Value:
        kind, guard, _, _, *details = use
        if not (reached := self.holds(guard)):
            return False
        if kind == "import":
            fails = negate(self.evaluator.imports(self.absolute(details[0]), details[1]))
        elif kind == "load":
            fails = surely(apply(_lacks, self.value(details[0])))
        elif details[2][0] == "call":
            arguments = tuple(map(self.value, details[2][2]))
            fails = bind(self.value(details[0]), lambda f: self.evaluator.call_fails(f, arguments))
            if fails is UNKNOWN:  # a call whose result could be worked out does not fail
                fails = apply(_is_decided, truth(self.value(details[2])))
        else:
            fails = UNKNOWN
        return both(reached, fails)

    def absolute(self, module: str) -> str:
        return absolute(module, self.file.folder)

    def final(self, name: str) -> Value:
        """A variable once the module has run, or the instance that `Class.attribute` holds."""
        if callee := self.scope.instances.get(name):
            root, _, rest = callee.partition(".")
            made = self.evaluator.path(self.final(root), rest)
            return apply(_instance, made)
        return self.value(self.scope.names.get(name) or ("variable", name, (), False))

    def parameter(self, variable: Expr) -> tuple[int, str] | None:
        """Its position after `self`, and its name, if the variable may still hold an argument."""
        first = variable[2][-1] if variable[2] else len(self.scope.parameters)
        return (first - 1, variable[1]) if first < len(self.scope.parameters) else None

    def may_be_unbound(self, variable: Expr) -> bool:
        if not self._outer:
            return bool(variable[2])
        outer = self._outer.scope.names.get(variable[1])
        return bool(outer and outer[0] == "variable" and not outer[3] and not variable[2])

    def result(self, at: int) -> Value:
        if at == len(self.scope.returns):
            return None
        guard, value = self.scope.returns[at]
        return pick(self.holds(guard), lambda: self.value(value), lambda: self.result(at + 1))

    def value(self, expression: Expr) -> Value:
        return getattr(self, f"_{expression[0]}")(*expression[1:])

    def _opaque(self) -> Value:
        return UNKNOWN

    def _constant(self, value: Value) -> Value:
        return value

    def _parameter(self, name: str) -> Value:
        return self._arguments.get(name, UNKNOWN)

    def _bound(self, binding: int) -> Value:
        if binding not in self._bindings:
            self._bindings[binding] = UNKNOWN
            self._bindings[binding] = apply(_defined, self.value(self.scope.bindings[binding][1]))
        return self._bindings[binding]

    def _variable(self, name: str, bindings: tuple[int, ...], is_sure: bool) -> Value:
        if len(bindings) == 1 and is_sure:
            return self._bound(bindings[0])
        if bindings:
            return pick(
                self.holds(self.scope.bindings[bindings[0]][0]),
                lambda: self._bound(bindings[0]),
                lambda: self._variable(name, bindings[1:], is_sure),
            )
        if self._outer:
            return UNKNOWN if name in self.scope.names else self._outer.final(name)
        if name == "__name__":
            return self.file.module
        if hasattr(builtins, name) and name[0] != "_":
            return Thing("outside", f"builtins.{name}")
        if self.scope.is_open:
            return apply(_defined, self.evaluator.member(Thing("module", self.file.module), name))
        return UNBOUND if name in self.scope.names else UNKNOWN

    def _imported(self, module: str, name: str) -> Value:
        """With no module, it is a function or class that this file defines."""
        if not module:
            return apply(_callable, self.evaluator.member(Thing("module", self.file.module), name))
        owner = self.evaluator.module(self.absolute(module))
        return bind(owner, lambda each: self.evaluator.attribute(each, name)) if name else owner

    def _attribute(self, owner: Expr, name: str) -> Value:
        return bind(self.value(owner), lambda each: self.evaluator.attribute(each, name))

    def _call(self, callee: Expr, arguments: tuple[Expr, ...], keywords: tuple[Expr, ...]) -> Value:
        if callee[:2] == ("variable", "super") and type(me := self._arguments.get("self")) is Thing:
            is_own = not arguments or arguments[0][1:2] == (me.name,)
            return me._replace(kind="super") if is_own else UNKNOWN
        function = self.value(callee)
        if function is UNKNOWN:
            return UNKNOWN
        if type(function) is Thing and function.kind == "class":
            return _instance(function)
        values = tuple(map(self.value, arguments))
        named = tuple((name, self.value(each)) for name, each in keywords)
        return bind(function, lambda each: self.evaluator.call(each, values, named))

    def _and(self, left: Expr, right: Expr) -> Value:
        test = truth(first := self.value(left))
        return test and apply(_and, test, first, self.value(right))

    def _or(self, left: Expr, right: Expr) -> Value:
        test = truth(first := self.value(left))
        return first if test is True else apply(_or, test, first, self.value(right))

    def _not(self, operand: Expr) -> Value:
        return negate(truth(self.value(operand)))

    def _conditional(self, test: Expr, then: Expr, otherwise: Expr) -> Value:
        return pick(
            truth(self.value(test)), lambda: self.value(then), lambda: self.value(otherwise)
        )

    def _compare(self, op: str, left: Expr, right: Expr) -> Value:
        if self.evaluator.may_be_set(first := self.value(left)):
            return UNKNOWN
        return apply(operations.compare, op, first, self.value(right))

    def _item(self, owner: Expr, key: Expr) -> Value:
        held = self.value(owner)
        if held is UNKNOWN:
            return UNKNOWN
        if held is _DISTRIBUTIONS:
            module, releases = self.value(key), self.evaluator.releases
            return (releases.package_of(module),) if isinstance(module, str) else UNKNOWN
        return bind(self.value(key), lambda at: bind(held, lambda each: operations.item(each, at)))

    def _slice(self, low: Expr, high: Expr) -> Value:
        return ("slice", self.value(low), self.value(high))

    def _text(self, *parts: Expr) -> Value:
        return apply(operations.text, *map(self.value, parts))

    def _tuple(self, *items: Expr) -> Value:
        return tuple(map(self.value, items))

    def _table(self, *items: Expr) -> Value:
        values = self._tuple(*items)
        return Table(values[: len(items) // 2], values[len(items) // 2 :])


def _instance(leaf: Value) -> Value:
    is_class = type(leaf) is Thing and leaf.kind == "class"
    return leaf._replace(kind="instance") if is_class else UNKNOWN


def _callable(leaf: Value) -> Value:
    return leaf if type(leaf) is Thing and leaf.kind != "value" else UNKNOWN


def _and(test: Value, first: Value, second: Value) -> Value:
    if test is UNKNOWN:
        return False if operations.truth(second) is False else UNKNOWN
    return second if test else first


def _or(test: Value, first: Value, second: Value) -> Value:
    if test is UNKNOWN:
        return True if second is True else UNKNOWN
    return first if test else second
