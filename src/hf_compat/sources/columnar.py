"""Parquet and Arrow files."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from hf_compat.errors import UsageError


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The reader and its schema."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".arrow":
                reader = pyarrow.ipc.open_stream(file)
                yield reader, reader.schema
            else:
                reader = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
                yield reader, reader.schema_arrow
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error


def description(path: Path) -> str:
    with _opened(path) as (_, schema):
        return str((schema.metadata or {}).get(b"huggingface", b"").decode(errors="replace"))


def rows(
    path: Path, columns: Container[str], advance: Callable[[float], None]
) -> Iterator[dict[str, Any]]:
    with _opened(path) as (reader, schema):
        wanted = [name for name in schema.names if name in columns] or schema.names[:1]
        if not isinstance(reader, pyarrow.parquet.ParquetFile):
            yield from (row for batch in reader for row in batch.select(wanted).to_pylist())
            return
        done, size = 0, 32 if "binary" in str(schema) else 2048  # images may be stored inline
        for batch in reader.iter_batches(size, columns=wanted, use_threads=False):
            yield from batch.to_pylist()
            done += batch.num_rows
            advance(done / reader.metadata.num_rows)
