"""From a symbol's releases to what the user should move or edit."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import groupby
from typing import NamedTuple

from hf_compat.answers import Match
from hf_compat.environment import Place
from hf_compat.questions.diagnose.callers import module_of
from hf_compat.questions.diagnose.gaps import Gap, Gaps
from hf_compat.questions.diagnose.symbol_errors import SymbolError
from hf_compat.rules.rule import Rule
from hf_compat.symbols.index import Index
from hf_compat.tracebacks import Raised, frames_in
from hf_compat.versions import OR, is_release, parse_version

Move = tuple[str, str]  # up or down, and the release


class Reading(NamedTuple):
    match: Match
    rule: Rule | None  # for the resolver; None where no move helps
    caller: str | None  # its package, "" for the user's own code, None where the log does not say
    edit: str  # a sentence, if a line of the user's can be changed


class IndexReader:
    def __init__(
        self, index: Index, versions: Mapping[str, str], yanked: Callable[[str], set[str]]
    ) -> None:
        self._index, self._yanked = index, yanked
        self._versions = {name: each for name, each in versions.items() if is_release(each)}
        self._gaps = Gaps(index, self._versions)
        self.ruled_out: list[str] = []
        self.hints: list[str] = []  # on symbols that no version explains

    def read(self, error: SymbolError, raised: Raised) -> list[Reading]:
        frames, found = frames_in(raised.before), []
        gaps = self._gaps.of(error, frames)
        seen = {self._index.package_of(each.installed) for each in frames} | {*self._versions}
        for gap in sorted(gaps, key=lambda each: (each.package not in seen, each.owner.count("."))):
            mine = self._versions.get(gap.package)
            if not (gap.works and gap.fails):
                continue
            if mine and parse_version(mine) in map(parse_version, gap.works):
                self.ruled_out.append(_name(gap, error))
            elif reading := self._reading(gap, error, raised):
                found.append(reading)
        if gaps and not any(each.works and each.fails for each in gaps):
            self.hints += self._hints(gaps[0], error)
        return found

    def _reading(self, gap: Gap, error: SymbolError, raised: Raised) -> Reading | None:
        package, frame, name = gap.package, gap.caller, _name(gap, error)
        root = frame.installed if frame else None
        caller = root and (self._index.package_of(root) or root.replace("_", "-"))
        is_inner = caller == package and not gap.is_override
        if is_inner and error.fault == "attribute":
            return None  # a release agrees with itself, so the object is not what it should be
        releases = self._index.releases(package)
        summary = _summary(gap, error, _in_words(releases, gap.works))
        replacement = None if gap.is_override else self._replacement(gap, error)
        location = Place(frame.path, frame.line) if frame and not root and frame.line else None
        edit = _edit(error, gap, replacement, location) if gap.is_override or not root else ""
        moves = self._moves(gap)
        fix = f"Move {_moves_in_words(package, moves)}."
        packages = (package, caller) if caller and caller != package else (package,)
        if caller and caller != package:
            summary += f", and {caller} relies on it"
            fix += f" Or move {caller} {self._callers_move(gap, error, caller, moves)}."
        blocked = OR.join(_ranges(releases, set(releases) - set(gap.works)))
        rule: Rule | None = Rule(
            id=name,
            kind="breakage",
            summary=summary,
            error=raised.headline,
            packages=(package,),
            ranges={package: blocked},
            checks=(),
            releases_run={package: ()},
            stacks=(),
            basis="source",
        )
        if is_inner and error.fault in ("module", "name"):
            summary = f"{package} misses a part of itself, so files of two releases are mixed"
            fix, rule = (
                f"Restart Python if it ran during an upgrade. Else reinstall {package}.",
                None,
            )
        match = Match(
            id=name,
            kind="breakage",
            remedy="pin",
            packages=packages,
            summary=summary,
            fix=f"{fix} {edit}".strip(),
            error=raised.headline,
            line=raised.line,
            implies=tuple({package: each} for each in _ranges(releases, gap.fails)) if rule else (),
            sign=f"the {error.owner or error.function or 'module'} in question is {package}'s",
            basis="source",
            location=location,
            replacement=replacement,
        )
        return Reading(match, rule, "" if gap.is_override else caller, edit)

    def _moves(self, gap: Gap) -> list[Move]:
        """Without the user's version, one for each run of releases that fail, newest first."""
        yanked = self._yanked(gap.package)
        usable = [each for each in gap.works if each not in yanked] or gap.works
        mine = self._versions.get(gap.package)
        moves: dict[Move, None] = {}
        for version in map(parse_version, [mine] if mine else reversed(gap.fails)):
            above = [each for each in usable if parse_version(each) > version]
            moves[("up", above[0]) if above else ("down", usable[-1])] = None
        return list(moves)

    def _callers_move(
        self, gap: Gap, error: SymbolError, caller: str, moves: Sequence[Move]
    ) -> str:
        """A name that a module imports is among that module's own, so the index dates its use."""
        direction = "down" if moves[0][0] == "up" else "up"
        module, releases = module_of(gap.caller) if gap.caller else "", self._index.releases(caller)
        records = {e: self._index.at({caller: e}).defined(module, error.name) for e in releases}
        source = f"{error.owner}:{error.name}"
        using = [n for n, e in enumerate(records.values()) if e and e.record.detail == source]
        if using and direction == "up" and using[-1] + 1 < len(releases):
            return f"up to {releases[using[-1] + 1]}"
        if using and direction == "down" and using[0]:
            return f"down to {releases[using[0] - 1]}"
        return f"{direction}, to a release that was written for your {gap.package}"

    def _replacement(self, gap: Gap, error: SymbolError) -> str | None:
        """What the library's notice advises, or the same name in another place."""
        if error.fault not in ("name", "attribute", "keyword"):
            return None
        stack = self._gaps.stack(gap.package, self._versions.get(gap.package, gap.fails[-1]))
        if advised := self._index.history(_name(gap, error)).replacement:
            return advised
        if error.fault == "keyword" and error.function == "__init__":
            # A class's options often move to the config class that is named after it.
            moved = re.sub(r"\..*?(\w*)[A-Z][a-z]+$", rf".\1Config.{error.name}", gap.owner)
            if moved != gap.owner and self._index.history(moved).having:
                now = moved if stack.find(moved).found else self._index.history(moved).replacement
                return now if now and stack.find(now).found else None
        elsewhere = self._index.search(error.name, [gap.package]) if error.fault == "name" else ()
        found = [each for each in elsewhere if stack.find(each).found]
        return found[0] if len({stack.find(each).found for each in found}) == 1 else None

    def _hints(self, gap: Gap, error: SymbolError) -> Iterator[str]:
        name, releases = _name(gap, error), self._index.releases(gap.package)
        if not error.name or error.fault == "required" or gap.owner == error.name:
            return
        if gap.works and error.fault in ("module", "name"):
            yield (
                f"{gap.package} has {name} from {gap.works[0]} to {gap.works[-1]}. "
                "Yours may be older, installed in part, or hidden by a file of the same name."
            )
        elif gap.fails and not gap.works:
            owner, _, last = name.rpartition(".")
            near = get_close_matches(last, self._index.names(owner), 1, 0.8)
            hint = f" Did you mean {near[0]}?" if near else ""
            yield f"No release of {gap.package} since {releases[0]} has {name}.{hint}"


def _name(gap: Gap, error: SymbolError) -> str:
    if error.fault == "module":
        return error.name
    is_own = error.function == "__init__" or gap.owner.endswith(f".{error.function}")
    return ".".join(filter(None, (gap.owner, "" if is_own else error.function, error.name)))


def _summary(gap: Gap, error: SymbolError, works: str) -> str:
    callee = _name(gap, error._replace(name=""))
    where = f"{gap.package} {works}"
    if gap.is_override:
        passed = error.name if error.fault == "keyword" else "other arguments"
        return f"your override of {callee} fits only {where}; other releases call it with {passed}"
    return {
        "keyword": f"{callee} takes {error.name} only in {where}",
        "too-many": f"{callee} takes that many arguments only in {where}",
        "required": f"{callee} can be called without {error.name} only in {where}",
    }.get(error.fault, f"{_name(gap, error)} is only in {where}")


def _edit(error: SymbolError, gap: Gap, replacement: str | None, location: Place | None) -> str:
    if gap.is_override:
        method = ".".join(filter(None, (error.owner, error.function)))
        added = f"{error.name}=None" if error.fault == "keyword" else "the base method's parameters"
        return f"Or give {method} {added}."
    place = f"{location.file}, line {location.line}" if location else "your code"
    if replacement:
        new = replacement.removeprefix(f"{gap.owner}.")
        return f"Or edit {place}: use {new} in place of {error.name}."
    change = {"too-many": "pass fewer arguments", "required": f"pass {error.name}"}
    return f"Or edit {place} to {change.get(error.fault, f'do without {error.name}')}."


def _moves_in_words(package: str, moves: Sequence[Move]) -> str:
    words = [f"{package} {way} to {release}" for way, release in moves]
    if len(words) == 1:
        return words[0]
    sides = ("newer" if way == "down" else "older" for way, _ in moves)
    return ", or ".join(f"{e} if yours is {side}" for e, side in zip(words, sides, strict=True))


def _runs(releases: Sequence[str], chosen: Container[str]) -> Iterator[tuple[str, str]]:
    """The ends of each unbroken run. One at either end of the index is open, and so empty."""
    for is_chosen, group in groupby(releases, chosen.__contains__):
        if is_chosen:
            run = list(group)
            yield run[0] * (run[0] != releases[0]), run[-1] * (run[-1] != releases[-1])


def _ranges(releases: Sequence[str], chosen: Container[str]) -> list[str]:
    return [
        ",".join(sign + end for sign, end in zip((">=", "<="), ends, strict=True) if end)
        for ends in _runs(releases, chosen)
    ]


def _in_words(releases: Sequence[str], chosen: Container[str]) -> str:
    def words(first: str, last: str) -> str:
        if first and last:
            return first if first == last else f"{first} to {last}"
        return f"{first} and later" if first else f"{last} and earlier"

    return ", and ".join(words(*each) for each in _runs(releases, chosen))
