"""Every known error as a page shows it, in the words of `diagnose`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from hf_compat.answers import Diagnosis, Match
from hf_compat.diagnosis import api as diagnosing
from hf_compat.diagnosis.matching import Candidate
from hf_compat.diagnosis.moves import out_of, with_moves
from hf_compat.diagnosis.remedies import matches_of
from hf_compat.index.lookup import Index
from hf_compat.rules.identity import cause_of, without_number
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.causes import Cause
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.exits import borders
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.tracebacks import Raised
from hf_compat.versions import ABSENT, PYTHON, in_range
from hf_compat.web.site.settings import KnownMessage


class Entry(NamedTuple):
    titles: Sequence[str]  # the errors by which people will look for it, the commonest first
    match: Match
    rule: Rule | None = None
    further: Sequence[str] = ()  # the other ranges of a cause that was only read


class Span(NamedTuple):
    """Neighbouring releases in one state."""

    state: str
    first: str
    last: str
    size: int


class Errors:
    def __init__(
        self, library: ResultStore, index: Index, messages: Sequence[KnownMessage]
    ) -> None:
        self._library, self._index, self.messages = library, index, messages
        self._known = library.evidence()
        causes = sorted(library.causes(), key=lambda each: -len(each.stacks))
        self.causes = {each.id: each for each in causes}
        rules = (each.breakage for each in reversed(causes) if each.breakage)
        self._by_cause = {cause_of(each.error): each.id for each in rules}

    def diagnose(self, log: str) -> Diagnosis:
        return diagnosing.answer(self._library, self._index, log)

    @cached_property
    def _declared(self) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for message in self.messages:
            for match in self.diagnose(message.error).matches:
                if match.kind == "message":
                    titles = found[match.id].titles if match.id in found else ()
                    found[match.id] = Entry((*titles, message.error), match)
        return found

    @cached_property
    def _unseen(self) -> dict[str, Entry]:
        """The causes that no run has raised: declared ones, then those read from the source."""
        read: dict[str, list[Rule]] = {}
        for rule, is_certain, _ in self._known.source.all():
            if is_certain and rule.packages and cause_of(rule.error) not in self._by_cause:
                read.setdefault(rule.id, []).append(rule)
        return {**self._declared, **{name: _as_entry(self._known, e) for name, e in read.items()}}

    @property
    def ids(self) -> list[str]:
        """The most often seen first."""
        return [*self.causes, *(each for each in self._unseen if each not in self.causes)]

    def entry(self, name: str) -> Entry:
        return self._of_cause(self.causes[name]) if name in self.causes else self._unseen[name]

    def grouped(self) -> list[list[Entry]]:
        """The ranges of one cause together."""
        groups: dict[str, list[Entry]] = {}
        for name in self.ids:
            groups.setdefault(without_number(name), []).append(self.entry(name))
        return list(groups.values())

    def siblings(self, name: str) -> list[Entry]:
        same = (e for e in self.causes if e != name and without_number(e) == without_number(name))
        return list(map(self.entry, same))

    def link(self, name: str, error: str = "") -> str:
        """From the site's root. Empty where there is no page."""
        if name not in self.causes and name not in self._unseen:
            name = self._by_cause.get(cause_of(error), "") if error else ""
        return name and f"errors/{quote(name)}.html"

    def strips(self, rule: Rule) -> Iterator[tuple[str, list[Span]]]:
        for package in rule.blamed:
            if package != PYTHON and rule.ranges[package] != ABSENT:
                yield package, self._strip(rule, package)

    def _strip(self, rule: Rule, package: str) -> list[Span]:
        since, held = self._known.catalog.plans.oldest, rule.ranges[package]
        releases = self._known.releases.get(package, ())
        versions = [e.version for e in releases if e.date >= since or in_range(e.version, held)]
        runs = ((key, list(e)) for key, e in groupby(versions, lambda each: in_range(each, held)))
        return [Span("failed" if key else "outside", e[0], e[-1], len(e)) for key, e in runs]

    def _of_cause(self, cause: Cause) -> Entry:
        candidate = Candidate(cause.id, cause, Raised("", "", 1), (2, 0), {})
        (match,), _ = matches_of(self._library.catalog, [candidate], None, lambda _: None)
        titles = [cause.breakage.error] if cause.breakage else cause.errors or [match.summary]
        return Entry(titles, match, cause.breakage)


def _as_entry(known: Evidence, rules: Sequence[Rule]) -> Entry:
    """The rules of one cause, of which the plainest speaks for all."""
    first, *others = sorted(rules, key=lambda each: (len(each.ranges), len(each.extent)))
    moved = (name for name in first.packages if not first.needs_absent(name))
    exits = {name: borders(known, [first, *others], name) for name in moved}
    match = Match(
        id=first.id,
        kind=first.kind,
        remedy="pin",
        packages=tuple(dict.fromkeys(name for each in rules for name in each.packages)),
        summary=first.summary,
        fix="",
        error=first.error,
        line=1,
        basis="source",
    )
    moves = out_of(exits, known.catalog.dependencies.backend)
    match = with_moves(match, first, moves, "By the source, moving {} avoids it.")
    further = dict.fromkeys(each.extent for each in others if each.extent != first.extent)
    return Entry([first.error], match, first, list(further))
