"""Following the user's own functions. Each is read a bounded number of times, so time is linear."""

import ast

from hf_compat.scripts.reader.attributes import library_bases
from hf_compat.scripts.reader.expressions import Expressions
from hf_compat.scripts.reader.terms import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Term,
    both,
    const,
    either,
    named,
    negated,
    term,
)
from hf_compat.scripts.reader.uses import Parameters, Place
from hf_compat.scripts.reader.values import (
    Arguments,
    Class,
    DictValue,
    Function,
    Instance,
    ListValue,
    Scope,
    Trace,
    Value,
    choose,
    options,
    unknown_arguments,
)

DEEPEST = 24  # calls and imports within each other
MOST_READINGS = 4  # of one function, with different arguments
MOST_WITH_TABLES = 40  # where it is given keywords that it may pass on to a library
_KEEP_ARGUMENTS = {"staticmethod", "classmethod", "override", "no_grad", "inference_mode"}


class Functions(Expressions):
    def follow(self, function: Function, given: Arguments, receiver: Value | None = None) -> Value:
        function.is_called = True
        trace = self.trace_of(function, given, receiver)
        self.trace.runs.append((trace, both(self.guard, function.guard), self.caught))
        self.end_if(trace.exits)
        returned = trace.returned
        return (
            DictValue(dict(returned.entries), returned.is_whole)
            if type(returned) is DictValue
            else returned
        )

    def end_if(self, test: Term) -> None:
        """The program ends here with success, so what follows runs only otherwise."""
        if test is not FALSE:
            self.trace.exits = either(self.trace.exits, both(self.guard, test))
            self.guard = both(self.guard, negated(test))

    def trace_of(self, function: Function, given: Arguments, receiver: Value | None) -> Trace:
        if self.shared.depth >= DEEPEST:
            function.is_called = bool(function.traces)  # else it is read later, by itself
            return Trace()
        bound = _bind(function, given, receiver)
        has_table = any(type(each) is DictValue and each.entries for each in bound.values())
        key: object = tuple([(name, _identity(each)) for name, each in bound.items()])
        if key not in function.traces and len(function.traces) >= (
            MOST_WITH_TABLES if has_table else MOST_READINGS
        ):
            own = Instance(function.owner) if function.owner and receiver else None
            key, bound = None, _bind(function, unknown_arguments(), own)
        if key not in function.traces:
            function.traces[key] = Trace()  # first, so that recursion ends
            self._read_body(function, bound, function.traces[key])
        return function.traces[key]

    def _read_body(self, function: Function, bound: dict[str, Value], trace: Trace) -> None:
        scope, node = Scope(function.scope), function.node
        frame = type(self)(self.shared, function.module, function.cell, scope, trace)
        frame.function, frame.receiver = function, next(iter(bound.values()), UNKNOWN)
        for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            if bound[each.arg] is UNKNOWN:
                bound[each.arg] = frame._presumed(each)
        scope.names.update(bound)
        self.shared.depth += 1
        if isinstance(node, ast.Lambda):
            trace.returned = frame.evaluate(node.body)
        else:
            frame.run(node.body)
            trace.returned = _returned(frame.returns)
        self.shared.depth -= 1

    def _presumed(self, parameter: ast.arg) -> Value:
        """What a parameter holds, going by its name or its annotation."""
        if usual := self.shared.conventions.usual_values.get(parameter.arg):
            return term("usual", named(usual))
        return self.annotated(parameter.annotation)

    def annotated(self, annotation: ast.expr | None) -> Value:
        if type(annotation) in (ast.Name, ast.Attribute):
            assert annotation
            return self.instance_of(self.quietly(annotation))
        return UNKNOWN

    def hooks_of(self, own: Class) -> Trace:
        if own.hooks is None:
            own.hooks = Trace()
            self.shared.to_hook.append(own)
        return own.hooks

    def read_hooks(self, own: Class) -> None:
        """The methods that Python or a library calls on an instance, unseen by the reader."""
        self.trace = self.hooks_of(own)
        members = {k: v for each in reversed(own.lineage()) for k, v in each.members.items()}
        methods = {k: v for k, v in members.items() if type(v) is Function and k != "__init__"}
        for name, method in list(methods.items()):
            if name.startswith("__") or name in self.shared.conventions.classes.entry_methods:
                del methods[name]
                if not method.is_called:
                    self.follow(method, unknown_arguments(), receiver_of(method, own))
        for guard, base in options(library_bases(own, "instance")):
            if type(base) is Term and base is not UNKNOWN:
                self._read_overrides(own, methods, base, guard)

    def _read_overrides(
        self, own: Class, methods: dict[str, Function], base: Term, guard: Term
    ) -> None:
        traces = {
            name: self.trace_of(method, unknown_arguments(), receiver_of(method, own))
            for name, method in methods.items()
        }
        replaced = frozenset(
            name
            for name, trace in traces.items()
            if not any(e.need.op == "attr" and e.need.args[1] == name for e in trace.uses)
        )
        for name, method in methods.items():
            hook = both(guard, term("hook", base, name))
            self.trace.runs.append((traces[name], hook, self.caught))
            if _KEEP_ARGUMENTS.issuperset(method.decorators):
                node = method.node
                place = Place(method.module.name, method.cell, node.lineno, node.col_offset)
                self.record(
                    term("override", base, name, _parameters(method, replaced)), place, hook
                )


def receiver_of(function: Function, own: Class | None) -> Value | None:
    if own is None or "staticmethod" in function.decorators:
        return None
    return own if "classmethod" in function.decorators else Instance(own)


def _bind(function: Function, given: Arguments, receiver: Value | None) -> dict[str, Value]:
    spec = function.node.args
    if not _KEEP_ARGUMENTS.issuperset(function.decorators):  # such as click's, which fill them in
        given = Arguments(given.positional, given.keywords, False, False)
    values = given.positional if receiver is None else [receiver, *given.positional]
    ordered = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    bound: dict[str, Value] = dict(zip(ordered, values, strict=False))
    defaults = [*[None] * (len(ordered) - len(spec.defaults)), *spec.defaults, *spec.kw_defaults]
    rest = dict(given.keywords)
    for name, default in zip([*ordered, *[e.arg for e in spec.kwonlyargs]], defaults, strict=True):
        entry = rest.pop(name, None)
        if name in bound:
            continue
        if entry:
            bound[name] = entry.value if entry.guard is TRUE else UNKNOWN
        elif type(default) is ast.Constant and given.all_positional and given.all_keywords:
            bound[name] = const(default.value)
        else:
            bound[name] = UNKNOWN
    if spec.vararg:
        extra = tuple([UNKNOWN if type(e) is ListValue else e for e in values[len(ordered) :]])
        bound[spec.vararg.arg] = ListValue(extra) if given.all_positional else UNKNOWN
    if spec.kwarg:
        bound[spec.kwarg.arg] = DictValue(rest, given.all_keywords)
    return bound


def _identity(value: Value) -> object:
    if type(value) is DictValue:
        return value.is_whole, tuple([(k, e.place, e.guard) for k, e in value.entries.items()])
    return value


def _returned(returns: list[tuple[Term, Value]]) -> Value:
    if not returns:
        return UNKNOWN  # None, unless it is a generator
    # After a lone `return` under a guard, the function may still end without one.
    guard, found = returns[-1]
    if type(found) is Term and found.op == "const" and guard is not TRUE and len(returns) == 1:
        found = choose(guard, found, NONE)
    for guard, value in reversed(returns[:-1]):
        found = choose(guard, value, found)
    return found


def _parameters(method: Function, replaced: frozenset[str]) -> Parameters:
    spec = method.node.args
    ordered = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    first = 0 if "staticmethod" in method.decorators else 1
    required = ordered[first : len(ordered) - len(spec.defaults)]
    required += [e.arg for e, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if not d]
    return Parameters(
        owner=method.owner.name if method.owner else "",
        positional=tuple(ordered[first:]),
        keyword_only=tuple(each.arg for each in spec.kwonlyargs),
        required=tuple(required),
        more_positional=bool(spec.vararg),
        more_keywords=bool(spec.kwarg),
        replaced=replaced,
    )
