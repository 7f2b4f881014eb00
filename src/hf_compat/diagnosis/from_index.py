"""From a symbol's releases to what the user should move or edit."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Match
from hf_compat.diagnosis import wording
from hf_compat.diagnosis.availability import Availabilities, Availability
from hf_compat.diagnosis.moves import Move, as_rule, best_first, way_out
from hf_compat.diagnosis.owners import Owners
from hf_compat.diagnosis.symbol_errors import SymbolError, module_of
from hf_compat.environment import Place
from hf_compat.index.lookup import Index
from hf_compat.index.replacements import Replacement, replacement, shortest
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.tracebacks import Frame, Raised, frames_in
from hf_compat.versions import OR, ReleaseSet, is_release, parse_version, series


class Reading(NamedTuple):
    match: Match
    rule: Rule | None  # for the resolver; None where no move helps
    caller: str | None  # its package, "" for the user's own code, None where the log does not say
    edit: str  # a sentence, if a line of the user's can be changed
    error: SymbolError


class IndexReader:
    def __init__(self, index: Index, library: ResultStore, versions: Mapping[str, str]) -> None:
        self._index, self._library = index, library
        self._versions = {name: each for name, each in versions.items() if is_release(each)}
        self._gaps = Availabilities(index, Owners(index, library.catalog), self._versions)
        self.ruled_out: list[str] = []
        self.hints: list[str] = []  # on symbols that no version explains

    def read(self, error: SymbolError, raised: Raised) -> list[Reading]:
        frames, found = frames_in(raised.before), []
        gaps = self._gaps.of(error, frames)
        for gap in gaps:
            if not gap.explains:
                self.hints += self._hints(gap, error) if gap is gaps[0] else ()
            elif (mine := self._mine(gap)) and mine in gap.works:
                self.ruled_out.append(wording.dotted_name(gap, error))
            elif reading := self._reading(gap, error, raised, frames):
                found.append(reading)
        return found

    def _mine(self, gap: Availability) -> str | None:
        """The user's release as the index spells it, without a build's label."""
        if version := self._versions.get(gap.package):
            at = self._index.manifest.position(gap.package, version)
            return version if at is None else self._index.releases(gap.package)[at]
        return None

    def _reading(
        self, gap: Availability, error: SymbolError, raised: Raised, frames: Sequence[Frame]
    ) -> Reading | None:
        package, frame, releases = gap.package, gap.caller, self._index.releases(gap.package)
        caller = self._caller(gap, error)
        location = Place(frame.path, frame.line) if frame and caller == "" and frame.line else None
        match = Match(
            id=wording.dotted_name(gap, error),
            kind="breakage",
            remedy="pin",
            packages=(package,),
            summary=wording.summary(gap, error, releases, caller or ""),
            fix="",
            error=raised.headline,
            line=raised.line,
            implies=tuple({package: each} for each in ReleaseSet(releases, gap.fails).specifiers()),
            sign=f"the {error.owner or error.function or 'module'} in question is {package}'s",
            basis="source",
            location=location,
        )
        if caller == package:
            # A release agrees with itself, so an attribute's owner is not what it should be.
            is_mixed = error.fault in ("module", "name")
            return Reading(_mixed(match), None, caller, "", error) if is_mixed else None

        suspected = self._suspected(gap, frames)
        ways = (way_out(package, each, gap.works, self._yanked(package)) for each in suspected)
        first, *others = dict.fromkeys(ways)
        moves, ranges = [first], {package: OR.join(self._blocked(gap))}
        rest = [f"If yours is older than {_start(gap, e)}, move {e}." for e in others]
        new, edit = None, ""
        if caller:
            match = replace(match, packages=(package, caller))
            if move := self._before_or_after_the_import(gap, error, caller, first):
                ranges[caller] = f"{'<' if move.direction == 'up' else '>'}{move.release}"
            if move := move or self._before_the_symbol(gap, caller):
                moves.append(move)
            else:
                rest.append(
                    f"Or {'upgrade' if first.direction == 'down' else 'downgrade'} {caller}."
                )
        else:
            is_gone = parse_version(gap.works[0]) < parse_version(suspected[0])
            if is_gone:
                new = self._replacement(gap, error, self._indexed(package, suspected[0], gap))
            edit = wording.edit(gap, error, location, new, is_gone)
        moves = best_first(moves)
        fix = " ".join(filter(None, (f"Move {', or '.join(map(str, moves))}.", *rest, edit)))
        match = replace(
            match, fix=fix, replacement=new.new if new else None, install=moves[0].install
        )
        # The class with the override may be a library's, whose fault the runs know.
        whose = None if gap.role == "override" else caller
        return Reading(match, as_rule(match, ranges), whose, edit, error)

    def _replacement(
        self, gap: Availability, error: SymbolError, release: str
    ) -> Replacement | None:
        stack, name = self._gaps.stack(gap.package, release), wording.dotted_name(gap, error)
        if gap.role == "subclass":
            return Replacement(name, shortest(stack, gap.owner))
        is_a_name = error.fault in ("name", "attribute", "keyword")
        if gap.role in ("use", "option") and is_a_name:
            return replacement(self._index, stack, name)
        return None

    def _caller(self, gap: Availability, error: SymbolError) -> str | None:
        if gap.role in ("override", "expected", "subclass"):
            return ""  # the package is the caller, and the fault is in what it was given
        root = gap.caller.installed if gap.caller else None
        caller = root and (self._index.package_of(root) or root.replace("_", "-"))
        # An error that a package words itself is raised there, whoever asked for the symbol.
        return None if error.worded_by and caller == gap.package else caller

    def _suspected(self, gap: Availability, frames: Sequence[Frame]) -> list[str]:
        """The releases that the user may have, newest first: those with the frames' files."""
        if mine := self._mine(gap):
            return [mine]
        modules = {e for e in map(module_of, frames) if self._index.package_of(e) == gap.package}
        stacks = {each: self._index.at({gap.package: each}) for each in gap.fails}
        fitting = [e for e in stacks if all(stacks[e].module(one).found for one in modules)]
        return (fitting or gap.fails)[::-1]

    def _indexed(self, package: str, version: str, gap: Availability) -> str:
        return version if self._index.has(package, version) else gap.fails[-1]

    def _blocked(self, gap: Availability) -> list[str]:
        releases = self._index.releases(gap.package)
        return ReleaseSet(releases, {*releases} - {*gap.works}).specifiers()

    def _yanked(self, package: str) -> set[str]:
        return {each.version for each in self._library.releases.get(package, ()) if each.yanked}

    def _before_or_after_the_import(
        self, gap: Availability, error: SymbolError, caller: str, other: Move
    ) -> Move | None:
        """A name that a module imports is among that module's own, so the index dates its use."""
        module, releases = module_of(gap.caller) if gap.caller else "", self._index.releases(caller)
        records = [self._index.at({caller: e}).defined(module, error.name) for e in releases]
        source = f"{error.owner}:{error.name}"
        using = [at for at, found in enumerate(records) if found and found.record.detail == source]
        if not using:
            return None
        free = releases[using[-1] + 1 :] if other.direction == "down" else releases[: using[0]]
        return way_out(caller, releases[using[0]], free, self._yanked(caller)) if free else None

    def _before_the_symbol(self, gap: Availability, caller: str) -> Move | None:
        """What was released before the symbol existed cannot use it."""
        if parse_version(gap.fails[-1]) > parse_version(gap.works[0]):
            return None
        indexed, yanked = self._index.manifest.packages, self._yanked(caller)
        born = indexed[gap.package].releases[gap.works[0]]
        days = indexed[caller].releases if caller in indexed else {}
        older = [each for each, day in days.items() if day < born and each not in yanked]
        return Move(caller, "down", older[-1]) if older else None

    def _hints(self, gap: Availability, error: SymbolError) -> Iterator[str]:
        name, releases = wording.dotted_name(gap, error), self._index.releases(gap.package)
        is_a_name = error.fault in ("module", "name", "attribute", "keyword")
        if not is_a_name:
            return
        if gap.owner == error.name:
            yield f"{gap.package} is not installed in the Python that ran this."
        elif gap.works and error.fault in ("module", "name"):
            yield (
                f"{gap.package} has {name} from {gap.works[0]} to {gap.works[-1]}. "
                "Yours may be older, installed in part, or hidden by a file of the same name."
            )
        elif gap.fails and not gap.works:
            owner, _, last = name.rpartition(".")
            others = [each for each in self._index.names(owner) if each != last]
            caller = self._caller(gap, error)
            if caller and caller != gap.package:
                yield (
                    f"{caller} uses {name}, which your {gap.package} lacks, and compat cannot tell "
                    "which releases have it. Try releases of the two from the same month."
                )
            elif near := get_close_matches(last, others, 1, 0.8):
                yield (
                    f"No release of {gap.package} since {releases[0]} has {name}. "
                    f"Did you mean {near[0]}?"
                )
            elif len(self._index.history(name).unknown) < len(releases):
                yield f"No release of {gap.package} since {releases[0]} has {name}."


def _start(gap: Availability, move: Move) -> str:
    return next(each for each in gap.works if series(each) == series(move.release))


def _mixed(match: Match) -> Match:
    package = match.packages[0]
    return replace(
        match,
        summary=f"{package} misses a part of itself, so files of two releases are mixed",
        fix=f"Restart Python if it ran during an upgrade. Else reinstall {package}.",
        implies=(),
    )
