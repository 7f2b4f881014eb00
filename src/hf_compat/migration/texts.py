"""Applies edits to a file's bytes. Whatever no edit touches stays as it was."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from hf_compat.answers import Edit
from hf_compat.errors import UsageError
from hf_compat.inputs.text import with_plain_line_ends
from hf_compat.scripts.reader import notebooks, parsing
from hf_compat.scripts.reader.uses import Source

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|$)")


def _decoded(content: bytes) -> tuple[str, str]:
    """A byte that is not of the encoding survives as a surrogate."""
    encoding = json.detect_encoding(content)
    if encoding == "utf-16":  # its plain name would write this machine's byte order
        encoding = "utf-16-le" if content[0] == 0xFF else "utf-16-be"
    return content.decode(encoding, "surrogateescape"), encoding


def _source(content: bytes, file: str) -> Source:
    text = content.decode(json.detect_encoding(content), "replace")
    return parsing.as_source(with_plain_line_ends(text), file)


def edited(content: bytes, file: str, edits: Sequence[Edit]) -> bytes:
    """Raises a UsageError rather than give anything but the text that was meant."""
    try:
        text, encoding = _decoded(content)
        if file.lower().endswith(".ipynb"):
            text = _in_notebook(text, edits)
        else:
            mark = "\ufeff" if text.startswith("\ufeff") else ""
            text = mark + _in_lines(text.removeprefix(mark), {e.line: e for e in edits})
        found = text.encode(encoding, "surrogateescape")
    except UnicodeError as error:
        raise UsageError(f"its encoding cannot be kept ({error.args[-1]})") from error
    source = _source(found, file)
    if file.lower().endswith((".py", ".ipynb")):
        parsing.parse(source)
    elif parsing.is_config(file):
        from hf_compat.scripts.reader.configs import sections

        sections(source.cells[0].text, file)
    return found


def _in_lines(text: str, edits: Mapping[int, Edit], first: int = 1) -> str:
    usual = next(_LINE.finditer(text))[2] or "\n"
    lines = []
    for number, found in enumerate(_LINE.finditer(text), first):
        line, end = found.groups()
        if not (edit := edits.get(number)) or not found[0]:
            lines.append(found[0])
        elif edit.old != line:
            raise UsageError(f"line {number} has bytes that are not UTF-8")
        elif edit.new:
            lines.append(edit.new.replace("\n", end or usual) + end)
    return "".join(lines)


def _in_notebook(text: str, edits: Sequence[Edit]) -> str:
    """Only the strings of the lines that change are written anew."""
    pieces, end, done = [], 0, set[tuple[int | None, int]]()
    for cell, line, token in notebooks.strings_in_json(text):
        own, old = {e.line: e for e in edits if e.cell == cell}, json.loads(token[0])
        if not own or (new := _in_lines(old, own, line)) == old:
            continue
        done.update(
            (cell, e) for e in range(line, line + len(old.split("\n")) - old.endswith("\n"))
        )
        before = text[text.rfind("\n", 0, token.start()) + 1 : token.start()]
        is_listed = not before.strip() and old.count("\n") <= 1
        gap = ("\r\n" if "\r\n" in text[:200] else "\n") + before
        parts = new.splitlines(keepends=True) if is_listed and new else [new]
        spelt = (json.dumps(each, ensure_ascii=token[0].isascii()) for each in parts)
        pieces += [text[end : token.start()], f",{gap}".join(spelt)]
        end = token.end()
    if not done >= {(each.cell, each.line) for each in edits}:
        raise UsageError("its cells are not stored line by line")
    return "".join([*pieces, text[end:]])


def differences(file: str, before: bytes, after: bytes) -> Iterator[Edit]:
    """One for each old line that changes."""
    for old, new in zip(_source(before, file).cells, _source(after, file).cells, strict=True):
        lines, written = old.text.split("\n"), new.text.split("\n")
        now: dict[int, list[str]] = {}
        for kind, start, end, first, last in SequenceMatcher(
            None, lines, written, False
        ).get_opcodes():
            added = written[first:last]
            if kind == "insert":
                at = min(start, len(lines) - 1)
                now[at] = [*added, lines[at]] if at == start else [lines[at], *added]
            elif kind != "equal":
                now.update({at: added[at - start : at - start + 1] for at in range(start, end)})
                now[end - 1] += added[end - start :]
        for at, each in now.items():
            yield Edit(file, at + 1, lines[at], "\n".join(each), old.number or None)
