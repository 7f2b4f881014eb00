"""Conditions as guards."""

import ast
import re

from hf_compat.scripts.reader.attributes import Attributes
from hf_compat.scripts.reader.terms import (
    FALSE,
    FLAG,
    GENERATING,
    NONE,
    OPAQUE,
    TRUE,
    UNKNOWN,
    Term,
    both,
    either,
    negated,
    term,
)
from hf_compat.scripts.reader.values import (
    Choice,
    DictValue,
    External,
    Instance,
    Value,
    as_term,
    choose,
    text_of,
)

_VERSION_WORD = re.compile(r"version|_(greater|less)_|signature|find_spec", re.IGNORECASE)
_OPERATORS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "in",
    ast.Is: "is",
    ast.IsNot: "is",
}


def truth(value: Value) -> Term:
    if type(value) is External:
        return FALSE if value.dotted.endswith(".TYPE_CHECKING") else UNKNOWN
    if type(value) is Choice:
        return as_guard(choose(value.test, truth(value.then), truth(value.otherwise)))
    if type(value) is Term and value.op == "attr":
        # A module's constant is up to the library, and an instance's attribute to the run.
        return _version_flag(value.args[1]) if value.args[0].op == "module" else UNKNOWN
    return as_guard(value)


def as_guard(value: Value) -> Term:
    found = as_term(value)
    return (TRUE if found.args[0] else FALSE) if found.op == "const" else found


def _version_flag(name: str) -> Term:
    """Such as `is_torch_greater_or_equal_than_1_13`."""
    module, found, version = name.removeprefix("is_").partition("_greater_or_equal_than_")
    return version_test(module, ">=", version.replace("_", ".")) if found else OPAQUE


def version_test(module: str, operator: str, version: str) -> Term:
    sides = (term("version", module), term("const", version))
    return term("compare", operator, *(term("apply", "parse", each) for each in sides))


def is_none(value: Value) -> Term:
    if type(value) is Choice:
        return as_guard(choose(value.test, is_none(value.then), is_none(value.otherwise)))
    if type(value) is not Term:
        return UNKNOWN if type(value) is External else FALSE
    if value.op == "const":
        return TRUE if value == NONE else FALSE
    if value.op == "usual":
        return negated(GENERATING)
    if value.op in ("installed", "works"):  # from find_spec, or getattr with a default
        return negated(value)
    return FALSE if value.op in ("module", "attr") and value.size <= 2 else UNKNOWN


def is_instance(value: Value, kind: Value) -> Term:
    if type(value) is Choice:
        sides = (is_instance(each, kind) for each in (value.then, value.otherwise))
        return as_guard(choose(value.test, *sides))
    if type(value) is Instance and kind in value.of.lineage():
        return TRUE
    if type(value) is Term and type(kind) is Term and kind.op == "attr":
        if value.op == "usual":
            return both(GENERATING, term("isinstance", value, kind))
        if value.op in ("result", "instance"):
            return term("isinstance", value, kind)
    return UNKNOWN


def _speaks_of_versions(test: ast.expr) -> bool:
    """Such as a helper from a package that is not read."""
    words = (getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(test))
    return any(_VERSION_WORD.search(each) for each in words)


class Conditions(Attributes):
    def test(self, node: ast.expr) -> Term:
        if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
            return negated(self.test(node.operand))
        if type(node) is ast.BoolOp:
            return self._chain(node)
        found = truth(self.evaluate(node))
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        flag = self.shared.conventions.generation.flags.get(name)
        if found is not UNKNOWN:
            return found
        if flag is not None:
            return GENERATING if flag else negated(GENERATING)
        return OPAQUE if _speaks_of_versions(node) else FLAG

    def _chain(self, node: ast.BoolOp) -> Term:
        is_and, outer = type(node.op) is ast.And, self.guard
        found = TRUE if is_and else FALSE
        for each in node.values:
            if found is (FALSE if is_and else TRUE):
                break
            self.guard = both(outer, found if is_and else negated(found))
            found = (both if is_and else either)(found, self.test(each))
        self.guard = outer
        return found

    def compare(self, node: ast.Compare) -> Term:
        found, left = TRUE, self.evaluate(node.left)
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand)
            one = _compared(_OPERATORS[type(operator)], left, right)
            found = both(found, negated(one) if type(operator) in (ast.NotIn, ast.IsNot) else one)
            left = right
        return found


def _compared(operator: str, left: Value, right: Value) -> Term:
    if operator in ("is", "==", "!=") and right == NONE:
        return negated(is_none(left)) if operator == "!=" else is_none(left)
    if operator == "in" and type(right) is DictValue and (key := text_of(left)) is not None:
        absent = FALSE if right.is_whole else UNKNOWN
        return right.entries[key].guard if key in right.entries else absent
    one, other = as_term(left), as_term(right)
    if one is UNKNOWN or other is UNKNOWN:
        return UNKNOWN
    if operator in ("is", "==", "!=") and one.op == other.op == "const":
        return TRUE if (one == other) == (operator != "!=") else FALSE
    return term("compare", "==" if operator == "is" else operator, one, other)
