"""What the static site looks a pasted error up in. `diagnose` gives the answer for each key."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from hf_compat.answers import Match
from hf_compat.diagnosis.symbol_errors import WORDINGS
from hf_compat.rules.fingerprints import Signature
from hf_compat.web.site.errors import Errors


class Hit(NamedTuple):
    kind: str  # of exception
    through: list[str]  # the packages that a traceback must show, if one is given
    html: str
    is_sure: bool  # otherwise any code can raise it, and only `diagnose` can tell


def error_keys(errors: Errors, render: Callable[[Match], str]) -> dict[str, object]:
    causes: dict[tuple[str, str], dict[str, Signature]] = {}
    for cause in errors.causes.values():
        for signature in cause.signatures:
            words = " ".join(filter(None, (signature.owner, *signature.words)))
            causes.setdefault((words, signature.kind), {})[cause.id] = signature
    keys: dict[str, list[Hit]] = {}
    for (words, kind), signatures in causes.items():
        keys.setdefault(words, []).extend(_hits(errors, f"{kind}: {words}", signatures, render))
    return {
        "keys": keys,
        "phrases": [
            (each.phrases, [*map(render, found.matches)], "" if found.matches else found.notes[0])
            for each in errors.messages
            for found in [errors.diagnose(each.error)]
        ],
        # JavaScript spells a named group without the P.
        "symbols": [pattern.replace("(?P<", "(?<") for _, pattern in WORDINGS],
        "titles": [
            (each.titles[0], each.match.summary, errors.link(each.match.id))
            for each, *_ in errors.grouped()
        ],
    }


def _hits(
    errors: Errors, line: str, signatures: dict[str, Signature], render: Callable[[Match], str]
) -> Iterator[Hit]:
    matches = {each.id: each for each in errors.diagnose(line).matches if each.id in signatures}
    for name in (*matches, *(e for e in signatures if signatures[e].is_commonplace)):
        signature, entry = signatures[name], errors.entry(name)
        folders = sorted(each.replace("-", "_") for each in signature.through)
        yield Hit(signature.kind, folders, render(matches.get(name, entry.match)), name in matches)
