"""The exceptions in a log of any size, however it was decorated on its way here."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator

from hf_compat.errors import UsageError
from hf_compat.sources.text import label, open_bytes
from hf_compat.tracebacks import Raised

LARGEST_LOG = 2**30
_BLOCK = 2**20
_BEFORE, _AFTER = 100_000, 2_000  # characters kept around an exception's line
_LONGEST_MESSAGE = 600
_TIMES_READ = 20  # a message that repeats for ever is read in full this often
_SHORT_PASTE = 1_000

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\x1b|\\u001b|\\033|[\ufffd␛])\[[\d;?]*[A-Za-z]|\[\d[\d;]*m")
_KIND_END = re.compile(r"(?:Error|Exception|Invalid)[*`]* ?[:\uff1a]")
_KIND = re.compile(r"[A-Za-z\d]*$")
_WRAPPER = "(look up to see its traceback):"
_RANK = re.compile(r"\[(?:rank|default)? ?\d{1,4}\]:?|^\s*\d{1,4}: |\(\w+ pid=\d+[^)]*\)", re.M)
_START = re.compile(r"Traceback \(most recent call last\)")


def exceptions_in_file(name: str, wanted: Callable[[str, str], bool]) -> Iterator[Raised]:
    with open_bytes(name) as file:
        if file.seekable() and file.seek(0, io.SEEK_END) - file.seek(0) > LARGEST_LOG:
            raise _too_large(name)
        encoding = json.detect_encoding(file.peek(4)[:4])
        text = io.TextIOWrapper(file, encoding, errors="replace")
        yield from exceptions(text, wanted, name)


def exceptions(
    log: io.TextIOBase, wanted: Callable[[str, str], bool], name: str = "the log"
) -> Iterator[Raised]:
    """`wanted` sees each kind and message. Only for those it accepts is the traceback read."""
    times_read = Counter[str]()
    text, start, line, size = "", 0, 1, 0
    while True:
        block = log.read(_BLOCK)
        block += log.readline(_AFTER) if block else ""
        if (size := size + len(block)) > LARGEST_LOG:
            raise _too_large(name)
        text += _COLOUR.sub("", block)
        # The end waits for the next block, which may hold the rest of a message.
        end = max(start, len(text) - _AFTER) if block else len(text)
        for position, kind, message_at in _candidates(text, start, end, size < _SHORT_PASTE):
            line += text.count("\n", start, position)
            start = position
            key = re.sub(r"\d+", "", kind + text[message_at : message_at + 100].partition("\n")[0])
            times_read[key] += 1
            if times_read[key] <= _TIMES_READ or not key:
                message = _message(text, position, message_at)
                if wanted(kind, message):
                    yield Raised(kind, message, line, *_traceback(text, position))
        if not block:
            return
        line += text.count("\n", start, end)
        text, start = text[max(0, end - _BEFORE) :], min(end, _BEFORE)
        if len(times_read) > 100_000:
            times_read.clear()


def _too_large(name: str) -> UsageError:
    return UsageError(f"{label(name)} is larger than the limit of 1 GB. Give its end, with tail.")


def _candidates(text: str, start: int, end: int, short: bool) -> list[tuple[int, str, int]]:
    """Where each exception starts, its kind, and where its message starts."""
    found = []
    for each in _KIND_END.finditer(text, start):
        if each.start() >= end:
            break
        prefix = _KIND.search(text[max(0, each.start() - 60) : each.start()])
        kind = (prefix[0] if prefix else "") + each[0].rstrip("*` :\uff1a")
        found.append((each.start(), kind, each.end()))
    wrapper = start - 1
    while (wrapper := text.find(_WRAPPER, wrapper + 1, end + len(_WRAPPER) - 1)) >= 0:
        found.append((wrapper, "", wrapper + len(_WRAPPER)))
    if short and not found and end == len(text):  # a bare message, perhaps with words around it
        starts = re.finditer(r"(?:^|(?<=[^\x00-\x7f])|(?<=: ))(?=[^\n])", text, re.M)
        found = [(each.start(), "", each.start()) for each in starts]
    return sorted(found)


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
    # rich wraps a long path over the lines of its box.
    last = re.sub(r"(?<=\S) ?│\n[^│\n]*│ (?=\S)", "", last)
    is_whole = bool(earlier) and "│" not in last and "frames" not in last
    return re.sub(r" │\n[^│\n]*│ ", " ", re.sub(r" {2,}", " ", last)).replace("  ", " "), is_whole
