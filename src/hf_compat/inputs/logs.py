"""The exceptions in a log of any size, however it was decorated on its way here."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from packaging.utils import canonicalize_name

from hf_compat.errors import UsageError
from hf_compat.inputs.text import label, open_bytes
from hf_compat.tracebacks import Raised, frames_in

# Stands for a line end that was escaped, and so does not count as one of the file's.
INNER_LINE_END = "\v"

_ESCAPE_KEY = ("\x1b", "^[", "\\x1b", "\\u001b", "\\033", "\ufffd", "␛")
_COLOUR = re.compile(rf"(?:{'|'.join(map(re.escape, _ESCAPE_KEY))})\[[\d;?]*[A-Za-z]")
_BARE_COLOUR = re.compile(r"\[\d[\d;]*m")
_ESCAPED = re.compile(r"""\\(?:r\\)?([n"'\\t])""")
_HAS_ESCAPED_FRAME = re.compile(r'\\n +File \\?"')
_VERSION = re.compile(r"\.\d{1,3}\.\d")
_STATED = re.compile(
    r"(?<![\w./-])([A-Za-z][\w-]{0,40}?)[`'\"*]*"
    r"(?:(?:\.__version__|(?: info:)? version(?: \(GPU\?\))?)\W{0,2} ?[:=]|[`'\"]? ?(?:==?|:)|-| )"
    r"""[ \t]*['"(]?v?(\d+\.\d+\.\d+(?:\.post\d+)?)(?![\d.]*\.?(?:dev|rc|a\d|b\d)|\.?\d)""",
    re.I,
)
# After these comes what is installed, whatever the line says before.
_FACT = re.compile(r"Successfully installed|but (?:you have|found)|Requirement already satisfied:")
_SATISFIED = re.compile(r"^ ([\w-]+)\S* in \S+ (?:\(from .*\) )?(?=\(\d)")
_WISH_OR_PAST = re.compile(
    r"requir|instal|deprecat|remov|grad(?:e|ing)\b|support|since|please|download|collect|cached|"
    r"saved|need|recommend|expect|should|must|depend|\b(?:in|from|try|use) \S+ v?\d|^\s*- \S+==",
    re.I,
)
LARGEST_LOG = 2**30
_BLOCK = 2**20
_LONGEST_LINE = 2**20
_BEFORE, _AFTER = 100_000, 2_000  # characters kept around an exception's line
_LONGEST_MESSAGE = 600
_TIMES_READ = 20  # a message that repeats for ever is read in full this often
_SHORT_PASTE = 1_000
_HEAD = 2**21  # versions are sought in this much of the start, and around the exceptions

_KIND_ENDS = ("Error", "Exception", "Invalid")
_KIND_END = re.compile(rf"({'|'.join(_KIND_ENDS)})[*`]* ?[:\uff1a]")
_KIND = re.compile(r"[A-Za-z\d]*$")
_WRAPPER = "(look up to see its traceback):"
_ALARMS = ("rror", "ERROR", "ailed", "FAIL", "FATAL", "CRITICAL", "xception")
_CALM = re.compile(r"\b(?:WARN|INFO|DEBUG)|Warning\b|^\W*raise\b")
_MESSAGE_START = re.compile(r"(?:^|(?<=[^\x00-\x7f])|(?<=[:\]|-] )|(?<=[A-Z]{4} )|(?<==\"))(?=.)")
_RANK = re.compile(r"\[(?:rank|default)? ?\d{1,4}\]:?|^\s*\d{1,4}: |\(\w+ pid=\d+[^)]*\)", re.M)
_START = re.compile(r"Traceback \(most recent call last\)")


def positions(text: str, words: Iterable[str], start: int = 0) -> Iterator[int]:
    """Where each word occurs. This is many times faster than one pattern for all."""
    for word in words:
        found = start - 1
        while (found := text.find(word, found + 1)) >= 0:
            yield found


def plain(block: str) -> str:
    """With as many line ends as it had."""
    if any(each in block for each in _ESCAPE_KEY):
        block = _COLOUR.sub("", block)
    block = _BARE_COLOUR.sub("", block)
    if '{"' in block or "\\n" in block:
        return "\n".join(map(_unescaped, block.split("\n")))
    return block


def _unescaped(line: str) -> str:
    before, brace, rest = line.partition('{"')
    if brace and rest.rstrip().endswith("}"):
        try:
            sentences = (e.rstrip("\r\n") for e in _strings(json.loads(brace + rest)) if " " in e)
            inner = "\n".join(sentences).replace("\r", "")
        except (ValueError, RecursionError):
            pass
        else:
            # What precedes a record may be a time, or an exception whose message quotes JSON.
            return "\n".join(filter(None, (before, inner))).replace("\n", INNER_LINE_END)
    if "\\n" in line and _HAS_ESCAPED_FRAME.search(line):
        return _ESCAPED.sub(lambda e: {"n": INNER_LINE_END, "t": " "}.get(e[1], e[1]), line)
    return line


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def stated(text: str, names: Mapping[str, str]) -> dict[str, str]:
    """`names` gives the package for each spelling. Of two statements, the later holds."""
    found, end = {}, 0
    while hit := _VERSION.search(text, end):
        start = text.rfind("\n", 0, hit.start()) + 1
        end = text.find("\n", hit.end()) % (len(text) + 1)
        line = text[start:end][:10_000]
        *before, line = _FACT.split(line)
        if before or not _WISH_OR_PAST.search(line):
            for name, version in _STATED.findall(_SATISFIED.sub(r"\1 ", line)):
                if package := names.get(canonicalize_name(name)):
                    found[package] = version
    return found


class LogReader:
    """`wanted` sees each kind and message. Only for those it accepts is the traceback read.

    A line that names no exception is offered if it reports a failure or has one of the `cues`.
    """

    def __init__(
        self, wanted: Callable[[str, str], bool], cues: Sequence[str], packages: Mapping[str, str]
    ) -> None:
        self._wanted, self._cues, self._packages = wanted, cues, packages
        self._times_read = Counter[str]()
        self.versions: dict[str, str] = {}  # that the log states, once it has been read
        self.complaint = ""  # all of it, if it is short and names no exception

    def of_file(self, name: str) -> Iterator[Raised]:
        with open_bytes(name) as file:
            if file.seekable() and file.seek(0, io.SEEK_END) - file.seek(0) > LARGEST_LOG:
                raise _too_large(name)
            encoding = json.detect_encoding(file.peek(4)[:4])
            yield from self._read(io.TextIOWrapper(file, encoding, errors="replace"), name)

    def of_text(self, log: str) -> Iterator[Raised]:
        return self._read(io.StringIO(log, newline=None), "the log")

    def _read(self, log: io.TextIOBase, name: str) -> Iterator[Raised]:
        kept, start, line, size = "", 0, 1, 0
        while True:
            block = log.read(_BLOCK)
            block += log.readline(_LONGEST_LINE) if block else ""
            is_head, size = size < _HEAD, size + len(block)
            if size > LARGEST_LOG:
                raise _too_large(name)
            kept += plain(block)
            text = kept.replace(INNER_LINE_END, "\n")
            # The end waits for the next block, which may hold the rest of a message.
            end = max(start, _line_start(text, max(0, len(text) - _AFTER))) if block else len(text)
            is_wanted = False
            for position, kind, message_at in self._starts(text, start, end, size < _SHORT_PASTE):
                line += kept.count("\n", start, position)
                start = position
                if self._wanted(kind, message := _message(text, position, message_at)):
                    is_wanted = True
                    yield Raised(kind, message, line, *_traceback(text, position))
            if is_head or is_wanted:
                self.versions |= stated(f"{text}\n{block}", self._packages)
            if not block:
                is_prose = size < _BEFORE and not (_KIND_END.search(text) or _START.search(text))
                self.complaint = text if is_prose else ""
                return
            line += kept.count("\n", start, end)
            kept, start = kept[max(0, end - _BEFORE) :], min(end, _BEFORE)
            if len(self._times_read) > 100_000:
                self._times_read.clear()

    def _starts(self, text: str, start: int, end: int, short: bool) -> list[tuple[int, str, int]]:
        """Where each exception starts, its kind, and where its message starts."""
        typed = []
        for at in positions(text, _KIND_ENDS, start):
            if at < end and (ending := _KIND_END.match(text, at)):
                prefix = _KIND.search(text[max(0, at - 60) : at])
                typed.append((at, (prefix[0] if prefix else "") + ending[1], ending.end()))
        typed += ((e, "", e + len(_WRAPPER)) for e in positions(text, [_WRAPPER], start) if e < end)
        found = [e for e in sorted(typed) if self._is_fresh(e[1], text[e[2] : e[2] + 100])]

        is_bare = short and not typed  # a message alone, perhaps with words around it
        signs = ["\n"] if is_bare else [*_ALARMS, *self._cues]
        lines = {
            _line_start(text, e)
            for e in (*positions(text, signs, start), *([end] if is_bare else []))
        }
        for at in sorted(lines - {_line_start(text, e) for e, kind, _ in typed if kind != "Error"}):
            words = text[at : at + _LONGEST_MESSAGE].partition("\n")[0]
            if (
                start <= at < end
                and self._is_fresh("", words)
                and (is_bare or not _CALM.search(words))
            ):
                found += (
                    (at + e.start(), "", at + e.start()) for e in _MESSAGE_START.finditer(words)
                )
        return sorted(e for e in found if e[0] < end)

    def _is_fresh(self, kind: str, text: str) -> bool:
        key = re.sub(r"\d+", "", kind + text.partition("\n")[0])
        self._times_read[key] += 1
        return self._times_read[key] <= _TIMES_READ or not key


def _too_large(name: str) -> UsageError:
    return UsageError(f"{label(name)} is larger than the limit of 1 GB. Give its end, with tail.")


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", max(0, position - 300), position) + 1 or max(0, position - 300)


def _same_rank(lines: list[str], prefix: str) -> list[str]:
    """Drops the lines that other ranks wrote in between."""
    if not (ranks := _RANK.findall(prefix)):
        return lines
    return [each for each in lines if ranks[-1] in each or not _RANK.search(each)]


def _message(text: str, position: int, message_at: int) -> str:
    prefix = text[_line_start(text, position) : position]
    first, *following = text[message_at : message_at + _AFTER].split("\n")
    # What stood before the exception, such as a time, stands before each further line too.
    margin = re.sub(r"[\w.]*$|\w+(Error|Exception):.*", "", prefix)
    pattern = re.sub(r"\d+", r"\\d+", re.escape(margin.rstrip()))
    rest = (re.sub(f"^{pattern}", "", each) for each in _same_rank(following, prefix)[:4])
    return "\n".join((first, *rest)).strip()[:_LONGEST_MESSAGE]


def _traceback(text: str, position: int) -> tuple[str, bool]:
    here = _line_start(text, position)
    lines = _same_rank(text[max(0, here - _BEFORE) : here].split("\n"), text[here:position])
    before = "\n".join(each[:1000] for each in lines) + text[here:position]
    *earlier, last = _START.split(before)
    last = max(last, _unwrapped(last), key=_legibility)
    # rich wraps a long path over the lines of its box.
    last = re.sub(r"(?<=\S) ?│\n[^│\n]*│ (?=\S)", "", last)
    is_whole = bool(earlier) and "│" not in last and "frames" not in last
    return re.sub(r" │\n[^│\n]*│ ", " ", re.sub(r" {2,}", " ", last)).replace("  ", " "), is_whole


def _unwrapped(text: str) -> str:
    """Joins the lines that fill a terminal. One that ended in a space may have lost it."""
    lines = text.split("\n")
    width = max(map(len, lines))
    is_wrapped = width >= 40 and "│" not in text
    endings = {width: "", width - 1: " "} if is_wrapped else {}
    return "".join(each + endings.get(len(each), "\n") for each in lines)


def _legibility(text: str) -> int:
    return sum(1 + bool(each.installed) for each in frames_in(text))
