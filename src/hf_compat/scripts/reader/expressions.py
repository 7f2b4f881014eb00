"""The value of an expression, as far as it is evident."""

import ast
from collections.abc import Callable
from typing import Any

from hf_compat.scripts.reader import tables
from hf_compat.scripts.reader.conditions import Conditions
from hf_compat.scripts.reader.terms import (
    FALSE,
    OPAQUE,
    TRUE,
    UNKNOWN,
    Term,
    both,
    const,
    hangs_on_stack,
    negated,
    term,
)
from hf_compat.scripts.reader.uses import Place
from hf_compat.scripts.reader.values import (
    Arguments,
    DictValue,
    Entry,
    External,
    Function,
    ListValue,
    Value,
    as_term,
    choose,
    text_of,
)

LONGEST_ITEMS = 24
_BUILTINS = {
    name: External(f"builtins.{name}")
    for name in (
        *("dict", "super", "hasattr", "getattr", "setattr", "isinstance", "issubclass", "dir"),
        *("int", "float", "str", "tuple", "list", "set", "map", "bool", "object"),
    )
}


class Expressions(Conditions):
    def evaluate(self, node: ast.expr) -> Value:
        """What is made from a version stays apart from what the run decides, even if unknown."""
        before = self.reads_of_stack
        value = _READERS.get(type(node), Expressions._parts)(self, node)
        if value is UNKNOWN:
            return value if self.reads_of_stack == before else OPAQUE
        self.reads_of_stack += type(value) is Term and hangs_on_stack(value)
        return value

    def name_place(self, node: ast.expr) -> Place:
        """Of the last name in a chain, which may go on for several lines."""
        if type(node) is not ast.Attribute:
            return self.place(node)
        column = (node.end_col_offset or 0) - len(node.attr)
        return Place(self.module.name, self.cell, node.end_lineno or node.lineno, column)

    def _parts(self, node: ast.AST) -> Value:
        for each in ast.iter_child_nodes(node):
            if isinstance(each, ast.expr):
                self.evaluate(each)
        return UNKNOWN

    def _constant(self, node: ast.Constant) -> Value:
        return const(node.value)

    def _name(self, node: ast.Name) -> Value:
        if (found := self.look_up(node.id)) is not None:
            return found
        if node.id in _BUILTINS:
            return _BUILTINS[node.id]
        starred = self.module.scope.starred
        return term("attr", starred[0], node.id) if len(starred) == 1 else UNKNOWN

    def _attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        if owner is UNKNOWN and node.attr not in self.shared.conventions.usual_values:
            return UNKNOWN
        self.note_if_own(owner, node.attr, self.name_place(node))
        return self.attribute(owner, node.attr, self.name_place(node))

    def arguments(self, node: ast.Call) -> Arguments:
        found = Arguments()
        for each in node.args:
            value = self.evaluate(each.value if type(each) is ast.Starred else each)
            if type(each) is ast.Starred and type(value) is not ListValue:
                found.all_positional = False
            elif found.all_positional:
                is_spread = type(each) is ast.Starred and type(value) is ListValue
                found.positional += value.values if is_spread else (value,)  # type: ignore[union-attr]
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                found.keywords[keyword.arg] = Entry(value, self.place(keyword))
            else:
                found.all_keywords &= tables.merge(found.keywords, value)
        return found

    def _dict(self, node: ast.Dict) -> Value:
        table = DictValue()
        for key, each in zip(node.keys, node.values, strict=True):
            name = text_of(self.evaluate(key)) if key else None
            value = self.evaluate(each)
            if key is None:
                table.is_whole &= tables.merge(table.entries, value)
            elif name is None:
                table.is_whole = False
            else:
                table.entries[name] = Entry(value, self.place(key))
        return table

    def _items(self, node: ast.Tuple | ast.List | ast.Set) -> Value:
        values = tuple([self.evaluate(each) for each in node.elts])
        if len(values) > LONGEST_ITEMS or ast.Starred in map(type, node.elts):
            return UNKNOWN
        # Kept flat, or a value could double with each line.
        return ListValue(tuple([UNKNOWN if type(each) is ListValue else each for each in values]))

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.evaluate(node.value), self.evaluate(node.slice)
        if type(index) is not Term or index.op not in ("const", "slice"):
            return UNKNOWN
        key = index.args[0] if index.op == "const" else None
        if type(owner) is DictValue and key in owner.entries and owner.is_whole:
            return owner.entries[key].value
        if (
            type(owner) is ListValue
            and type(key) is int
            and -len(owner.values) <= key < len(owner.values)
        ):
            return owner.values[key]
        if type(owner) is External:
            return owner if owner.dotted.startswith("typing.") else UNKNOWN
        if type(owner) is Term and owner.op in ("version", "apply"):
            return term("apply", "index", owner, index)
        return UNKNOWN

    def _slice(self, node: ast.Slice) -> Value:
        parts = (node.lower, node.upper, node.step)
        return term("slice", *(as_term(self.evaluate(e)) if e else const(None) for e in parts))

    def _binary(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if type(node.op) is ast.BitOr and DictValue in (type(left), type(right)):
            return tables.updated(DictValue(), Arguments([left, right]))
        return UNKNOWN

    def _unary(self, node: ast.UnaryOp) -> Value:
        if type(node.op) is ast.Not:
            return self.test(node)
        value = as_term(self.evaluate(node.operand))
        if type(node.op) is ast.USub and value.op == "const" and type(value.args[0]) is int:
            return const(-value.args[0])
        return UNKNOWN

    def _boolean(self, node: ast.BoolOp) -> Value:
        """`a or b` is a or b, so only one made of tests has a value that is evident."""
        found = self.test(node)
        return found if found.op != "const" or all(map(_is_test, node.values)) else UNKNOWN

    def _conditional(self, node: ast.IfExp) -> Value:
        test = self.test(node.test)
        if test is TRUE or test is FALSE:
            return self.evaluate(node.body if test is TRUE else node.orelse)
        then = self.guarded(test, lambda: self.evaluate(node.body))
        return choose(test, then, self.guarded(negated(test), lambda: self.evaluate(node.orelse)))

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.bind(node.target.id, value)
        return value

    def _lambda(self, node: ast.Lambda) -> Value:
        return Function(node, self.module, self.cell, self.scope)

    def _comprehension(self, node: ast.ListComp | ast.DictComp) -> Value:
        def read() -> Value:
            source: Value = UNKNOWN
            for each in node.generators:
                source = self.evaluate(each.iter)
                self.assign(each.target, UNKNOWN)
                for condition in each.ifs:
                    self.guard = both(self.guard, self.test(condition))
            for part in (node.key, node.value) if type(node) is ast.DictComp else (node.elt,):  # type: ignore[union-attr]
                self.evaluate(part)
            return _converted(node, source)

        return self.aside(TRUE, read)[0]


def _converted(node: ast.ListComp | ast.DictComp, source: Value) -> Value:
    """Two comprehensions matter: the numbers of a version, and the names of a class's fields."""
    element = getattr(node, "elt", None)
    if type(source) is not Term or len(node.generators) > 1 or node.generators[0].ifs:
        return UNKNOWN
    if source.op == "parameters":
        return source
    to_number = type(element) is ast.Call and getattr(element.func, "id", "") == "int"
    return term("apply", "ints", source) if to_number and source.op == "apply" else UNKNOWN


def _is_test(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.UnaryOp)


_READERS: dict[type[ast.expr], Callable[[Any, Any], Value]] = {
    ast.Constant: Expressions._constant,
    ast.Name: Expressions._name,
    ast.Attribute: Expressions._attribute,
    ast.Call: lambda frame, node: frame.read_call(node),
    ast.Dict: Expressions._dict,
    ast.Subscript: Expressions._subscript,
    ast.Slice: Expressions._slice,
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.BoolOp: Expressions._boolean,
    ast.Compare: Expressions.compare,
    ast.IfExp: Expressions._conditional,
    ast.NamedExpr: Expressions._walrus,
    ast.Lambda: Expressions._lambda,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), Expressions._items),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), Expressions._comprehension
    ),
}
