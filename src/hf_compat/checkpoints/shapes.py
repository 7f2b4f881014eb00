"""Rows whose columns or types differ from the rest. Arrow gives a whole file one schema."""

import re
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from hf_compat.answers import FileFinding
from hf_compat.checkpoints.tally import Tally

_TYPES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}
_TYPES |= dict.fromkeys((int, float), "a number")
_MOST_SHAPES = 2000  # a file whose keys are data would otherwise fill memory
_MOST_REPORTED = 5
_HALF = re.compile("[\ud800-\udfff]")


class Shapes:
    def __init__(self, first_block: int | None) -> None:
        """Of JSON Lines, the rows in the `first_block` decide the columns. A list is read whole."""
        self._first_block, self._columns, self._halves = first_block, set[str](), Tally()
        self._late: dict[str, Tally] = {}
        self._types: dict[tuple[str, str], Tally] = {}

    def add(self, number: int, row: Mapping[str, Any]) -> None:
        found, values = set(), list(row.items())
        for path, value in values:  # which grows as it is read
            if value is None or value != value:  # pandas writes NaN for any missing value
                continue
            kind = type(value)
            found.add((path, _TYPES[kind]))
            if kind is dict:
                for key, each in value.items():
                    values.append((f"{path}.{key}", each))
            elif kind is list:
                values += zip(repeat(f"{path}[]"), value)
        if self._first_block is not None:
            if number <= self._first_block and len(self._columns) < _MOST_SHAPES:
                self._columns.update(row)
            for column in row.keys() - self._columns if number > self._first_block else ():
                _count(self._late, column, number)
            if any(type(e) is str and not e.isascii() and _HALF.search(e) for _, e in values):
                self._halves.add(number)
        for each in found:
            _count(self._types, each, number)

    def findings(self, file: str) -> Iterator[FileFinding]:
        for column, tally in list(self._late.items())[:_MOST_REPORTED]:
            yield tally.finding(
                "columns-differ",
                file,
                f"rows add {column}, which no row in the first 10 MB has",
                f'Give the first row {column} too, with "" or [] if it does not apply.',
            )
        if self._halves.count:
            yield self._halves.finding(
                "half-a-character",
                file,
                "a text has a lone surrogate, such as half of an emoji, which Arrow refuses",
                "Drop those rows, or take the surrogate out.",
            )
        usual_types: dict[str, str] = {}
        odd = []
        for (path, kind), tally in sorted(
            self._types.items(), key=lambda e: (-e[1].count, e[1].rows)
        ):
            if usual_types.setdefault(path, kind) != kind:
                summary = f"{path} is {kind}, where elsewhere it is {usual_types[path]}"
                fix = f"Make {path} {usual_types[path]} in every row."
                odd.append(tally.finding("types-differ", file, summary, fix))
        yield from odd[:_MOST_REPORTED]


def _count(tallies: dict[Any, Tally], key: object, number: int) -> None:
    if (tally := tallies.get(key)) is None:
        if len(tallies) >= _MOST_SHAPES:
            return
        tally = tallies[key] = Tally()
    tally.add(number)
