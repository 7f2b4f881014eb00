"""What each import and call leads to, and where it fails, with the stacks in which it does."""

from collections.abc import Iterator
from typing import NamedTuple

from hf_compat.index.settings import Settings
from hf_compat.linker.definitions import MISSING, Thing, exists, is_standard, remembered
from hf_compat.linker.diagrams import (
    UNKNOWN,
    Value,
    apply,
    both,
    cases,
    negate,
    packages,
    possibly,
    surely,
)
from hf_compat.linker.evaluation import UNBOUND, Evaluator, Frame
from hf_compat.linker.expressions import Shape
from hf_compat.linker.releases import File, Releases
from hf_compat.linker.scopes import OFFERED, compile_module
from hf_compat.linker.uses import Site, Use, Uses
from hf_compat.versions import PYTHON

_NO_ARGUMENTS = Shape(0, (), True, ())


class Import(NamedTuple):
    """With a name, the fetching of that name from a package, which may import more."""

    module: str
    name: str = ""


class Run(NamedTuple):
    function: Thing
    receiver: Thing | None  # the instance that `self` is
    callbacks: tuple[tuple[int | str, str], ...] = ()
    with_defaults: bool = False


class Fault(NamedTuple):
    error: str
    user: str  # the package whose line fails; empty for the entry point's own
    provider: str  # the package that falls short, or is absent
    about: str  # the provider's dotted name, where there is one
    sites: tuple[Site, ...]


# Each step comes after the condition under which it is taken.
Steps = Iterator[tuple[Value, Import | Run | Fault]]


def _missing(value: Value) -> Value:
    return surely(negate(exists(value)))


def _is_bound(leaf: Value) -> Value:
    return leaf if leaf is UNKNOWN else leaf is not UNBOUND


class Graph(Evaluator):
    def __init__(self, releases: Releases, settings: Settings, known: frozenset[str]) -> None:
        """`known` are names of packages, beside those that a release's requirements give."""
        super().__init__(releases, settings)
        self._known = known

    def entry(self, code: str, reaches: tuple[str, ...]) -> Steps:
        """What `reaches` names is followed in the releases that have it."""
        uses = Uses()
        uses.add(Frame(self, File("", "entry", "", "", 0), compile_module(code.encode())))
        yield from self._steps_of(uses.conditions(0), uses, None)
        for dotted in reaches:
            root, *names = dotted.split(".")
            value = self.module(root)
            yield True, Import(root)
            for name in names:
                for condition, owner in cases(value):
                    if type(owner) is Thing and owner.kind == "module":
                        yield condition, Import(owner.module, name)
                    elif type(owner) is Thing and owner.kind == "class":
                        yield from self._run_method(
                            condition, owner._replace(kind="instance"), name
                        )
                value = self.path(value, name)
            for condition, found in cases(value):
                if type(found) is Thing and found.kind == "function" and "." not in found.name:
                    yield condition, Run(found, None)

    @remembered
    def steps(self, node: Import | Run) -> Value:
        if isinstance(node, Run):
            uses, conditions = self._function_uses(node.function, node.with_defaults)
            found = self._steps_of(conditions, uses, node)
        else:
            found = self._fetch(*node) if node.name else self._execute(node.module)
        return [step for step in found if step[0]]

    def _everything(self, module: str) -> int:
        return self.releases.every(self.releases.package_of(module)) * 2 + 1

    def _execute(self, module: str) -> Steps:
        if "." in module:
            yield True, Import(module.rpartition(".")[0])
        uses = Uses()
        for file in self.files(module):
            uses.add(self.frame(file))
        yield from self._steps_of(uses.conditions(self._everything(module)), uses, None)

    @remembered
    def _function_uses(self, function: Thing, with_defaults: bool) -> Value:
        uses, cls = Uses(), function.name.rpartition(".")[0]
        for file in self.files(function.module):
            if compiled := self.releases.sources[file.package].function(file, function.name):
                scope, outer = compiled[0], self.frame(file)
                arguments = {
                    name: Frame(self, file, scope, outer).value(default)
                    for name, default in scope.parameters
                    if with_defaults and default
                }
                if cls:
                    arguments["self"] = Thing("self", function.module, cls)
                uses.add(Frame(self, file, scope, outer, arguments), compiled[1])
        return uses, uses.conditions(self._everything(function.module))

    def _fetch(self, module: str, name: str) -> Steps:
        source, package = self.releases.source_of(module), self.releases.package_of(module)
        if not source:
            return
        rows, below = source.rows(module).get(name, ()), f"{module}.{name}"
        submodule = sum(mask for mask, _ in source.rows(below).get("", ()))
        lazy = 0
        for mask, record in rows:
            if record.kind != "maybe" and record.detail != f"{module}:{name}":
                submodule &= ~mask
            if record.kind == "alias" and not self.is_shallow(module):
                lazy = lazy or self._lazily_offering(module, name)
                target, _, attribute = record.detail.partition(":")
                if target and mask & lazy:
                    condition = self.releases.among(package, mask & lazy)
                    condition = both(condition, self._is_offered(module, name))
                    yield condition, Import(target)
                    yield condition, Import(target, attribute)
        yield self.releases.among(package, submodule), Import(below)

    @remembered
    def _is_offered(self, module: str, name: str) -> Value:
        """Where its backend is missing, a stand-in is served and its module is not imported."""
        guarded = [
            (file.mask, apply(_is_bound, frame.final(OFFERED + name)))
            for file in self.files(module)
            if OFFERED + name in (frame := self.frame(file)).scope.names
        ]
        return self.releases.by_release(self.releases.package_of(module), guarded, True)

    def _lazily_offering(self, module: str, name: str) -> int:
        return sum(mask for mask, bound in self._lazy_files(module) if name not in bound)

    @remembered
    def _lazy_files(self, module: str) -> Value:
        scopes = [(file.mask, self.frame(file).scope) for file in self.files(module)]
        return [
            (mask, scope.names) for mask, scope in scopes if scope.is_lazy and not scope.is_open
        ]

    def _steps_of(self, conditions: list[tuple[Use, Value]], uses: Uses, run: Run | None) -> Steps:
        for use, reached in conditions:
            sites = tuple(uses.sites[use])
            if use.kind == "callback" and run:
                passed = [name for where, name in run.callbacks if where in use.owner]
                usual = passed and passed[0] in self.settings.always_called
                reached = possibly(reached) if usual else surely(reached)
                use = Use("method", Thing("self", ""), passed[0], use.shape) if passed else use
            for condition, step in self._of_use(use, reached, sites, run.receiver if run else None):
                yield both(reached, condition), step

    def _of_use(
        self, use: Use, reached: Value, sites: tuple[Site, ...], receiver: Thing | None
    ) -> Steps:
        user = sites[0].package
        if use.kind == "import":
            yield from self._import(use.owner, use.name, sites)
        elif use.kind in ("unbound", "raise"):
            unbound = f"NameError: name '{use.name}' is not defined"
            error = unbound if use.kind == "unbound" else f"{use.owner}: {use.name}"
            others = sorted(packages(reached) - {user}, key=lambda each: each not in error)
            yield True, Fault(error, user, others[0] if others else "", "", sites)
        elif use.kind != "callback":
            for condition, owner in cases(use.owner):
                if type(owner) is Thing and owner.kind != "outside":
                    for further, step in self._of_owner(use, owner, sites, receiver):
                        yield both(condition, further), step

    def _import(self, module: str, name: str, sites: tuple[Site, ...]) -> Steps:
        user, provider = sites[0].package, self.releases.package_of(module)
        if not name and provider != user:
            yield from self._absence(module, sites)
        if not self.releases.source_of(module):
            return
        if provider != user or not self.is_shallow(module):
            yield True, Import(module, name)
        if provider == user:
            return
        installed = self.releases.installed(provider)
        if name:
            is_package = self.records(module, "", lambda each: each.has("package"), False)
            lacks = both(installed, _missing(self.path(self.module(module), name)))
            for condition, folder in cases(is_package) if lacks else ():
                path = module.replace(".", "/") + ("/__init__.py" if folder else ".py")
                error = f"ImportError: cannot import name '{name}' from '{module}' ({path})"
                yield (
                    both(lacks, condition),
                    Fault(error, user, provider, f"{module}.{name}", sites),
                )
            return
        parts = module.split(".")
        for prefix in (".".join(parts[: at + 1]) for at in range(len(parts))):
            error = f"ModuleNotFoundError: No module named '{prefix}'"
            lacks = _missing(self.module(prefix))
            yield both(installed, lacks), Fault(error, user, provider, prefix, sites)
            installed = both(installed, negate(lacks))

    def _absence(self, module: str, sites: tuple[Site, ...]) -> Steps:
        """An import of a package that is neither declared nor installed."""
        root, user = module.partition(".")[0], sites[0].package
        provider, source = self.releases.package_of(root), self.releases.sources.get(user)
        error = f"ModuleNotFoundError: No module named '{root}'"
        absent = surely(negate(self.is_installed(root)))
        if root in self.settings.removed_from_python:
            yield absent, Fault(error, user, PYTHON, "", sites)
            return
        if not source or source.has_dummies or is_standard(root):
            return
        # A module's name says which package is missing only if a package has that name.
        if provider in self._known or provider in source.requires:
            undeclared = negate(self.releases.among(user, source.requires.get(provider, 0)))
            yield both(absent, undeclared), Fault(error, user, provider, "", sites)

    def _of_owner(
        self, use: Use, owner: Thing, sites: tuple[Site, ...], receiver: Thing | None
    ) -> Steps:
        user, shape = sites[0].package, use.shape
        if use.kind == "call" and shape:
            yield from self._call(owner, shape, sites, None)
            return
        if owner.kind == "self":
            if not receiver:
                return
            owner = receiver
        found, provider = self.member(owner, use.name), self.releases.package_of(owner.module)
        is_followed = provider != user or not self.is_shallow(owner.module)
        if use.kind == "attribute" and owner.kind == "module" and is_followed:
            yield True, Import(owner.module, use.name)
        is_made = owner.kind == "instance" and owner != receiver
        if (use.kind == "attribute" or is_made) and provider != user:
            holder = {"module": f"module '{owner.module}'", "class": f"type object '{owner.name}'"}
            subject = holder.get(owner.kind, f"'{owner.name}' object")
            error = f"AttributeError: {subject} has no attribute '{use.name}'"
            lacks = both(self.releases.installed(provider), _missing(found))
            yield lacks, Fault(error, user, provider, f"{owner.dotted}.{use.name}", sites)
        if not shape:
            return
        on = {"super": receiver or owner, "instance": owner}.get(owner.kind)
        for condition, callee in cases(found):
            if callee is MISSING and (owner == receiver or owner.kind == "super"):
                if others := sorted(packages(condition) - {user, provider}):
                    subject = "super" if owner.kind == "super" else owner.name
                    error = f"AttributeError: '{subject}' object has no attribute '{use.name}'"
                    yield (
                        condition,
                        Fault(error, user, others[0], f"{owner.dotted}.{use.name}", sites),
                    )
            elif type(callee) is Thing:
                for further, step in self._call(callee, shape, sites, on):
                    yield both(condition, further), step

    def _call(
        self, callee: Thing, shape: Shape, sites: tuple[Site, ...], on: Thing | None
    ) -> Steps:
        if callee.kind not in ("class", "function"):
            return
        user, provider = sites[0].package, self.releases.package_of(callee.module)
        fits: Value = True
        if provider != user:
            for condition, message in cases(self.refusal(callee, shape, on is not None)):
                if isinstance(message, str) and message:
                    fits = both(fits, negate(condition))
                    fault = Fault(f"TypeError: {message}", user, provider, callee.dotted, sites)
                    yield both(self.releases.installed(provider), condition), fault
        if self.is_shallow(callee.module):
            return
        if callee.kind == "class":
            for name in ("__init__", "__post_init__"):
                yield from self._run_method(fits, callee._replace(kind="instance"), name, shape)
        else:
            yield fits, Run(callee, on, shape.callbacks, shape == _NO_ARGUMENTS)

    def _run_method(
        self, reached: Value, on: Thing, name: str, shape: Shape | None = None
    ) -> Steps:
        for condition, found in cases(self.member(on, name)):
            if (
                type(found) is Thing
                and found.kind == "function"
                and not self.is_shallow(found.module)
            ):
                yield both(reached, condition), Run(found, on, (), shape == _NO_ARGUMENTS)
