"""A training set, streamed row by row from JSON, JSON Lines, parquet or Arrow files."""

import io
import json
import os
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

from hf_compat.errors import UsageError
from hf_compat.sources.checkpoints import read_json
from hf_compat.sources.text import open_bytes

Row = tuple[int, dict[str, Any]]  # its number from 1, which in JSON Lines is its line's
Advance = Callable[[float], None]  # is told the share of the file that has been read

LONGEST_ROW = 32 * 2**20
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", ".arrow")
_NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_ROWS_BETWEEN_REPORTS = 4096


def data_files(typed: str) -> list[Path]:
    path = Path(os.path.expanduser(typed))
    if not path.is_dir():
        if not path.is_file():
            raise UsageError(f"there is no file {typed}.")
        return [path]
    found = [
        each
        for each in sorted(path.rglob("*"))
        if each.suffix.lower() in _SUFFIXES
        and each.name not in _NOT_DATA
        and not any(part[0] == "." for part in each.relative_to(path).parts)
    ]
    if not found:
        raise UsageError(f"{typed} has no JSON, JSON Lines, parquet or Arrow file.")
    return found


def is_columnar(path: Path) -> bool:
    with open_bytes(str(path)) as file:
        return path.suffix.lower() in (".parquet", ".arrow") or file.read(4) == b"PAR1"


def feature_descriptions(path: Path) -> dict[Path, str]:
    """The JSON in which datasets described the columns, by the file that has it."""
    found = {}
    if path.suffix.lower() == ".arrow" and (info := path.with_name("dataset_info.json")).is_file():
        found[info] = json.dumps(read_json(info))
    elif is_columnar(path):
        from hf_compat.sources import columnar

        found[path] = columnar.description(path)
    return found


def rows(path: Path, columns: Container[str], advance: Advance) -> Iterator[Row]:
    """A columnar file gives only the wanted `columns`."""
    if is_columnar(path):
        from hf_compat.sources import columnar  # pyarrow is slow to import

        yield from enumerate(columnar.rows(path, columns, advance), 1)
        return
    size = path.stat().st_size
    with open_bytes(str(path)) as file:
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))
        try:
            opening = text.read(4096).lstrip()[:1]
            text.seek(0)
            for number, row in (_array if opening == "[" else _lines)(text, path):
                if not isinstance(row, dict):
                    raise UsageError(f"{path}: row {number} is not a JSON object.")
                if not number % _ROWS_BETWEEN_REPORTS:
                    advance(file.tell() / size)
                yield number, row
        except UnicodeError as error:
            raise UsageError(f"{path} is neither parquet nor text in UTF-8: {error}") from error


def _lines(text: io.TextIOWrapper, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_ROW + 1), ""), 1):
        if len(line) > LONGEST_ROW:
            raise UsageError(f"{path}:{number} is longer than the limit of {LONGEST_ROW >> 20} MB.")
        try:
            if not line.isspace():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{path}:{number} is not valid JSON ({getattr(error, 'msg', error)}). "
                "The file must be one JSON list of rows, or have one row on each line."
            ) from error


def _array(text: io.TextIOWrapper, path: Path) -> Iterator[tuple[int, Any]]:
    import ijson

    class AsUtf8:
        unfinished = 0  # characters read since the last whole row

        def read(self, size: int) -> bytes:
            self.unfinished += size
            if self.unfinished > LONGEST_ROW:
                raise UsageError(f"{path} has a row longer than {LONGEST_ROW >> 20} MB.")
            return text.read(size).encode()

    number, source = 0, AsUtf8()
    try:
        for number, row in enumerate(ijson.items(source, "item"), 1):
            source.unfinished = 0
            yield number, row
    except (ijson.JSONError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"{path} is not valid JSON after row {number}: {reason}") from error
