"""Which causes an exception matches, and how well."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hf_compat.catalog.schema import Catalog, Message
from hf_compat.diagnosis import symbol_errors
from hf_compat.rules.fingerprints import Signature, words_of
from hf_compat.snapshot.causes import Cause
from hf_compat.tracebacks import Frame, Raised, frames_in, readings

_MOST_SYMBOLS = 20


class Candidate(NamedTuple):
    id: str
    cause: Cause | None  # None where the message explains itself
    raised: Raised
    strength: tuple[int, int]  # how well the wording fits, and how many frames do
    details: dict[str, str]
    is_alike: bool = False  # matrix/messages.toml says so, and no run raised these words

    @property
    def rank(self) -> tuple[int, ...]:
        """A line with no exception's type may be a warning, or repeat one that has it."""
        return bool(self.raised.kind), *self.strength


class Matcher:
    def __init__(self, catalog: Catalog, causes: Sequence[Cause]) -> None:
        self._catalog, self._causes = catalog, causes
        self._by_word: dict[str, list[tuple[Cause, Signature]]] = {}
        for cause in causes:
            for signature in cause.signatures:
                self._by_word.setdefault(signature.words[0], []).append((cause, signature))
        self._patterns = {name: re.compile(e.pattern) for name, e in catalog.messages.items()}
        self.too_common: dict[str, str] = {}  # causes that fit an error which has no traceback
        self.notes: dict[str, Message] = {}  # on errors that no version causes
        self.symbols: dict[symbol_errors.SymbolError, Raised] = {}  # to be looked up in the index
        self.cues = [*symbol_errors.CUES, *{e.cue for e in catalog.messages.values() if e.cue}]

    def may_match(self, kind: str, message: str) -> bool:
        return any(
            symbol_errors.parse(each) or any(self._worded(kind, each)) or any(self._patterned(each))
            for each in readings(message)
        )

    def candidates(self, exceptions: Iterable[Raised]) -> list[Candidate]:
        """Each cause once, at the first place where it fits best. A root precedes its wrappers."""
        best: dict[str, Candidate] = {}
        for raised in exceptions:
            for each in self._for(raised):
                if each.id not in best or each.rank > best[each.id].rank:
                    best[each.id] = each
        return list(best.values())

    def _for(self, raised: Raised) -> list[Candidate]:
        frames = frames_in(raised.before)
        spellings = (raised._replace(message=each) for each in readings(raised.message))
        found = [each for spelling in spellings for each in self._as_spelt(spelling, frames)]
        strongest = max((each.strength[0] for each in found), default=0)
        return [each for each in found if each.strength[0] == strongest or not each.cause]

    def _as_spelt(self, raised: Raised, frames: Sequence[Frame]) -> list[Candidate]:
        text, messages = f"{raised.before}{raised.kind}: {raised.message}", self._catalog.messages
        known = [
            e for e in self._patterned(raised.message) if re.search(messages[e[0]].context, text)
        ]
        overruling = [each for each in known if messages[each[0]].overrules]
        if not overruling and (error := symbol_errors.parse(raised.message)):
            self._keep(error, raised)
        found = []
        for cause, signature, fit in (
            () if overruling else self._worded(raised.kind, raised.message)
        ):
            if signature.borne_out(raised, frames):
                found.append(
                    Candidate(cause.id, cause, raised, (fit, signature.overlap(frames)), {})
                )
            elif not frames:
                self.too_common[cause.id] = raised.headline
        for name, details in overruling or known:
            message = messages[name]
            for each in _symbols(name, message, details):
                self._keep(each, raised)
            if message.note:
                self.notes[name] = message
            elif message.summary:
                strength = (2, 1) if message.source else (1, 0)
                found.append(Candidate(name, None, raised, strength, details))
            found += (
                Candidate(e.id, e, raised, (2, 0), {}, True) for e in self._like(message.like, text)
            )
        return found

    def _keep(self, error: symbol_errors.SymbolError, raised: Raised) -> None:
        """At its first place with a type. Of very many, the last are those that ended the job."""
        if error not in self.symbols or (raised.kind and not self.symbols[error].kind):
            self.symbols[error] = raised
        if len(self.symbols) > _MOST_SYMBOLS:
            del self.symbols[next(iter(self.symbols))]

    def _worded(self, kind: str, message: str) -> Iterator[tuple[Cause, Signature, int]]:
        typed = words_of(message)
        for first in dict.fromkeys(typed[:2]):
            for cause, signature in self._by_word.get(first, ()):
                if fit := signature.said(kind, typed):
                    yield cause, signature, fit

    def _patterned(self, message: str) -> Iterator[tuple[str, dict[str, str]]]:
        flat = " ".join(message.replace("\\_", "_").split())
        flat = re.sub(r"(?<![a-z\d])_+|_+(?![a-z\d])", " ", flat)  # as if Markdown had eaten them
        for name, pattern in self._patterns.items():
            if found := pattern.search(flat):
                yield name, found.groupdict()

    def _like(self, name: str, text: str) -> list[Cause]:
        """A pitfall, or what its probe met most often: on a model that the text names, if any."""
        met = [(e, e.breakage.checks[0]) for e in self._causes if e.breakage]
        own = [(each, case.model) for each, case in met if case.probe == name]
        if name in self._catalog.probes and self._catalog.probes[name].hazard:
            own = [(e, "") for e, _ in own if e.breakage and e.breakage.kind == "hazard"]
        else:  # a script's own assertion is about a wrong value, and not about a crash
            own = [e for e in own if e[0].breakage and e[0].breakage.is_silent] or own
        own.sort(key=lambda e: (not (e[1] and e[1] in text.lower()), -len(e[0].stacks)))
        return [each for each, _ in own[:1]] or [e for e in self._causes if e.id == name]


def _symbols(
    key: str, message: Message, details: dict[str, str]
) -> Iterator[symbol_errors.SymbolError]:
    """The `name` group may be a list of quoted options."""
    if message.fault:
        dashes = "--" if "'--" in details["name"] else "(?:--)?"  # then the rest are values
        listed = re.findall(rf"['\"]{dashes}([A-Za-z]\w*)['\"]", details["name"])
        function = "__init__" if message.fault == "keyword" else ""
        for name in listed[:_MOST_SYMBOLS] or [details["name"]]:
            yield symbol_errors.SymbolError(
                message.fault, message.owner, function, name, worded_by=key
            )
