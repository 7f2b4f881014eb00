"""Keeping a sweep within a disk budget. Only files in compat's own cache are ever removed."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hf_compat import locations

ROOM_FOR_A_TORCH = 6 * 10**9


@contextlib.contextmanager
def downloads(torch: str | None, budget: int | None) -> Iterator[Path | None]:
    """A uv cache for the stacks of one torch release. Without a budget, the user's own serves."""
    if budget is None:
        yield None
        return
    folder = locations.cache() / "downloads" / f"torch-{torch or 'none'}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock_file(folder).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        os.utime(lock.fileno())
        needed = ROOM_FOR_A_TORCH if torch and not folder.exists() else 0
        with _lock_file(folder.parent).open("a") as turn:  # two jobs would delete the same files
            fcntl.flock(turn, fcntl.LOCK_EX)
            _make_room(budget - needed, folder)
        yield folder


def _make_room(allowed: int, wanted: Path) -> None:
    """The longest unused release goes first, then bytecode. A release in use is never removed."""
    others = [each for each in wanted.parent.iterdir() if each.is_dir() and each != wanted]
    bytecode = locations.cache() / "bytecode"
    for folder in sorted(others, key=_last_used):
        if _size(wanted.parent, bytecode) <= allowed:
            return
        with _lock_file(folder).open("a") as lock, contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Renamed first, so that a kill cannot leave uv a cache with half its files.
            shutil.rmtree(folder.rename(folder.with_name(f"{folder.name}-evicted")))
    if _size(wanted.parent, bytecode) > allowed:
        for entry in bytecode.glob("*"):
            entry.unlink(missing_ok=True)


def _lock_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _last_used(folder: Path) -> float:
    return _lock_file(folder).stat().st_mtime if _lock_file(folder).exists() else 0


def _size(*folders: Path) -> int:
    """Environments are left out: their files are links to the downloads."""
    total = 0
    for parent, _, names in (entry for folder in folders for entry in os.walk(folder)):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
