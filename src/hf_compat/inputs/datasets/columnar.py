"""Parquet files, and Arrow's stream and file forms."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from hf_compat.errors import UsageError

_PARQUET, _ARROW_FILE, _ARROW_STREAM = MAGIC = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
UNREAD = ...  # stands for the value of a column that nobody asked for


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (GeneratorExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in arro3 is no Exception
        raise UsageError(f"cannot read {path}: {error}") from error


def _batches(file: BinaryIO, path: Path, size: int) -> Any:
    from arro3 import io

    file.seek(0)
    start = file.read(6)
    file.seek(0)
    if start.startswith(_PARQUET) or path.suffix.lower() == ".parquet":
        file.seek(max(file.seek(0, os.SEEK_END) - len(_PARQUET), len(_PARQUET)))
        if file.read() != _PARQUET:
            raise ValueError("it does not end as a Parquet file does, so it may be cut short")
        file.seek(0)
        return io.read_parquet(file, batch_size=size)
    return (io.read_ipc if start == _ARROW_FILE else io.read_ipc_stream)(file)


def description(file: BinaryIO, path: Path) -> str:
    with _reading(path):
        metadata = _batches(file, path, 1).schema.metadata
    return str(metadata.get(b"huggingface", b"").decode(errors="replace"))


def rows(
    file: BinaryIO, path: Path, columns: Container[str], advance: Callable[[float], None]
) -> Iterator[dict[str, Any]]:
    with _reading(path):
        schema = _batches(file, path, 1).schema
        wanted = [name for name in schema.names if name in columns]
        blank = dict.fromkeys(schema.names, UNREAD)
        size = 32 if "binary" in str(schema).lower() else 2048  # images may be stored inline
        length, done = path.stat().st_size, 0.0
        for whole in _batches(file, path, size):
            for start in range(0, whole.num_rows, size):
                batch = whole.slice(start, min(size, whole.num_rows - start))
                values = [batch.column(name).to_pylist() for name in wanted]
                for index in range(batch.num_rows):
                    yield blank | {e: each[index] for e, each in zip(wanted, values, strict=True)}
            advance(done := max(done, min(file.tell() / length, 1)))
