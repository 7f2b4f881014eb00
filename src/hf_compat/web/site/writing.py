"""Writing the site into a folder, which may hold an earlier one."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from hf_compat.errors import UsageError
from hf_compat.web.site.pages import Site

_MANIFEST = ".compat-site"
_GRIDS = ("pairs/", "models/")
_MOST_WORKERS = 8
_inherited: Site  # by the workers


def write(site: Site, folder: Path) -> int:
    """Returns the number of files. It removes only those that an earlier site listed as its own."""
    manifest = folder / _MANIFEST
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and the site needs a folder.")
    if not manifest.exists() and any(each.name[0] != "." for each in folder.glob("*")):
        raise UsageError(f"{folder} has other files in it. Give a new or empty folder.")
    earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write_text("\n".join(sorted({*earlier, *site.files})), encoding="utf-8")
    for name, content in _rendered(site):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for path in (folder / name for name in earlier - site.files.keys()):
        if path.resolve().is_relative_to(folder.resolve()) and path.is_file():
            path.unlink()
    manifest.write_text("\n".join(sorted(site.files)), encoding="utf-8")
    return len(site.files)


def _rendered(site: Site) -> Iterator[tuple[str, bytes]]:
    """The grids take most of the time, so where processes can be forked they share the cores."""
    global _inherited
    grids = sorted((each for each in site.files if each.startswith(_GRIDS)), reverse=True)
    if sys.platform != "linux":
        yield from ((name, render()) for name, render in site.files.items())
        return
    _inherited, workers = site, min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        pages = pool.map(_render, grids)
        yield from ((e, render()) for e, render in site.files.items() if not e.startswith(_GRIDS))
        yield from zip(grids, pages, strict=True)


def _render(name: str) -> bytes:
    return _inherited.files[name]()
