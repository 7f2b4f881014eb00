"""Where a command runs, so that it changes nothing of the user's."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

_OVERLAY = Path(__file__).with_name("overlay.py")
_LARGEST_COPIED = 20_000_000
_SKIPPED = {".git", "__pycache__", "node_modules"}


class Sandbox(NamedTuple):
    project: Path
    seen_as: Path  # where the command finds the project
    prefix: tuple[str, ...]  # of the command
    writable: tuple[Path, ...]  # empty if every write goes to a scratch layer

    def path_in(self, text: str) -> str:
        return text.replace(str(self.project), str(self.seen_as))

    def path_out(self, text: str) -> str:
        return text.replace(str(self.seen_as), str(self.project))


def sandbox(project: Path, scratch: Path, kept: Sequence[Path]) -> Sandbox:
    """A scratch layer over the whole disk if the system has one, and else a copy of the project."""
    if has_layers():
        prefix = (sys.executable, "-I", _OVERLAY, scratch, project, *kept, "--")
        return Sandbox(project, project, tuple(map(str, prefix)), ())
    copy = copied(project, scratch / "project" / project.name)
    return Sandbox(project, copy, (), tuple(e.resolve() for e in (scratch, *kept, Path("/dev"))))


def copied(folder: Path, copy: Path) -> Path:
    shutil.copytree(folder, copy, symlinks=True, ignore=_left_out, copy_function=_copy_or_link)
    return copy


@cache
def has_layers() -> bool:
    if sys.platform != "linux" or os.environ.get("COMPAT_NO_OVERLAY"):
        return False
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as project:
        trial = [sys.executable, "-I", str(_OVERLAY), scratch, project, "--", "true"]
        return subprocess.run(trial, cwd=project, capture_output=True).returncode == 0


def _left_out(folder: str, names: list[str]) -> list[str]:
    return [e for e in names if e in _SKIPPED or Path(folder, e, "pyvenv.cfg").exists()]


def _copy_or_link(source: str, target: str) -> None:
    """Python code cannot write through a link to a large file, which leads out of the scratch."""
    if os.path.getsize(source) <= _LARGEST_COPIED and os.path.isfile(source):
        shutil.copy2(source, target)
    elif not source.endswith((".log", ".out")):  # a shell would append to these
        os.symlink(os.path.abspath(source), target)
