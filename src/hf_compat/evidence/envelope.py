"""The envelope of every stored file: a header with format and checksum, then JSON lines."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from hf_compat.errors import DataError
from hf_compat.files import write_atomically

FORMAT = 1
SUFFIX = ".jsonl"


class _Header(msgspec.Struct):
    format: int
    sha256: str = ""


def write(path: Path, records: Iterable[object]) -> None:
    body = msgspec.json.Encoder().encode_lines(records)
    header = msgspec.json.encode(_Header(FORMAT, hashlib.sha256(body).hexdigest()))
    write_atomically(path, header + b"\n" + body)


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """The checked lines after the header. Errors in decoding them name the file too."""
    try:
        # git may check text out with CRLF.
        first, _, body = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
        header = msgspec.json.decode(first, type=_Header)
        if header.format != FORMAT:
            raise DataError(
                f"{path} has format version {header.format}, and this release of compat reads "
                f"version {FORMAT}. Upgrade compat, or move the file away."
            )
        if header.sha256 != hashlib.sha256(body).hexdigest():
            raise ValueError("its content does not match its checksum")
        yield body
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error}). Restore it, or move it away.") from error


def files_in(folder: Path) -> list[Path]:
    """Every file but hidden ones, which are unfinished writes or a file manager's notes."""
    try:
        return sorted((path for path in folder.iterdir() if path.name[0] != "."), key=str)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from error
