"""Gathers what the lines of an input say, and decides what to make of those that were not read."""

import os
import re
from collections.abc import Callable, Container
from typing import Literal

from hf_compat.environment import Entry, ParsedRequirements, Place, Target
from hf_compat.errors import UsageError
from hf_compat.inputs.requirement_files.entries import shown, unreadable, usual_name
from hf_compat.inputs.text import LARGEST_FILE, label

MOST_UNREAD = 10_000
_FIRST_WORD = r"\W*([\w.-]+)(?![\w./\\-]|`?(?: [\w()-]+){1,4} ?(?::|\.\.)| env$)"
_WITH_VERSION = (
    r"(?<![\w./-])([A-Za-z][\w-]*?)(?:\[[\w,-]*\])?`?"
    r"(?:(?: ?== ?|(?: version)?(?: is|:)?[ -]v?)(\d+(?:\.\d+)+)| ?[<>=!~]{1,3} ?[\d$])"
)


class Collector:
    def __init__(
        self,
        target: Target,
        wanted: Container[str],
        may_include: bool,
        read_project: Callable[..., ParsedRequirements | None],
    ) -> None:
        self.read_project = read_project  # for a line that installs a folder
        self.target, self.wanted, self.may_include = target, wanted, may_include
        self.entries: list[Entry] = []
        self.notes: list[str] = []
        self.absent: set[str] = set()
        # A stranger's text must not learn this process's variables.
        self.variables = dict(os.environ) if may_include else {}
        self.opened: set[object] = set()
        self.room = LARGEST_FILE  # for included files
        self._unread: list[tuple[Place, str, object]] = []

    def pass_over(self, place: Place, line: str, reason: object = "") -> None:
        """A line with no `reason` is not worth a note: it did not even look like a package."""
        if len(self._unread) == MOST_UNREAD:
            raise UsageError(f"{place}: more than {MOST_UNREAD} lines give no package's version.")
        if reason and (unset := re.search(r"\$\{?(\w+)", line[:1000])):
            reason = f"the variable {unset[1]} is not set"
        self._unread.append((place, line[:1000], reason))

    def listing(self, name: str, kind: Literal["requirements", "pasted"]) -> ParsedRequirements:
        odd = self._odd_lines()
        if odd and not self.entries:
            raise unreadable(*odd[0])
        if odd:
            more = f", and {len(odd) - 1} more" if len(odd) > 1 else ""
            place, line, _ = odd[0]
            self.notes.append(
                f"A line that is no requirement was passed over: {shown(line)!r} ({place}){more}."
            )
        notes, entries = tuple(dict.fromkeys(self.notes)), tuple(self.entries)
        return ParsedRequirements(
            label(name), kind, self.target, entries, notes, frozenset(self.absent)
        )

    def _odd_lines(self) -> list[tuple[Place, str, object]]:
        """The one rule for noise: a line may go unread unless a wanted version goes with it.

        That is so if the line begins with a wanted package, or gives a version for one that no
        other line does. A tool's message may name any version of a package that is listed.
        """
        told = {each.name: each.pin for each in self.entries if each.versions or each.from_source}
        for place, line, reason in self._unread:
            first = re.match(_FIRST_WORD, line) if reason else None
            named = {
                package
                for spelt, version in re.findall(_WITH_VERSION, line)
                if (package := usual_name(spelt)) not in told
                or (reason and not told[package].startswith(version))
            }
            if first and usual_name(first[1]) in self.wanted:
                raise unreadable(place, line, reason)
            if lost := sorted(each for each in named if each in self.wanted):
                advice = f"give {lost[0]}'s version once, on a line of its own, as {lost[0]}==X.Y.Z"
                raise unreadable(place, line, advice)
        return [each for each in self._unread if each[2]]
