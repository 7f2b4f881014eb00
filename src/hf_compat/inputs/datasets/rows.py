"""A training set, streamed row by row from the kinds of file that datasets reads."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from hf_compat.errors import UsageError
from hf_compat.inputs.checkpoints import read_json
from hf_compat.inputs.datasets import columnar, csv_rows, json_rows
from hf_compat.inputs.text import open_bytes

Row = tuple[int, dict[str, Any]]  # its number from 1, which in JSON Lines is its line's
Advance = Callable[[float], None]  # is told the share of the file that has been read

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_COLUMNAR = (".parquet", ".arrow", ".feather")
_SUFFIXES = (".json", ".jsonl", ".ndjson", *_SEPARATORS, *_COLUMNAR)
_NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip or Excel", b"\x28\xb5\x2f\xfd": "zstd", b'\x04"M\x18': "lz4"}
_ROWS_BETWEEN_REPORTS = 4096
_BLOCK_OF_DATASETS = 10 << 20


def data_files(typed: str) -> list[Path]:
    path = Path(os.path.expanduser(typed))
    if not path.is_dir():
        if not path.is_file():
            raise UsageError(f"there is no file {typed}.")
        return [path]
    found = [
        each
        for each in sorted(path.rglob("*"))
        if _suffix(each) in _SUFFIXES
        and each.name not in _NOT_DATA
        and not each.is_dir()
        and not any(part[0] == "." for part in each.relative_to(path).parts)
    ]
    if not found:
        raise UsageError(f"{typed} has no JSON, JSON Lines, CSV, TSV, parquet or Arrow file.")
    return found


def _suffix(path: Path) -> str:
    is_packed = path.suffix.lower() in (".gz", ".gzip", ".bz2", ".xz")
    return (Path(path.stem) if is_packed else path).suffix.lower()


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[Any, Callable[[], float]]]:
    """Its content, and the share of it that has been read. datasets too goes by the first bytes."""
    with open_bytes(str(path)) as file:
        start, size = file.peek(8), path.stat().st_size
        for magic, kind in _OTHER_ARCHIVES.items():
            if start.startswith(magic):
                raise UsageError(f"{path} is a {kind} file. Unpack or export it first.")
        unpack = next((each for magic, each in _UNPACKERS.items() if start.startswith(magic)), None)
        try:
            yield unpack(file) if unpack else file, lambda: file.tell() / size
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UsageError(f"cannot read {path}: {error}") from error


def _is_columnar(path: Path) -> bool:
    with _unpacked(path) as (file, _):
        return _suffix(path) in _COLUMNAR or file.read(6).startswith(columnar.MAGIC)


def has_one_schema(path: Path) -> bool:
    return _suffix(path) in _SEPARATORS or _is_columnar(path)


def lines_in_first_block(path: Path) -> int | None:
    """datasets reads JSON Lines in blocks, each to the end of its line. None for other JSON."""
    with _unpacked(path) as (file, _):
        block: bytes = file.read(_BLOCK_OF_DATASETS)
    is_lines = re.match(rb"(\xef\xbb\xbf)?\s*\{[^\n]*\}\s*(\n|$)", block)
    return block.count(b"\n") + 1 if is_lines else None


def feature_descriptions(path: Path) -> dict[Path, str]:
    """The JSON in which datasets described the columns, by the file that has it."""
    if _suffix(path) == ".arrow" and (info := path.with_name("dataset_info.json")).is_file():
        return {info: json.dumps(read_json(info))}
    if not _is_columnar(path):
        return {}
    with _unpacked(path) as (file, _):
        return {path: columnar.description(file, path)}


def rows(
    path: Path, columns: Container[str], advance: Advance, note: Callable[[str], None]
) -> Iterator[Row]:
    """A columnar file reads only the wanted `columns`. `note` is told what datasets would need."""
    if _is_columnar(path):
        with _unpacked(path) as (file, _):
            yield from enumerate(columnar.rows(file, path, columns, advance), 1)
        return
    with _unpacked(path) as (file, _):
        encoding = json.detect_encoding(file.read(4))
    if not encoding.startswith("utf-8"):
        note(f'{path} is not in UTF-8, so load_dataset needs encoding="{encoding}".')
    shares: list[Callable[[], float]] = []

    @contextmanager
    def as_text() -> Iterator[TextIO]:
        with _unpacked(path) as (file, share), io.TextIOWrapper(file, encoding) as text:
            shares.append(share)
            yield text

    def read() -> Iterator[tuple[int, Any]]:
        if separator := _SEPARATORS.get(_suffix(path)):
            with as_text() as text:
                yield from csv_rows.rows(text, str(path), separator, note)
        else:
            yield from json_rows.rows(as_text, str(path), columns, note)

    try:
        for number, row in read():
            if not isinstance(row, dict):
                raise UsageError(f"{path}: row {number} is not a JSON object.")
            if not number % _ROWS_BETWEEN_REPORTS:
                advance(shares[-1]())
            yield number, row
    except UnicodeError as error:
        raise UsageError(
            f"{path} is not text in UTF-8 ({error}). Save it as UTF-8: otherwise load_dataset "
            "needs its encoding= too."
        ) from error
