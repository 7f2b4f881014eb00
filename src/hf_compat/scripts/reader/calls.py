"""Calls: to a library, where the arguments are recorded, and to own code, which is followed."""

import ast
import sys
from fnmatch import fnmatchcase

from hf_compat.operations import TEXT_METHODS
from hf_compat.scripts.reader import standard, tables
from hf_compat.scripts.reader.attributes import library_bases
from hf_compat.scripts.reader.functions import Functions
from hf_compat.scripts.reader.terms import LIBRARY, NONE, TRUE, UNKNOWN, Term, dotted_name, term
from hf_compat.scripts.reader.uses import Given, Place
from hf_compat.scripts.reader.values import (
    Arguments,
    Choice,
    Class,
    DictValue,
    Entry,
    External,
    Function,
    Instance,
    ListValue,
    Method,
    Parser,
    Value,
    as_term,
    text_of,
    unknown_arguments,
)

_GROWS = {"append", "extend", "insert", "pop", "remove", "add"}


class Calls(Functions):
    def read_call(self, node: ast.Call) -> Value:
        place, function = self.name_place(node.func), node.func
        if type(function) is not ast.Attribute:
            return self.call(self.evaluate(function), self.arguments(node), place)
        owner = self.evaluate(function.value)
        if type(owner) is ListValue and function.attr in _GROWS:
            self.assign(function.value, UNKNOWN)
        return self._call_method(owner, function.attr, self.arguments(node), place)

    def _call_method(self, owner: Value, name: str, given: Arguments, place: Place) -> Value:
        if type(owner) is Choice:
            return self.for_each(owner, lambda each: self._call_method(each, name, given, place))
        if type(owner) is DictValue:
            return tables.call_method(owner, name, given, Entry(UNKNOWN, place, self.guard))
        if type(owner) is Parser:
            return self._parsed(owner, name, given, place)
        if type(owner) is Term and owner.op in ("version", "apply", "parameters"):
            if owner.op == "parameters" or name not in TEXT_METHODS:
                return owner if name in ("keys", "values") else UNKNOWN
            return term("apply", name, owner, *map(as_term, given.positional))
        if name == "parse_args" and owner is UNKNOWN:
            return External("argparse.Namespace")
        callee = self.attribute(owner, name, place)
        result = self.call(callee, given, place)
        if name.startswith(("from_", "_from_")) and type(callee) is Term and callee.op == "attr":
            return self._built(owner, result, place)
        return result

    def _built(self, kind: Value, result: Value, place: Place) -> Value:
        """By convention, a `from_` method gives an instance of its class."""
        if type(kind) is Class:
            return self.instantiate(kind, unknown_arguments(), place)
        is_class = type(kind) is Term and kind.op == "attr" and kind.args[1][:1].isupper()
        return self.instance_of(kind) if is_class else result

    def call(self, callee: Value, arguments: Arguments, place: Place) -> Value:
        if type(callee) is Function:
            return self.follow(callee, arguments)
        if type(callee) is Method:
            return self.follow(callee.function, arguments, callee.receiver)
        if type(callee) is Class:
            return self.instantiate(callee, arguments, place)
        if type(callee) is Choice:
            self._without_fallback(callee, place)
            return self.for_each(callee, lambda each: self.call(each, arguments, place))
        if type(callee) is Instance:
            for name in self.shared.conventions.classes.entry_methods:
                if type(method := callee.of.member(name)) is Function:
                    return self.follow(method, arguments, callee)
        if type(callee) is External:
            if callee.dotted == "functools.partial" and arguments.positional:
                first, *rest = arguments.positional
                self.call(first, Arguments(rest, arguments.keywords, False, False), place)
                return UNKNOWN
            known = standard.call_outside(self, callee.dotted, arguments, place)
            if known is not None:
                return known
            if callee.dotted.partition(".")[0] not in sys.stdlib_module_names:
                tables.doubt(arguments.positional)
        if type(callee) is Term and callee.op in LIBRARY:
            return self._call_library(callee, arguments, place)
        self._hand_over(arguments, place)
        return UNKNOWN

    def _without_fallback(self, callee: Choice, place: Place) -> None:
        """`except ImportError: AdamW = None` only puts the failure off until AdamW is called."""
        if callee.test.op == "works" and callee.otherwise == NONE:
            for need in callee.test.args:
                self.record(need, place)

    def _call_library(self, callee: Term, given: Arguments, place: Place) -> Value:
        conventions = self.shared.conventions
        if callee.op != "attr":  # an instance is called
            self._hand_over(given, place)
            return term("result", term("attr", callee, "__call__"))
        self._record_arguments(callee, given, place)
        self._record_checkpoint(callee, given)
        if callee.args[1] in conventions.classes.parsers:
            named_first = [each.value for each in given.keywords.values()]
            classes = (*given.positional, *named_first, UNKNOWN)[0]
            return Parser(classes.values if type(classes) is ListValue else (classes,))
        self._hand_over(given, place)
        return standard.library_test(conventions, callee, given) or term("result", callee)

    def _record_arguments(self, callee: Term, given: Arguments, place: Place) -> None:
        sure = []
        for name, entry in given.keywords.items():
            self.record(term("keyword", callee, name), entry.place, entry.guard)
            value = TRUE if type(entry.value) is DictValue else as_term(entry.value)
            earlier = self.shared.given.get(entry.place, Given(value, False))
            self.shared.given[entry.place] = Given(
                value if value.op == "const" and value == earlier.value else UNKNOWN,
                entry.is_key or earlier.is_key,
            )
            if entry.guard is TRUE:
                sure.append(name)
        whole = given.all_positional and given.all_keywords and len(sure) == len(given.keywords)
        self.record(term("arguments", callee, len(given.positional), tuple(sure), whole), place)
        if not given.all_keywords:
            self.shared.fed.add(callee)

    def _record_checkpoint(self, callee: Term, given: Arguments) -> None:
        signs = self.shared.conventions.checkpoints
        if any(fnmatchcase(dotted_name(callee), each) for each in signs.loaders):
            by_name = (given.keywords[e].value for e in signs.keywords if e in given.keywords)
            if name := text_of((*given.positional, *by_name, UNKNOWN)[0]):
                self.shared.loaded.append(name)

    def _hand_over(self, given: Arguments, place: Place) -> None:
        """Own code that is passed to other code, as to `fire.Fire` or `map`, is there to be run."""
        for each in (*given.positional, *[entry.value for entry in given.keywords.values()]):
            if type(each) is not Term:
                for one in each.values if type(each) is ListValue else (each,):
                    if type(one) in (Function, Method, Class):
                        self.call(one, unknown_arguments(), place)

    def instantiate(self, own: Class, given: Arguments, place: Place) -> Value:
        instance, constructor = Instance(own), own.member("__init__")
        if type(constructor) is Function:
            self.follow(constructor, given, instance)
        elif constructor is None:
            if own.is_dataclass:
                given = self._without_own_fields(own, given)
            inherited = self.attribute(library_bases(own, "instance"), "__init__", None)
            self.call(inherited, given, place)
        self.runs(self.hooks_of(own))
        return instance

    def _without_own_fields(self, own: Class, given: Arguments) -> Arguments:
        others = {}
        for name, entry in given.keywords.items():
            if own.member(name) is None:
                others[name] = entry
            else:
                self.set_attribute(Instance(own), name, entry.value)
        return Arguments([], others, all_positional=False, all_keywords=given.all_keywords)

    def _parsed(self, parser: Parser, method: str, given: Arguments, place: Place) -> Value:
        if not method.startswith("parse_") or method in ("parse_args", "parse_known_args"):
            return UNKNOWN
        made = [self.call(each, unknown_arguments(), place) for each in parser.classes]
        table = given.positional[0] if given.positional else None
        if type(table) is DictValue and len(made) == 1 and not given.keywords:
            self.call(parser.classes[0], Arguments([], table.entries, False, False), place)
        # Some methods return more than the instances, so that the length is not known.
        return ListValue((*made, UNKNOWN))
