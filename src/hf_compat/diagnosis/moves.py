"""Moves: of one package where the user's versions are not known, and else the resolver's."""

from collections.abc import Container, Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Fix, Match
from hf_compat.rules.rule import Rule
from hf_compat.verdict.remedies import install_line
from hf_compat.versions import parse_version, series


class Move(NamedTuple):
    package: str
    direction: Literal["up", "down"]
    release: str

    def __str__(self) -> str:
        return f"{self.package} {self.direction} to {self.release}"

    @property
    def install(self) -> str:
        return install_line({self.package: self.release})


def way_out(package: str, mine: str, works: Sequence[str], yanked: Container[str]) -> Move:
    """Upwards if it can be, and to that minor release's last patch, which has the fewest bugs."""
    usable = [each for each in works if each not in yanked] or works
    above = [each for each in usable if parse_version(each) > parse_version(mine)]
    if not above:
        return Move(package, "down", usable[-1])
    return Move(package, "up", [each for each in above if series(each) == series(above[0])][-1])


def best_first(moves: Iterable[Move], costly: str = "") -> list[Move]:
    """Upgrades come first, since old releases have other faults."""
    return sorted(moves, key=lambda each: (each.package == costly, each.direction == "down"))


def changes_in_words(pins: Fix) -> str:
    return ", ".join(
        f"{name} from {e.old or 'none'} to {e.new or 'none'}" for name, e in pins.changes.items()
    )


def as_rule(match: Match, ranges: dict[str, str]) -> Rule:
    """For the resolver, which leaves it by moving any one package out of its range."""
    return Rule(
        id=match.id,
        kind="breakage",
        summary=match.summary,
        error=match.error,
        packages=tuple(ranges),
        ranges=ranges,
        checks=(),
        releases_run=dict.fromkeys(ranges, ()),
        stacks=(),
        basis=match.basis,
    )


def with_pins(match: Match, pins: Fix | None, before: str = "", after: str = "") -> Match:
    """The resolver's moves take the place of the single ones, between two other remedies."""
    if not pins:
        return match
    moves = f"{before} Or move" if before else "Move"
    fix = f"{moves} {changes_in_words(pins)}. {after}".strip()
    return replace(match, pins=pins, fix=fix, install=pins.install)
