"""The rows of a JSON file of any size: a list, one on each line, in a field, or by column."""

import json
import re
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple, TextIO

from hf_compat.errors import UsageError

LONGEST_ROW = 32 * 2**20
DEEPEST_ROW = 100
_MOST_COLUMNS = 200  # each is read through a file handle of its own
_BLOCK = 2**16
_MARGIN = 32  # a number or a constant that a block's end cuts starts within this many characters
_NOT_SPACE = re.compile(r"\S")
_decode = json.JSONDecoder().raw_decode  # which takes NaN and Infinity, as datasets does

Opener = Callable[[], AbstractContextManager[TextIO]]


class _Cursor:
    """Decodes one value at a time, and keeps no more of the file than that."""

    def __init__(self, file: TextIO, name: str, offset: int = 0) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._start = "", 0, 0
        self._line, self._counted, self._ended = 1, 0, False
        self.rows_read = 0
        while self._start + len(self._text) < offset and not self._ended:
            self._at = len(self._text)
            self._read()
        self._at = offset - self._start

    @property
    def offset(self) -> int:
        return self._start + self._at

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if self._ended:
                return ""
            self._read()
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
                if self._ended or end < len(self._text) - _MARGIN:
                    break
            except json.JSONDecodeError as error:
                is_cut = error.pos >= len(self._text) - _MARGIN or "Unterminated" in error.msg
                if self._ended or not is_cut:
                    raise self.invalid(error.msg) from error
            except ValueError as error:  # a number with thousands of digits
                raise self.invalid(str(error)) from error
            except RecursionError as error:
                raise self._too_deep() from error
            if len(self._text) - self._at > LONGEST_ROW:
                raise UsageError(
                    f"{self._name}:{self.line()} has a row longer than the limit of "
                    f"{LONGEST_ROW >> 20} MB."
                )
            self._read()
        brackets = self._text.count("[", self._at, end) + self._text.count("{", self._at, end)
        if brackets > DEEPEST_ROW and _is_too_deep(value):
            raise self._too_deep()
        self._at = end
        return value

    def members(self) -> Iterator[str | None]:
        """Steps into a list or object. After each key, None in a list, the caller reads a value."""
        closing = "]" if self._take("[{") == "[" else "}"
        if self.peek() == closing:
            self._take(closing)
            return
        while True:
            key = None
            if closing == "}":
                if not isinstance(key := self.value(), str):
                    raise self.invalid("Expecting a key in double quotes")
                self._take(":")
            yield key
            if self._take("," + closing) == closing:
                return

    def values(self) -> Iterator[Any]:
        for _ in self.members():
            yield self.value()
            self.rows_read += 1

    def invalid(self, reason: str) -> UsageError:
        after = f" after row {self.rows_read}" if self.rows_read else ""
        return UsageError(f"{self._name}:{self.line()} is not valid JSON{after} ({reason}).")

    def _too_deep(self) -> UsageError:
        return UsageError(
            f"{self._name}:{self.line()} is nested deeper than the limit of {DEEPEST_ROW} levels."
        )

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self.invalid(f"Expecting {' or '.join(map(repr, allowed))}")
        self._at += 1
        return found

    def _read(self) -> None:
        self.line()
        rest = self._text[self._at :]
        block = self._file.read(max(_BLOCK, len(rest)))
        self._start += self._at
        self._text, self._at, self._counted, self._ended = rest + block, 0, 0, not block


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_ROW):
        inside = (e.values() if type(e) is dict else e for e in level if type(e) in (dict, list))
        level = [each for values in inside for each in values if type(each) in (dict, list)]
        if not level:
            return False
    return True


class _Series(NamedTuple):
    """A list, or an object keyed by row numbers, as pandas writes a column."""

    offset: int
    length: int
    first: Any


def _outline(cursor: _Cursor, levels: int = 2) -> Any:
    """A value's shape: a series, a dict of shapes, or None."""
    opening, offset = cursor.peek(), cursor.offset
    if opening != "[" and not (opening == "{" and levels >= 0):
        cursor.value()
        return None
    fields: dict[str, Any] = {}
    length, first = 0, None
    for key in cursor.members():
        if key is None or (key.isdecimal() and levels < 2):
            value = cursor.value()
            length, first = length + 1, value if first is None else first
        elif len(fields) > _MOST_COLUMNS:
            _outline(cursor, levels - 1)
        else:
            fields[key] = _outline(cursor, levels - 1)
    return fields or _Series(offset, length, first)


def _are_rows(shape: Any) -> bool:
    """And not the turns of one conversation."""
    first = shape.first if isinstance(shape, _Series) else None
    return isinstance(first, dict) and not first.keys() & {"role", "from"}


def _are_columns(shape: Any) -> bool:
    """And not one row whose values are all lists, such as turns or token ids."""
    series: list[Any] = list(shape.values()) if isinstance(shape, dict) else [None]
    return (
        all(isinstance(each, _Series) and each.length == series[0].length for each in series)
        and all(_are_rows(each) for each in series if isinstance(each.first, dict))
        and any(isinstance(each.first, (str, list, dict)) for each in series)
    )


def rows(
    opener: Opener, name: str, columns: Container[str], note: Callable[[str], None]
) -> Iterator[tuple[int, Any]]:
    """A field that is named like one of the `columns` does not wrap the rows."""
    with opener() as file:
        cursor = _Cursor(file, name)
        if cursor.peek() == "[":
            listed = ({"text": e} if isinstance(e, str) else e for e in cursor.values())
            yield from enumerate(listed, 1)
            if cursor.peek():
                raise cursor.invalid("More follows the list")
            return
        shape = _outline(cursor) if cursor.peek() else None
        if cursor.peek() or not isinstance(shape, dict):
            shape = {}
    fields = {key: each for key, each in shape.items() if _are_rows(each) or _are_columns(each)}
    if fields and not any(key in columns for key in shape):
        options = " or ".join(f"field={json.dumps(key)}" for key in fields)
        note(f"{name} keeps its rows in a field, so load_dataset needs {options}.")
        tables = list(fields.values())
    elif _are_columns(shape):
        note(
            f"{name} is laid out by column, and load_dataset would take it for one row. "
            "Load it with Dataset.from_pandas(pandas.read_json(FILE))."
        )
        tables = [shape]
    else:
        yield from _lines(opener, name)
        return
    yield from enumerate((row for each in tables for row in _table(opener, name, each)), 1)


def _lines(opener: Opener, name: str) -> Iterator[tuple[int, Any]]:
    with opener() as file:
        cursor = _Cursor(file, name)
        while cursor.peek():
            yield cursor.line(), cursor.value()


def _table(opener: Opener, name: str, shape: _Series | dict[str, _Series]) -> Iterator[Any]:
    with ExitStack() as files:

        def read(series: _Series) -> Iterator[Any]:
            return _Cursor(files.enter_context(opener()), name, series.offset).values()

        if isinstance(shape, _Series):
            yield from read(shape)
        elif len(shape) > _MOST_COLUMNS:
            raise UsageError(f"{name} has more than the limit of {_MOST_COLUMNS} columns.")
        else:
            for values in zip(*map(read, shape.values()), strict=True):
                yield dict(zip(shape, values, strict=True))
