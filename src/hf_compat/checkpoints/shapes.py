"""Rows whose columns or types differ from the rest. Arrow gives a whole file one schema."""

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from hf_compat.answers import FileFinding
from hf_compat.checkpoints.tally import Tally

_TYPES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}
_TYPES |= dict.fromkeys((int, float), "a number")
_MOST_SHAPES = 2000  # a file whose keys are data would otherwise fill memory
_MOST_REPORTED = 5


class Shapes:
    def __init__(self) -> None:
        self._columns: dict[frozenset[str], Tally] = {}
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
        _count(self._columns, frozenset(row), number)
        for each in found:
            _count(self._types, each, number)

    def findings(self, file: str) -> Iterator[FileFinding]:
        by_count = sorted(self._columns.items(), key=lambda each: -each[1].count)
        for columns, tally in by_count[1 : _MOST_REPORTED + 1]:
            usual = by_count[0][0]
            differences = {"lack": usual - columns, "add": columns - usual}
            words = (f"{verb} {', '.join(sorted(e))}" for verb, e in differences.items() if e)
            yield tally.finding(
                "columns-differ",
                file,
                f"rows {' and '.join(words)}, unlike most",
                'Give every row the same columns, with "" or [] where one does not apply.',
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
