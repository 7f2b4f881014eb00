"""A matrix fetched from where it is published. One pointer file says which copy is current."""

import os
import re
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from hf_compat import locations
from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.store.files import read_releases, read_run, run_files

LARGEST_MATRIX = 2**30  # unpacked
_SOURCE = "source"
_MEMBER = re.compile(
    r"(runs|releases|symbols/conflicts)/\w[\w.-]*\.jsonl|symbols/\w[\w.-]*\.(zip|added|json)",
    re.ASCII,
)


def install(source: Path | IO[bytes], name: str, check_index: Callable[[Path], object]) -> int:
    """From a store or its archive. Returns the number of runs, once all of them have been read."""
    pointer, previous = locations.published_pointer(), []
    with suppress(DataError):  # a damaged pointer is about to be replaced
        previous = locations.published_results()
    copy = pointer.with_name(secrets.token_hex(8))
    try:
        for folder in ("runs", "releases", "symbols/conflicts"):
            (copy / folder).mkdir(parents=True)
        if isinstance(source, Path) and source.is_dir():
            for member in members(source):
                shutil.copyfile(source / member, copy / member)
        else:
            _unpack(source, copy)
        read_releases([copy])
        check_index(copy / "symbols")
        if not (count := sum(bool(read_run(path)) for path in run_files(copy))):
            raise DataError("it has no runs")
        if pointer.is_dir():
            shutil.rmtree(pointer)
        write_atomically(pointer, copy.name.encode())
    except BaseException as error:
        shutil.rmtree(copy, ignore_errors=True)
        if isinstance(error, DataError | zipfile.BadZipFile | zlib.error | RuntimeError | EOFError):
            reason = str(error).replace(f"{copy}/", "").partition(" Restore it")[0]
            raise DataError(
                f"{name} is not a sound matrix, so nothing changed: {reason}"
            ) from error
        raise
    # The one before stays, for a command that is reading it now.
    for each in pointer.parent.iterdir():
        if each.is_dir() and previous and each.stat().st_mtime < previous[0].stat().st_mtime:
            shutil.rmtree(each, ignore_errors=True)
    return count


def members(store: Path) -> list[str]:
    """The files that are published, by their paths in the store."""
    paths = (each for pattern in ("*/*", "symbols/*/*") for each in store.glob(pattern))
    return sorted(filter(_MEMBER.fullmatch, (e.relative_to(store).as_posix() for e in paths)))


def last_source() -> str | None:
    path = locations.published_pointer().with_name(_SOURCE)
    return os.fsdecode(path.read_bytes()).strip() if path.is_file() else None


def remember(source: str) -> None:
    write_atomically(locations.published_pointer().with_name(_SOURCE), os.fsencode(source))


def _unpack(source: Path | IO[bytes], copy: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        members = [each for each in archive.infolist() if _MEMBER.fullmatch(each.filename)]
        if sum(each.file_size for each in members) > LARGEST_MATRIX:
            raise DataError("it is larger than the limit of 1 GB")
        archive.extractall(copy, members)
