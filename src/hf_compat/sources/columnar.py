"""Parquet files, and Arrow's stream and file forms, with any pyarrow from 11 on."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from hf_compat.errors import ToolError, UsageError

_PARQUET, _ARROW_FILE, _ARROW_STREAM = MAGIC = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
UNREAD = ...  # stands for the value of a column that nobody asked for


def _pyarrow(path: Path) -> Any:
    """It is slow to import, and is the user's own, which may be missing or broken."""
    try:
        import pyarrow
        import pyarrow.parquet
    except Exception as error:  # a build for another NumPy raises more than ImportError
        raise ToolError(
            f"reading {path} needs pyarrow, which cannot be imported here ({error}). "
            "Run `uvx --with pyarrow hf-compat`, or install it beside compat."
        ) from error
    return pyarrow


@contextmanager
def _opened(file: BinaryIO, path: Path) -> Iterator[tuple[Any, Any]]:
    """The reader and its schema."""
    pyarrow, start = _pyarrow(path), file.read(6)
    file.seek(0)
    try:
        if start.startswith(_PARQUET) or path.suffix.lower() == ".parquet":
            reader = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            yield reader, reader.schema_arrow
        else:
            ipc = pyarrow.ipc
            reader = (ipc.open_file if start == _ARROW_FILE else ipc.open_stream)(file)
            yield reader, reader.schema
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error


def description(file: BinaryIO, path: Path) -> str:
    with _opened(file, path) as (_, schema):
        return str((schema.metadata or {}).get(b"huggingface", b"").decode(errors="replace"))


def rows(
    file: BinaryIO, path: Path, columns: Container[str], advance: Callable[[float], None]
) -> Iterator[dict[str, Any]]:
    with _opened(file, path) as (reader, schema):
        wanted = [name for name in schema.names if name in columns]
        blank = dict.fromkeys(schema.names, UNREAD)
        size = 32 if "binary" in str(schema) else 2048  # images may be stored inline
        for whole in _batches(reader, wanted or schema.names[:1], size, advance):
            for start in range(0, whole.num_rows, size):
                batch = whole.slice(start, size)
                values = [batch.column(name).to_pylist() for name in wanted]
                for index in range(batch.num_rows):
                    yield blank | {e: each[index] for e, each in zip(wanted, values, strict=True)}


def _batches(
    reader: Any, columns: list[str], size: int, advance: Callable[[float], None]
) -> Iterator[Any]:
    if hasattr(reader, "iter_batches"):
        done = 0
        for batch in reader.iter_batches(size, columns=columns, use_threads=False):
            yield batch
            done += batch.num_rows
            advance(done / reader.metadata.num_rows)
    elif hasattr(reader, "get_batch"):
        yield from map(reader.get_batch, range(reader.num_record_batches))
    else:
        yield from reader
