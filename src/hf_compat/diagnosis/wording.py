"""A gap in plain words."""

from collections.abc import Sequence

from hf_compat.catalog.renames import load_renames
from hf_compat.diagnosis.availability import Availability
from hf_compat.diagnosis.symbol_errors import SymbolError
from hf_compat.environment import Place
from hf_compat.index.replacements import Replacement
from hf_compat.versions import ReleaseSet


def dotted_name(gap: Availability, error: SymbolError) -> str:
    if error.fault == "module":
        return error.name
    if error.fault in ("model-type", "taken-type"):
        return error.worded_by
    if gap.role == "option":
        return f"{gap.owner.removesuffix('.__init__')}.{error.name}"
    is_own = error.function == "__init__" or gap.owner.endswith(f".{error.function}")
    return ".".join(filter(None, (gap.owner, "" if is_own else error.function, error.name)))


def summary(gap: Availability, error: SymbolError, releases: Sequence[str], caller: str) -> str:
    """`caller` is the library that uses the symbol, if one does."""
    if error.fault == "taken-type":
        fails = f"{gap.package}{ReleaseSet(releases, gap.fails)}"
        return f"{caller or 'the code'} registers a model type {error.name}, as {fails} does itself"
    return _fact(gap, error, releases) + (f", and {caller} relies on it" if caller else "")


def _fact(gap: Availability, error: SymbolError, releases: Sequence[str]) -> str:
    works = f"{gap.package}{ReleaseSet(releases, gap.works)}"
    fails = f"{gap.package}{ReleaseSet(releases, gap.fails)}"
    name, owner = error.name, gap.owner.rpartition(".")[2]
    is_method = error.function not in ("", "__init__", owner)
    callee = f"{owner}.{error.function}()" if is_method else owner
    if gap.role != "use":
        function = gap.owner.removesuffix(".__init__").rpartition(".")[2]
        passed = name if error.fault == "keyword" else "more arguments"
        return {
            "override": f"{fails} calls {error.function}() with {passed}, which "
            f"{error.owner or 'a subclass'}'s own version does not take",
            "expected": f"{fails} expects {name}, and {error.owner} was written for an older one",
            "subclass": f"{fails} needs its own {owner} here, and was given a plain {error.owner}",
            "option": f"{function}() takes {name} only in {works}",
        }[gap.role]
    return {
        "keyword": f"{callee} takes {name} only in {works}",
        "flag": f"{name} is an option only in {works}",
        "too-many": f"{callee} takes that many arguments only in {works}",
        "required": f"{callee} can be called without {name} only in {works}",
        "attribute": f"{owner}.{name} is only in {works}",
        "model-type": f"the model type {name} is known only to {works}",
    }.get(error.fault, f"{dotted_name(gap, error)} is only in {works}")


def edit(
    gap: Availability,
    error: SymbolError,
    location: Place | None,
    replacement: Replacement | None,
    is_gone: bool,
) -> str:
    """A sentence for the user's own code, or nothing where only a move helps."""
    if gap.role == "override":
        method = ".".join(filter(None, (error.owner, error.function)))
        added = f"{error.name}=None" if error.fault == "keyword" else "the base method's parameters"
        if caveat := load_renames().overrides.caveats.get(error.function):
            return f"Or have {method} {caveat}."
        return f"Or give {method} {added}."
    if gap.role == "subclass" and replacement:
        return f"Or use {replacement.new} in place of {error.owner}."
    if gap.role == "expected" or (gap.caller and gap.caller.is_model_code and is_gone):
        return "Or take a newer revision of the model's code."
    unplaced = (
        "your options" if error.worded_by and error.fault in ("keyword", "flag") else "your code"
    )
    place = f"{location.file}, line {location.line}" if location else unplaced
    if replacement:
        home, _, last = replacement.new.rpartition(".")
        caveat = f" ({replacement.caveat})" if replacement.caveat else ""
        if replacement.has_same_owner:
            return f"Or edit {place}: use {last} in place of {error.name}{caveat}."
        if error.fault == "name":
            return f"Or edit {place}: from {home} import {last}{caveat}."
        renamed = f" as {last}" if last != error.name else ""
        return f"Or edit {place}: pass {error.name} to {home}{renamed}{caveat}."
    change = {
        "too-many": "pass fewer arguments",
        "required": f"pass {error.name}",
        "keyword": f"do without {error.name}",
        "flag": f"do without {error.name}",
        "taken-type": "register it with exist_ok=True",
        "model-type": "",
    }.get(error.fault, (f"do without {error.name}" if is_gone else ""))
    return f"Or edit {place} to {change}." if change else ""
