"""Virtual environments that hold a stack's lock and nothing else."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hf_compat import locations
from hf_compat.runner import uv
from hf_compat.store.records import Stack


def install_fresh(stack: Stack, folder: Path, cache: Path | None = None) -> Path:
    """Returns the environment's interpreter."""
    shutil.rmtree(folder, ignore_errors=True)
    uv.run("venv", "--no-project", f"--python={uv.interpreter(stack.python)}", folder)
    return _sync(stack, folder, cache)


def install_reusing(stack: Stack, folder: Path, cache: Path | None = None) -> Path:
    """Changes only the packages that differ."""
    # Written only after a whole sync. Another torch starts afresh, as CUDA wheels share files.
    marker = folder / "synced-for"
    base = f"{stack.python} {stack.versions.get('torch')}"
    reusable = marker.exists() and marker.read_text(encoding="utf-8") == base
    marker.unlink(missing_ok=True)
    python = (_sync if reusable else install_fresh)(stack, folder, cache)
    marker.write_text(base, encoding="utf-8")
    return python


def _sync(stack: Stack, folder: Path, cache: Path | None) -> Path:
    python = folder / "bin" / "python"
    uv.run("pip", "sync", "-", f"--python={python}", stdin="\n".join(stack.lock), cache=cache)
    return python


@contextmanager
def spare() -> Iterator[Path]:
    """The first environment that no other job or sweep is using."""
    root = locations.cache() / "environments"
    root.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        lock = FileLock(root / f"{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield root / str(number)
        finally:
            lock.release()
        return
