"""Takes a log's decorations off: colours, JSON records and escaped line ends."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

# Stands for a line end that was escaped, and so does not count as one of the file's.
INNER_LINE_END = "\v"

_ESCAPE_KEY = ("\x1b", "^[", "\\x1b", "\\u001b", "\\033", "\ufffd", "␛")
_COLOUR = re.compile(rf"(?:{'|'.join(map(re.escape, _ESCAPE_KEY))})\[[\d;?]*[A-Za-z]")
_BARE_COLOUR = re.compile(r"\[\d[\d;]*m")
_ESCAPED = re.compile(r"""\\(?:r\\)?([n"'\\t])""")
_HAS_ESCAPED_FRAME = re.compile(r'\\n +File \\?"')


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
