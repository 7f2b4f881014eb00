"""Moves: of one package where the user's versions are not known, and else the resolver's."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Fix, Match
from hf_compat.catalog.reviving import distributions_of
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.exits import Exits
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


def out_of(exits: Mapping[str, Exits], costly: str) -> list[Move]:
    """For each package, to the nearest release above, or else to the nearest below."""
    moves = (
        Move(name, "up", above) if above else Move(name, "down", below or "")
        for name, (below, above) in exits.items()
        if above or below
    )
    return best_first(moves, costly)


def lacking_in(rule: Rule) -> str:
    """The package whose absence is the fault, if it is one."""
    module = re.search(r"No module named '(\w+)'", rule.error)
    absent = [name for name in rule.ranges if rule.needs_absent(name)]
    known = distributions_of(module[1]) if module else ()
    is_old_only = bool(known and known[0] in rule.ranges and known[0] not in absent)
    return "" if is_old_only else rule.lacking or next(iter((*known, *absent)), "")


def with_moves(match: Match, rule: Rule, moves: Sequence[Move], sentence: str) -> Match:
    """`sentence` has {} for the moves. What is merely missing is installed instead."""
    said = sentence.format(", or ".join(map(str, moves))) if moves else ""
    if lacking := lacking_in(rule):
        return replace(
            match, fix=f"Install {lacking}. {said}".strip(), install=f"pip install {lacking}"
        )
    nowhere = f"No release of {' or '.join(match.packages)} is known to avoid it."
    fix = f"{match.fix} {said}".strip() or nowhere
    return replace(match, fix=fix, install=moves[0].install if moves else "")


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
