"""`symbol`: which releases have a dotted name, and what replaced it."""

from collections.abc import Iterable
from difflib import get_close_matches

from hf_compat.answers import Explanation, SymbolHistory
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.index.replacements import latest_replacement
from hf_compat.index.view import View

LONGEST_NAME = 300
_SUGGESTIONS = 3


def symbol(name: str) -> SymbolHistory:
    """Which releases have a module, name, member or parameter, and what replaced it."""
    return answer(Index(), name)


def answer(index: Index, name: str) -> SymbolHistory:
    if len(name) > LONGEST_NAME:
        raise UsageError(f"a name may have at most {LONGEST_NAME} characters.")
    name = _dotted(index, name.strip().removesuffix("()"))
    history = index.history(name)
    package, releases = history.package, index.releases(history.package)
    returns = index.changes(name, View.annotation)
    successor = latest_replacement(index, name)
    return SymbolHistory(
        name=name,
        package=package,
        present=tuple(history.present),
        replacement=successor.new if successor else None,
        caveat=successor.caveat if successor else "",
        kind=history.symbol.kind if history.symbol else None,
        deprecated=tuple(index.specifiers(package, history.deprecated)),
        unknown=tuple(index.specifiers(package, history.unknown)),
        oldest=releases[0],
        newest=releases[-1],
        defaults=index.changes(name, View.default),
        returns=returns if {*returns.values()} - {"?"} else {},
        similar=() if history.having else _similar(index, name),
    )


def _dotted(index: Index, name: str) -> str:
    """Also takes a package's own name for its import name, as in `ms-swift.llm`."""
    root, *rest = name.split(".")
    if (indexed := index.manifest.packages.get(root.lower())) and root not in index.roots:
        root = indexed.modules[0]
    if not all(each.isidentifier() for each in (root, *rest)):
        raise UsageError(f"{name!r} is not a dotted name, such as trl.SFTConfig.max_seq_length.")
    if root not in index.roots:
        meant = [".".join([each, *rest]) for each in index.search(root)[:1]]
        meant = meant or [".".join([e, *rest]) for e in get_close_matches(root, index.roots, 1)]
        hint = f"Did you mean {meant[0]}?" if meant else f"These are: {', '.join(index.roots)}."
        raise UsageError(f"{root!r} is not one of the packages that are read. {hint}")
    return ".".join([root, *rest])


def _similar(index: Index, name: str) -> tuple[str, ...]:
    """The same name elsewhere in its package, or else names that are spelled like it."""
    owner, _, last = name.rpartition(".")
    if elsewhere := index.search(last, [index.package_of(name) or ""]):
        return tuple(elsewhere[:_SUGGESTIONS])
    close = get_close_matches(last, index.names(owner), _SUGGESTIONS, 0.75)
    return tuple(f"{owner}.{each}" for each in close if each != last)


def summary(history: SymbolHistory) -> str:
    if history.present:
        return f"{history.name} is in {history.package} {_any_of(history.present)}."
    said = "is known to have" if history.unknown else "has"
    return f"No release of {history.package} {said} {history.name}."


def facts(history: SymbolHistory) -> dict[str, str]:
    unknown = _any_of(history.unknown)
    found = {
        "kind": history.kind,
        "default": _in_turn(history.defaults),
        "returns": _in_turn(history.returns),
        "deprecated": _any_of(history.deprecated),
        "replacement": history.replacement,
        "caveat": history.caveat,
        "unknown": unknown and f"{unknown}: the source does not say which names are there",
        "similar": ", ".join(history.similar),
        "read": f"{history.package} {history.oldest} to {history.newest}",
    }
    return {label: text for label, text in found.items() if text}


def explanation(history: SymbolHistory) -> Explanation:
    return Explanation(history.name, "symbol", summary(history), facts(history))


def as_text(history: SymbolHistory) -> str:
    rows = (f"  {label:<12} {text}\n" for label, text in facts(history).items())
    return f"{summary(history)}\n{''.join(rows)}"


def _in_turn(values: dict[str, str]) -> str:
    return ", ".join(f"{value} from {first}" for first, value in values.items())


def _any_of(specifiers: Iterable[str]) -> str:
    return " or ".join(specifiers)
