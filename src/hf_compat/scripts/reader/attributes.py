"""Getting and setting attributes, on a library's things and on the user's own."""

import ast

from hf_compat.operations import VERSION_PARTS
from hf_compat.scripts.reader.frames import Frame
from hf_compat.scripts.reader.terms import (
    LIBRARY,
    TRUE,
    UNKNOWN,
    Term,
    dotted_name,
    named,
    term,
    top_module,
)
from hf_compat.scripts.reader.uses import Place
from hf_compat.scripts.reader.values import (
    Arguments,
    Choice,
    Class,
    External,
    Function,
    Instance,
    Method,
    Module,
    Value,
    choose,
    options,
)

LONGEST_CHAIN = 12  # of attributes and calls
_SAME = {("parameters", "parameters"), ("parameters", "args"), ("version", "version")}
_PROPERTIES = {"property", "cached_property"}
_HARMLESS_BASES = {"builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol"}


def library_bases(own: Class, op: str) -> Value:
    """The libraries' part of an own class, as an `instance` or a `subclass` term."""
    bases = [base for each in own.lineage() for base in each.bases if type(base) is not Class]
    bases = [e for e in bases if not (type(e) is External and e.dotted in _HARMLESS_BASES)]
    if len(bases) == 1 and type(bases[0]) is Choice:
        return _each_base(bases[0], op)
    if bases and all(type(each) is Term and each.op == "attr" for each in bases):
        return term(op, *dict.fromkeys(bases))
    return UNKNOWN


def _each_base(base: Value, op: str) -> Value:
    if type(base) is Choice:
        return choose(base.test, _each_base(base.then, op), _each_base(base.otherwise, op))
    return term(op, base) if type(base) is Term and base.op == "attr" else UNKNOWN


class Attributes(Frame):
    def attribute(self, owner: Value, name: str, place: Place | None) -> Value:
        """Without a place, nothing is recorded: the code allows for the attribute's absence."""
        if type(owner) is Term:
            return self._of_term(owner, name, place)
        if type(owner) is Instance:
            return self._of_own(owner, name, place)
        if type(owner) is External:
            if (owner.dotted, name) == ("sys", "version_info"):
                return term("apply", "release", term("apply", "parse", term("version", "python")))
            return External(f"{owner.dotted}.{name}")
        if type(owner) is Choice:
            return self.for_each(owner, lambda each: self.attribute(each, name, place))
        if type(owner) is Class:
            return self._of_class(owner, name, place)
        if type(owner) is Module:
            return self.of_module(owner, name)
        return UNKNOWN

    def note_if_own(self, owner: Value, name: str, place: Place) -> None:
        """So that renaming a library's attribute is not held up by a namesake."""
        if type(owner) is Instance:
            has_no_base = library_bases(owner.of, "instance") is UNKNOWN
            is_own = has_no_base or owner.of.member(name) is not None
        else:
            is_own = type(owner) in (External, Module)
        if is_own:
            self.shared.own_attributes.add(place)

    def of_module(self, module: Module, name: str) -> Value:
        if name in module.scope.names:
            return module.scope.names[name]
        if submodule := self.shared.importer.submodule(module, name):
            submodule.is_imported = True
            self.shared.importer.start(submodule)
            self.runs(submodule.trace)
            return submodule
        return UNKNOWN

    def _of_term(self, owner: Term, name: str, place: Place | None) -> Value:
        usual = self.shared.conventions.usual_values.get(name)
        if usual and (owner is UNKNOWN or owner.op == "result"):
            return term("usual", named(usual))
        if (owner.op, name) in _SAME:
            return owner
        if owner.op not in LIBRARY:
            is_part = name in VERSION_PARTS and owner.op == "apply"
            return term("apply", name, owner) if is_part else UNKNOWN
        if name == "__version__":
            return term("version", top_module(owner))
        if name == "__dataclass_fields__":
            return term("parameters", owner)
        if name == "co_varnames" and owner.op == "attr" and owner.args[1] == "__code__":
            return term("parameters", owner.args[0])
        if owner.size > LONGEST_CHAIN:
            return UNKNOWN
        found = term("attr", owner, name)
        if place and not name.startswith("__"):
            self.record(found, place)
        return found

    def _of_own(self, instance: Instance, name: str, place: Place | None) -> Value:
        own = instance.above or instance.of
        if name in own.stored and not instance.above:
            return own.stored[name]
        member = own.member(name, start=1 if instance.above else 0)
        if type(member) is Function:
            return self._bound(member, Instance(instance.of), place)
        if member is not None:
            return member if type(member) is not Term or member.op != "const" else UNKNOWN
        if name == "__class__":
            return own
        if own.member("__getattr__"):
            return UNKNOWN
        # `super()` also reaches the bases of whichever class the instance really has.
        return self.attribute(library_bases(instance.of, "instance"), name, place)

    def _of_class(self, own: Class, name: str, place: Place | None) -> Value:
        member = own.member(name)
        if type(member) is Function and "classmethod" in member.decorators:
            return Method(member, own)
        if member is None:
            return self.attribute(library_bases(own, "subclass"), name, place)
        return member

    def _bound(self, function: Function, instance: Instance, place: Place | None) -> Value:
        if "staticmethod" in function.decorators:
            return function
        if "classmethod" in function.decorators:
            return Method(function, instance.of)
        if _PROPERTIES.isdisjoint(function.decorators):
            return Method(function, instance)
        return self.call(Method(function, instance), Arguments(), place) if place else UNKNOWN

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if type(value) is Term and value.op == "const":
            value = UNKNOWN  # such as a counter or a flag, which code read later may change
        for guard, each in options(owner):
            if type(each) is Instance:
                stored = each.of.stored
                test = self.guard if guard is TRUE else UNKNOWN
                stored[name] = choose(test, value, stored.get(name, value))
            elif type(each) is Class:
                each.members[name] = value
            elif type(each) is Module:
                each.scope.names[name] = value
            elif type(each) is Term and each.op in LIBRARY:
                self.shared.patched.add(name)
                if name == "__init__":  # a call names the class
                    self.shared.patched.add(dotted_name(each).rpartition(".")[2])

    def quietly(self, node: ast.expr) -> Value:
        """Evaluates what Python may never evaluate, such as an annotation."""
        uses, runs = len(self.trace.uses), len(self.trace.runs)
        value = self.evaluate(node)
        del self.trace.uses[uses:], self.trace.runs[runs:]
        return value

    def instance_of(self, kind: Value) -> Value:
        if type(kind) is Class:
            return Instance(kind)
        if type(kind) is not Term or kind.op != "attr":
            return UNKNOWN
        usual = self.shared.conventions.usual_class(dotted_name(kind))
        return term("instance", named(usual) if usual else kind)
