"""The code in a folder, without what git ignores and what an installer put there."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from hf_compat.errors import UsageError
from hf_compat.inputs.text import read_text
from hf_compat.scripts.reader.parsing import SHELL_SCRIPTS

SUFFIXES = (".py", ".ipynb", ".yaml", ".yml", *SHELL_SCRIPTS)
_INSTALLED = {"site-packages", "dist-packages", "node_modules", "__pycache__"}
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")
_Ignores = tuple[tuple[str, GitIgnoreSpec], ...]  # each with its folder, the outermost first


def code_files(
    folder: Path, notes: list[str], suffixes: tuple[str, ...] = SUFFIXES
) -> Iterator[Path]:
    ignores = _inherited(folder.absolute())
    if _is_ignored(f"{os.path.abspath(folder)}{os.sep}", ignores):
        ignores = ()  # it was asked for by name
    found = list(_walk(folder, ignores, notes, suffixes))
    kept = (folder / e for e in _committed_though_ignored(folder) if e.lower().endswith(suffixes))
    return iter(dict.fromkeys((*found, *filter(Path.is_file, kept))))


def _committed_though_ignored(folder: Path) -> list[str]:
    """A pattern such as *.sh has no effect on a file that git already tracks."""
    listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
    try:  # a repository's own fsmonitor is a program
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=", *listing], cwd=folder, capture_output=True
        )
    except OSError:
        return []
    paths = (Path(each) for each in os.fsdecode(done.stdout).split("\0"))
    return [str(e) for e in paths if not any(p[0] == "." or p in _INSTALLED for p in e.parts)]


def _walk(
    folder: Path, ignores: _Ignores, notes: list[str], suffixes: tuple[str, ...]
) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listing:
            entries = {each.name: each for each in listing}
    except OSError as error:
        notes.append(f"{folder} was skipped: {error.strerror}.")
        return
    here = os.path.abspath(folder)
    if ".gitignore" in entries:
        ignores += _ignores_in(here, folder / ".gitignore")
    for name, entry in sorted(entries.items()):
        path = os.path.join(here, name)
        if name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            installed = name in _INSTALLED or any(
                os.path.exists(os.path.join(path, sign)) for sign in _ENVIRONMENT_SIGNS
            )
            if not installed and not _is_ignored(path + os.sep, ignores):
                yield from _walk(folder / name, ignores, notes, suffixes)
        elif name.lower().endswith(suffixes) and not _is_ignored(path, ignores):
            yield folder / name


def _inherited(folder: Path) -> _Ignores:
    """From the top of the repository down to the folder's parent."""
    folder = Path(os.path.abspath(folder))
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None:
        return ()
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    found = _ignores_in(str(top), Path(settings, "git", "ignore"))
    found += _ignores_in(str(top), top / ".git" / "info" / "exclude")
    for parent in reversed(folder.parents):
        if parent.is_relative_to(top):
            found += _ignores_in(str(parent), parent / ".gitignore")
    return found


def _ignores_in(folder: str, file: Path) -> _Ignores:
    if not os.path.isfile(file):
        return ()
    try:
        lines = read_text(str(file)).split("\n")
    except UsageError:
        return ()
    return ((os.path.join(folder, ""), GitIgnoreSpec.from_lines(filter(_is_pattern, lines))),)


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except ValueError:
        return False
    return True


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    for folder, spec in reversed(ignores):
        if (ignored := spec.check_file(path.removeprefix(folder)).include) is not None:
            return ignored
    return False
