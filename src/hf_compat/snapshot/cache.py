"""Layers compiled from files, kept until one of those files changes."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from hf_compat import locations
from hf_compat.log import step
from hf_compat.store.tables import Layer, Tables

# A folder's own time shows every file that is added, replaced or removed, which is all that compat
# and git ever do. Looking at each file also shows an edit in place, at a cost that must not grow.
MOST_FILES_LOOKED_AT = 2500
_OPEN: dict[Path, tuple[str, Tables]] = {}
_MOST_OPEN = 16


def fingerprint(folders: Iterable[Path], below: str = "") -> str:
    """Of the files directly in the folders. The change time moves on any write, however made."""
    facts: list[object] = [below]
    for folder in folders:
        try:
            with os.scandir(folder) as entries:
                wanted = (e for e in entries if e.name[0] != "." and e.name != "__pycache__")
                seen = [
                    (e.name, e.stat().st_ctime_ns) for e in islice(wanted, MOST_FILES_LOOKED_AT)
                ]
            facts += [sorted(seen), len(seen) == MOST_FILES_LOOKED_AT and folder.stat().st_mtime_ns]
        except OSError as error:  # reading the folder in earnest will name the trouble
            facts.append(error.errno)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def remembered(name: str, key: str, below: Tables | None, compile: Callable[[], Tables]) -> Tables:
    """A cache that is missing, stale, damaged or read-only only costs time."""
    path = locations.cache() / "derived" / hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    if _OPEN.get(path, ("",))[0] != key:
        if len(_OPEN) >= _MOST_OPEN:
            _OPEN.clear()
        _OPEN[path] = key, _stored(path, key, below) or _compiled(path, key, compile)
    return _OPEN[path][1]


def _stored(path: Path, key: str, below: Tables | None) -> Tables | None:
    with contextlib.suppress(OSError, sqlite3.Error):
        if int(path.stat().st_mtime) == _seal(key):
            layer = Layer(path)
            if Tables(None, layer).get("key", str) == key:
                return Tables(below, layer)
    return None


def _compiled(path: Path, key: str, compile: Callable[[], Tables]) -> Tables:
    step("compiling results that have changed")
    tables = compile()
    tables.put("key", key)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    with contextlib.suppress(OSError, sqlite3.Error):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tables.save(partial)
            os.utime(partial, (_seal(key), _seal(key)))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    return tables


def _seal(key: str) -> int:
    """As the file's time, which any later write moves. Some file systems keep even seconds only."""
    return 1_000_000_000 + 2 * int(key[:7], 16)
