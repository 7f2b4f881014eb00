"""The statements that bind names: imports, assignments, functions and classes."""

import ast

from hf_compat.scripts.reader import tables
from hf_compat.scripts.reader.calls import Calls
from hf_compat.scripts.reader.terms import TRUE, UNKNOWN, Term, both, term
from hf_compat.scripts.reader.values import (
    Arguments,
    Choice,
    Class,
    DictValue,
    Entry,
    External,
    Function,
    ListValue,
    Module,
    Scope,
    Value,
    choose,
    options,
    text_of,
)

_SKIPPING = ("skip", "xfail", "expectedFailure", "require_", "suppress")


class Definitions(Calls):
    def read_import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            module = self._imported(alias.name, 0, alias)
            if alias.asname or top == alias.name:
                self.bind(alias.asname or top, module)
            else:
                self.bind(top, self._imported(top, 0, alias))

    def read_import_from(self, node: ast.ImportFrom) -> None:
        module = self._imported(node.module or "", node.level, node)
        for alias in node.names:
            value: Value = UNKNOWN
            if alias.name == "*":
                self._import_all(module)
                continue
            if type(module) is Term and module.op == "module" and alias.name != "__version__":
                self.record(term("from", module.args[0], alias.name), self.place(alias))
            if module is not UNKNOWN:
                value = self.attribute(module, alias.name, None)
            self.bind(alias.asname or alias.name, value)

    def _imported(self, dotted: str, level: int, node: ast.alias | ast.stmt) -> Value:
        if own := self.shared.importer.find(self.module, dotted, level):
            own.is_imported = True
            self.shared.importer.start(own)
            self.runs(own.trace)
            return own
        if level:
            return UNKNOWN
        if dotted.partition(".")[0] not in self.shared.libraries:
            return External(dotted)
        self.record(term("import", dotted), self.place(node))
        return term("module", dotted)

    def _import_all(self, module: Value) -> None:
        if type(module) is Module:
            self.module.scope.starred += module.scope.starred[:2]
            for name, value in list(module.scope.names.items()):
                if not name.startswith("_"):
                    self.bind(name, value)
        elif type(module) is Term and module.op == "module":
            self.module.scope.starred.append(module)

    def read_assignment(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def read_annotated(self, node: ast.AnnAssign) -> None:
        value = self.evaluate(node.value) if node.value else UNKNOWN
        self.assign(node.target, self.annotated(node.annotation) if value is UNKNOWN else value)

    def read_augmented(self, node: ast.AugAssign) -> None:
        old, value = self.evaluate(node.target), self.evaluate(node.value)
        if type(old) is DictValue and type(node.op) is ast.BitOr:
            tables.updated(old, Arguments([value]), self.guard)
        else:
            self.assign(node.target, UNKNOWN)

    def read_deletion(self, node: ast.Delete) -> None:
        for target in node.targets:
            if type(target) is ast.Subscript:
                key = text_of(self.evaluate(target.slice))
                for guard, each in options(self.evaluate(target.value), self.guard):
                    if type(each) is DictValue:
                        tables.remove(each, key, guard)

    def read_global(self, node: ast.Global | ast.Nonlocal) -> None:
        """A flag that a function may change is no longer a constant."""
        scope = self.scope.parent
        while scope:
            for name in node.names:
                if type(old := scope.names.get(name)) is Term and old.op == "const":
                    scope.names[name] = UNKNOWN
            scope = scope.parent

    def assign(self, target: ast.expr, value: Value) -> None:
        if type(target) is ast.Name:
            self.bind(target.id, value)
        elif type(target) is ast.Attribute:
            owner = self.evaluate(target.value)
            self.note_if_own(owner, target.attr, self.name_place(target))
            self.set_attribute(owner, target.attr, value)
        elif type(target) is ast.Subscript:
            self._set_item(self.evaluate(target.value), target, value)
        elif type(target) is ast.Starred:
            self.assign(target.value, UNKNOWN)
        elif isinstance(target, ast.Tuple | ast.List):
            for index, each in enumerate(target.elts):
                value = UNKNOWN if type(each) is ast.Starred else value
                self.assign(each, _item(value, index))

    def _set_item(self, owner: Value, target: ast.Subscript, value: Value) -> None:
        key = self.evaluate(target.slice)
        for guard, each in options(owner, self.guard):
            if each == External("sys.modules"):
                self.shared.patched.add((text_of(key) or "").rpartition(".")[2])
            elif type(each) is DictValue:
                for test, one in options(key):
                    if (name := text_of(one)) is None:
                        each.is_whole = False
                    else:
                        entry = Entry(value, self.place(target.slice), both(guard, test))
                        tables.put(each.entries, name, entry)

    def read_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for default in (*node.args.defaults, *node.args.kw_defaults):
            if default:
                self.evaluate(default)
        function = Function(node, self.module, self.cell, self.scope)
        function.decorators = self._decorators(node)
        function.guard = UNKNOWN if self._is_shielded(function.decorators) else TRUE
        self.shared.functions.setdefault(node, function)
        if not {"setter", "deleter", "overload"}.intersection(function.decorators):
            self.bind(node.name, function)

    def read_class(self, node: ast.ClassDef) -> None:
        own = Class(node.name, self.module, [self.evaluate(each) for each in node.bases])
        decorators = self._decorators(node)
        own.is_dataclass = "dataclass" in decorators
        body = Scope(self.scope, own.members)
        frame = type(self)(self.shared, self.module, self.cell, body, self.trace)
        frame.guard, frame.caught = self.guard, self.caught
        frame.run(node.body)
        for member in own.members.values():
            for _, each in options(member):
                if type(each) is Function and each.scope is body:
                    each.owner, each.scope = own, self.scope
                    each.guard = UNKNOWN if self._is_shielded(decorators) else each.guard
        self.shared.classes.append(own)
        self.bind(node.name, own)

    def _is_shielded(self, decorators: tuple[str, ...]) -> bool:
        own = (each for each in map(self.look_up, decorators) if isinstance(each, Function))
        return any(each.startswith(_SKIPPING) for each in decorators) or any(
            type(node) is ast.Try and node.handlers for each in own for node in ast.walk(each.node)
        )

    def _decorators(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> tuple[str, ...]:
        names = []
        for each in node.decorator_list:
            self.evaluate(each)
            head = each.func if type(each) is ast.Call else each
            names.append(getattr(head, "id", None) or getattr(head, "attr", ""))
        return tuple(names)


def _item(value: Value, index: int) -> Value:
    if type(value) is Choice:
        return choose(value.test, _item(value.then, index), _item(value.otherwise, index))
    if type(value) is Term and value.op == "apply":
        return term("apply", "index", value, term("const", index))
    return (
        value.values[index] if type(value) is ListValue and index < len(value.values) else UNKNOWN
    )
