"""A name's history in words."""

from collections.abc import Iterable

from hf_compat.answers import Explanation, SymbolHistory


def summary(history: SymbolHistory) -> str:
    if history.present:
        return f"{history.name} is in {history.package} {_any_of(history.present)}."
    said = "is known to have" if history.unknown else "has"
    return f"No release of {history.package} {said} {history.name}."


def facts(history: SymbolHistory) -> dict[str, str]:
    unknown = _any_of(history.unknown)
    found = {
        "kind": history.kind,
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


def _any_of(specifiers: Iterable[str]) -> str:
    return " or ".join(specifiers)
