"""The calls with which code asks about a library: its version, its names and its parameters."""

from hf_compat.catalog.conventions import Conventions
from hf_compat.scripts.reader import tables
from hf_compat.scripts.reader.attributes import Attributes
from hf_compat.scripts.reader.conditions import is_instance, truth, version_test
from hf_compat.scripts.reader.terms import LIBRARY, OPAQUE, TRUE, UNKNOWN, Term, term
from hf_compat.scripts.reader.uses import Place
from hf_compat.scripts.reader.values import (
    Arguments,
    Choice,
    DictValue,
    External,
    Instance,
    Value,
    as_term,
    choose,
    text_of,
)

_VERSIONS = {"importlib.metadata.version", "importlib_metadata.version"}
_PARSERS = ("version.parse", ".Version", ".parse_version", ".LooseVersion")
_SIGNATURES = {"inspect.signature", "inspect.getfullargspec", "dataclasses.fields"}


def call_outside(frame: Attributes, name: str, given: Arguments, place: Place) -> Value | None:
    """None for a function that is not one of these."""
    first, second = (*given.positional, UNKNOWN, UNKNOWN)[:2]
    if name.startswith("builtins."):
        return _builtin(frame, name.removeprefix("builtins."), given, place)
    if name in ("copy.copy", "copy.deepcopy"):
        return DictValue(dict(first.entries), first.is_whole) if type(first) is DictValue else first
    if name == "typing.cast":
        return second
    if name in _SIGNATURES:
        return term("parameters", first) if _is_library(first) else UNKNOWN
    if name.endswith(_PARSERS):
        return _applied("parse", first)
    if (text := text_of(first)) is not None:
        if name.endswith("mock.patch") and "create" in given.keywords:
            frame.shared.patched.add(text.rpartition(".")[2])
        if name in _VERSIONS or name == "pkg_resources.get_distribution":
            return term("version", text)
        if name == "importlib.util.find_spec":
            is_top = "." not in text
            return term("installed", text) if is_top else term("works", term("import", text))
        if name == "importlib.import_module" and text.partition(".")[0] in frame.shared.libraries:
            frame.record(term("import", text), place)
            return term("module", text)
    return None


def _builtin(frame: Attributes, name: str, given: Arguments, place: Place) -> Value | None:
    first, second, third = (*given.positional, UNKNOWN, UNKNOWN, UNKNOWN)[:3]
    attribute = text_of(second)
    if name == "dict":
        return tables.updated(DictValue(), given)
    if name == "super":
        return _above(frame)
    if name in ("isinstance", "issubclass"):
        return is_instance(first, second) if name == "isinstance" else UNKNOWN
    if name == "hasattr" and attribute:
        return _has(frame.attribute(first, attribute, None))
    if name == "getattr" and attribute:
        if len(given.positional) == 2:
            return frame.attribute(first, attribute, place)
        found = frame.attribute(first, attribute, None)
        return choose(_has(found), found, third) if _is_library(found) else UNKNOWN
    if name == "setattr" and attribute:
        frame.set_attribute(first, attribute, third)
    if name == "dir" and _is_library(first):
        return term("names", first)
    if name == "bool":
        return truth(first)
    if name == "map" and first == External("builtins.int"):
        return _applied("ints", second)
    if name in ("tuple", "list", "set") and type(first) is Term and first.op == "parameters":
        return first
    return _applied(name, first) if name in ("int", "float", "str", "tuple", "list") else None


def _above(frame: Attributes) -> Value:
    owner = frame.function.owner if frame.function else None
    if owner is None:
        return UNKNOWN
    if type(frame.receiver) is Instance:
        return Instance(frame.receiver.of, owner)
    return owner.bases[0] if len(owner.bases) == 1 else UNKNOWN


def _has(found: Value) -> Term:
    if type(found) is Choice:
        return as_term(choose(found.test, _has(found.then), _has(found.otherwise)))
    if type(found) is Term:
        return term("works", found) if found.op == "attr" else UNKNOWN
    return UNKNOWN if type(found) is External else TRUE


def _is_library(value: Value) -> bool:
    return type(value) is Term and value.op in LIBRARY


def _applied(name: str, value: Value) -> Term:
    found = as_term(value)
    return UNKNOWN if found is UNKNOWN else term("apply", name, found)


def library_test(conventions: Conventions, callee: Term, given: Arguments) -> Term | None:
    """For a library's own `is_peft_available()` or `is_torch_version(">=", "2.1")`."""
    if not (name := callee.args[1]).startswith("is_"):
        return None
    texts = [text_of(each) or "" for each in given.positional]
    if known := conventions.version_tests.get(name):
        operator, version = (*filter(None, [known.operator]), *texts, "", "")[:2]
        return version_test(known.module, operator, version) if version else OPAQUE
    if name.endswith("_available") and name != "is_available":  # that one asks about a device
        module = name.removeprefix("is_").removesuffix("_available")
        return OPAQUE if texts or given.keywords else term("installed", module)
    return None
