"""What uv would install today for a user's requirements."""

from collections.abc import Container, Iterable

from hf_compat.environment import Entry, ParsedRequirements
from hf_compat.errors import ToolError
from hf_compat.runner.uv_lock import resolve


def resolve_today(
    listing: ParsedRequirements, tracked: Container[str]
) -> tuple[dict[str, str], list[str]]:
    """The versions, and the packages that had to be left out to get them."""
    entries = [each for each in listing.entries if not each.from_source]
    try:
        return _resolve(listing, entries), []
    except ToolError:
        # A private package, or one such as flash-attn that builds only beside torch.
        others = [e.name for e in entries if e.name not in tracked and not e.only_constrains]
        if not others:
            raise
        kept = [each for each in entries if each.name in tracked or each.only_constrains]
        return _resolve(listing, kept), others


def _resolve(listing: ParsedRequirements, entries: list[Entry]) -> dict[str, str]:
    constraints = _lines(each for each in entries if each.only_constrains)
    asked = _lines(each for each in entries if not each.only_constrains)
    # One that is for a single package counts for all here. The judge minds the others' bounds.
    overrides = _lines(each for _, each in listing.overrides)
    return resolve(
        asked, listing.target, constraints=constraints, overrides=overrides, until=listing.until
    )


def _lines(entries: Iterable[Entry]) -> list[str]:
    """Written anew from parsed names and versions, so that nothing else in a file reaches uv."""
    return [f"{each.name}[{','.join(each.extras)}]{each.specifier}" for each in entries]
