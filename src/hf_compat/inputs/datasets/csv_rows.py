"""The rows of a CSV or TSV file, as pandas gives them to datasets."""

import csv
from collections.abc import Callable, Iterator
from typing import TextIO

from hf_compat.errors import UsageError
from hf_compat.inputs.datasets.json_rows import LONGEST_ROW

# pandas reads each of these as a missing value, even in quotes.
_MISSING = frozenset(
    (
        *("", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"),
        *("NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    )
)


def rows(
    file: TextIO, name: str, usual_separator: str, note: Callable[[str], None]
) -> Iterator[tuple[int, dict[str, str | None]]]:
    """Numbered from 1, without the header and blank lines."""
    header = next((each for each in iter(lambda: _line(file, name), "") if each.strip()), "")
    separator = max((usual_separator, ",", "\t", ";"), key=header.count)
    if separator != ",":
        note(f"{name} is not separated by commas, so load_dataset needs sep={separator!r}.")
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield header
        yield from iter(lambda: _line(file, name), "")
        ended = True

    csv.field_size_limit(max(LONGEST_ROW, csv.field_size_limit()))
    records = filter(_is_a_row, csv.reader(lines(), delimiter=separator))
    number = 0
    try:
        columns = next(records, [])
        for number, record in enumerate(records, 1):
            if ended:
                raise UsageError(f"{name}: row {number} opens a quote that is never closed.")
            if any(record[len(columns) :]):
                raise UsageError(
                    f"{name}: row {number} has {len(record)} fields, and the header has "
                    f"{len(columns)}. Put text that holds {separator!r} in double quotes."
                )
            values = (None if each in _MISSING else each for each in record)
            yield number, dict.fromkeys(columns) | dict(zip(columns, values, strict=False))
    except csv.Error as error:
        raise UsageError(f"{name} is not valid CSV after row {number}: {error}") from error


def _is_a_row(record: list[str]) -> bool:
    return bool(record) and not (len(record) == 1 and record[0].isspace())


def _line(file: TextIO, name: str) -> str:
    if len(line := file.readline(LONGEST_ROW + 1)) > LONGEST_ROW:
        raise UsageError(f"{name} has a row longer than the limit of {LONGEST_ROW >> 20} MB.")
    return line
