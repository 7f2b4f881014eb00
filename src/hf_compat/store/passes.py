"""Rehearsals that passed. Each holds until its code, its configs or its versions change."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from hf_compat import locations
from hf_compat.store import files

_LARGEST_CONFIG = 1_000_000  # a larger file is data


class Pass(msgspec.Struct, frozen=True):
    command: tuple[str, ...]
    python: str
    versions: dict[str, str]
    hashes: dict[str, str]  # by its real path, each file of the user's that it ran or read

    def is_on(self, python: str, versions: Mapping[str, str]) -> bool:
        return python == self.python and versions.items() <= self.versions.items()

    def names(self, word: str) -> bool:
        return word in re.split(r"[\s=]", " ".join(self.command))

    @property
    def note(self) -> str:
        return f"A rehearsal of your code passed on these versions: {shlex.join(self.command)}"

    def is_current(self) -> bool:
        return all(_hash(path) == digest for path, digest in self.hashes.items())


def _folder() -> Path:
    return locations.user_results().with_name("rehearsals")


def _hash(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return ""


def _path(command: Sequence[str], python: str, versions: Mapping[str, str]) -> Path:
    key = repr((os.getcwd(), tuple(command), python, sorted(versions.items())))
    return _folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}{files.SUFFIX}"


def remember(
    command: Sequence[str],
    project: Path,
    read: Iterable[str],
    python: str,
    versions: Mapping[str, str],
) -> None:
    paths = {os.path.realpath(each) for each in read if os.path.isfile(each)}
    own = (e for e in paths if Path(e).is_relative_to(project) or e.endswith((".py", ".ipynb")))
    hashes = {
        e: _hash(e)
        for e in sorted(own)
        if e.endswith((".py", ".ipynb")) or os.path.getsize(e) <= _LARGEST_CONFIG
    }
    found = Pass(tuple(command), python, dict(versions), hashes)
    files.write(_path(command, python, versions), [found])


def forget(command: Sequence[str], python: str, versions: Mapping[str, str]) -> None:
    _path(command, python, versions).unlink(missing_ok=True)


def passes_of(scripts: Iterable[str]) -> Iterator[Pass]:
    """Those that ran every one of these files, as they are now. The newest comes first."""
    wanted = {os.path.realpath(each) for each in scripts}
    for path in sorted(files.files_in(_folder()), key=lambda each: -each.stat().st_mtime):
        with files.reading(path) as body:
            found = msgspec.json.decode(body, type=Pass)
        if wanted and wanted <= found.hashes.keys() and found.is_current():
            yield found
