"""What stays the same about an error from one machine, release and paste to the next."""

import re
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from hf_compat.store.records import Observation
from hf_compat.tracebacks import Frame, Raised, frames_in

_MOST_WORDS = 24
_VOLATILE = re.compile(
    r"\([^()]*/|[{\[]|<(work|path|env|cache|python|url)>|\.\.\.|\.? Did you mean"
)
# Python's and torch's own stock phrases, which any code can earn.
_COMMONPLACE = re.compile(
    r"NoneType|\b(dict|list|str|tuple|int|float|bool|function|module)\b(?! named| ')"
    r"|[Dd]imension|\b(shape|dtype|dataclass|index|unpack|operand|concatenate|division)\b(?! \d)"
    r"|No module named '\w+'$|^\W*\w*\W*$|recursion|^name '\w+' is not defined"
)
_CALL = re.compile(r"(\w+)\.(\w+)\(\) ")


class Signature(Struct, frozen=True):
    kind: str
    owner: str  # the class in `Class.method() ...`, which Python before 3.10 leaves out
    words: tuple[str, ...]
    is_commonplace: bool
    innermost: frozenset[tuple[str, str]]  # package and file
    frames: frozenset[tuple[str, str]]  # file and function
    through: frozenset[str]  # the culprits that every traceback passes through

    def said(self, kind: str, typed: Sequence[str]) -> int:
        """0 if the message is another, 2 if it names this very class, and otherwise 1."""
        if kind not in (self.kind, ""):
            return 0
        count = len(self.words)
        if self.owner and tuple(typed[1 : count + 1]) == self.words:
            return 2 if typed[0] == self.owner else int(typed[0].endswith(self.owner))
        return (1 if self.owner else 2) * (tuple(typed[:count]) == self.words)

    def borne_out(self, raised: Raised, frames: Sequence[Frame]) -> bool:
        """Whether the traceback allows it. A commonplace error must come from the same code."""
        if self.is_commonplace:
            return bool(frames and self.overlap(frames)) and any(
                file == frames[-1].file
                and (package in frames[-1].folders or file.startswith("modeling"))
                for package, file in self.innermost
            )
        if self.owner and frames and not _CALL.search(raised.headline.replace("*", "_")):
            return bool(self.overlap(frames)) or self.owner in raised.before.lower()
        if raised.is_whole and frames and self.kind not in ("ImportError", "ModuleNotFoundError"):
            return self.through <= {folder for each in frames for folder in each.folders}
        return True

    def overlap(self, frames: Sequence[Frame]) -> int:
        return len(self.frames & {(each.file, each.function) for each in frames})


def words_of(message: str) -> list[str]:
    """Without case, punctuation, numbers, or the underscores around a name that Markdown eats."""
    names = re.findall(r"[a-z0-9]+(?:_+[a-z0-9]+)*", message.replace("\\_", "_").lower())
    return ["0" if each.isdigit() else each for each in names]


def signatures(seen: Iterable[Observation], culprits: Container[str]) -> list[Signature]:
    """One for each wording. Wrong values, hangs and crashes are in nobody's log."""
    groups: dict[tuple[str, str, tuple[str, ...], bool], set[str]] = {}
    for each in seen:
        kind, _, message = each.error.partition(": ")
        if kind in ("WrongValue", "Hang", "Crash"):
            continue
        stable = _VOLATILE.split(message, maxsplit=1)[0]
        sentence = re.match(r"(?:\S+ ){3,}?\S+\. ", stable)
        words = words_of(sentence[0] if sentence else stable)[:_MOST_WORDS]
        owner = words.pop(0) if _CALL.match(stable) else ""
        commonplace = (bool(_COMMONPLACE.search(stable)) and len(words) < 14) or _is_torchs(stable)
        if words:
            key = (kind.rpartition(".")[2], owner, tuple(words), commonplace and not owner)
            groups.setdefault(key, set()).add(each.traceback)
    return [_signature(key, tracebacks, culprits) for key, tracebacks in sorted(groups.items())]


def _is_torchs(message: str) -> bool:
    return bool(
        re.match(
            r"The (size of|shape of the mask|expanded size)|\w+\(\) received|probability", message
        )
    )


def _signature(
    key: tuple[str, str, tuple[str, ...], bool], tracebacks: set[str], culprits: Container[str]
) -> Signature:
    stacks = [frames_in(each) for each in tracebacks]
    packages = [{frame.folders[0] for frame in each if frame.folders} for each in stacks]
    library = [frame for each in stacks for frame in each if frame.folders[:1] != ("probes",)]
    innermost = frozenset(
        (frame.folders[0], frame.file)
        for each in stacks
        for frame in each[-1:]
        if frame.folders and frame in library
    )
    kind, owner, words, is_commonplace = key
    # A bystander's complaint about its input, such as an empty dataset, has many other causes.
    if kind in ("ValueError", "RuntimeError") and innermost and culprits:
        is_commonplace |= not any(package in culprits for package, _ in innermost)
    return Signature(
        kind,
        owner,
        words,
        is_commonplace,
        innermost=innermost,
        frames=frozenset((frame.file, frame.function) for frame in library),
        through=frozenset(name for name in set.intersection(*packages) if name in culprits),
    )
