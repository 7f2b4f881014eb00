"""A store's files: runs and release lists, each a header with a checksum and then JSON lines."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.store.records import Observation, Release, Releases, Run, Stack
from hf_compat.versions import parse_version

FORMAT = 1
SUFFIX = ".jsonl"

_RELEASES = msgspec.json.Decoder(Release)
_STACK = msgspec.json.Decoder(Stack)
_OBSERVATIONS = msgspec.json.Decoder(Observation)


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


def joined(ours: tuple[Release, ...], theirs: tuple[Release, ...]) -> tuple[Release, ...]:
    """Lists carry no date of their own, so a yank in either stands. Oldest version first."""
    if not ours or ours == theirs:
        return theirs
    found = {each.version: each for each in ours}
    for each in theirs:
        had = found.get(each.version, each)
        fuller = max(had, each, key=lambda e: (e.depends is not None, e.requires is not None))
        found[each.version] = replace(
            fuller, yanked=had.yanked or each.yanked, wheels=each.wheels or had.wheels
        )
    return tuple(sorted(found.values(), key=lambda each: parse_version(each.version)))


def write_releases(store: Path, package: str, releases: Iterable[Release]) -> None:
    write(store / "releases" / f"{package}{SUFFIX}", releases)


def read_releases(stores: Iterable[Path]) -> Releases:
    found: dict[str, tuple[Release, ...]] = {}
    for store in stores:
        for path in files_in(store / "releases"):
            with reading(path) as body:
                releases = tuple(_RELEASES.decode_lines(body))
            found[path.stem] = joined(found.get(path.stem, ()), releases)
    return found


class RunWriter:
    """Saves a run again after each observation, so that a killed run keeps what it finished."""

    def __init__(self, store: Path, stack: Stack) -> None:
        self._path = store / "runs" / f"{stack.id}-{secrets.token_hex(5)}{SUFFIX}"
        self._records: list[Stack | Observation] = [stack]

    def add(self, *observations: Observation) -> None:
        self._records += observations
        write(self._path, self._records)


def read_run(path: Path) -> Run:
    with reading(path) as body:
        first, _, rest = body.partition(b"\n")
        return Run(_STACK.decode(first), tuple(_OBSERVATIONS.decode_lines(rest)))


def run_files(store: Path) -> list[Path]:
    return files_in(store / "runs")


def read_runs(stores: Iterable[Path]) -> list[Run]:
    return [read_run(path) for store in stores for path in run_files(store)]
