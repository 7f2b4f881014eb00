"""The commands with which a project trains, the likeliest first."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from hf_compat.catalog.reviving import load_reviving
from hf_compat.errors import UsageError
from hf_compat.inputs.text import read_text
from hf_compat.scripts.reader.entry_points import ASIDE
from hf_compat.scripts.reader.folders import SUFFIXES, code_files
from hf_compat.scripts.reader.launches import Launch, launches_in
from hf_compat.scripts.reader.parsing import LARGEST_FILE, is_shell
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.scripts.reader.uses import Place

MOST_ENTRY_POINTS = 40
_NAMED_FOR_TRAINING = re.compile(r"train|tun(e|ing)|sft|dpo|lora|grpo|ppo|run_|main", re.I)
_NAMED_OTHERWISE = re.compile(r"eval|infer|generat|demo|serve|merge|convert|chat|predict", re.I)
# What a reader is to fill in, as in {num_gpus} or PATH_TO_CONFIG.
_BRACES, _CAPITALS = re.compile(r"(?<!\$)\{\w+\}"), re.compile(r" [A-Z]+(_[A-Z]+)+(\s|$)")


class EntryPoint(NamedTuple):
    command: str  # as a user would type it at the project's top
    place: Place  # where it was found
    launch: Launch  # of the Python script that it comes down to


def find(named: Sequence[str], excluded: Sequence[str], reaches: Reaches) -> list[EntryPoint]:
    """In the current folder. Those that the user `named` are all that count."""
    for each in named:
        if not os.path.isfile(each):
            raise UsageError(f"--entry: the project has no file {each}.")

    def is_kept(path: str) -> bool:
        patterns = (os.path.normpath(each) for each in excluded)
        return not any(fnmatch(path, e) or fnmatch(path, f"{e}/*") for e in patterns)

    listed = map(str, code_files(Path(), [], (*SUFFIXES, ".md", "makefile")))
    kept, readme = (e for e in listed if is_kept(e) and not ASIDE.search(e)), _text("README.md")
    files = sorted(kept, key=lambda each: _rank(each, readme))
    found = [each for file in files for each in _in_file(file) if is_kept(each.launch.script)]
    if named:
        return [_named(os.path.normpath(each), found) for each in named]
    scripts = [each for each in files if each.endswith((".py", ".ipynb"))]
    launched = {each.launch.script for each in found}
    alone = [_bare(each) for each in scripts if each not in launched and _is_run(each)]
    signs = load_reviving().trains

    def trains(each: EntryPoint) -> bool:
        name = os.path.basename(each.launch.script)
        is_other = _NAMED_OTHERWISE.search(name) and not _NAMED_FOR_TRAINING.search(name)
        return not is_other and reaches.of(each.launch.script).has_any(signs)

    training = [each for each in (*found, *alone) if trains(each)]
    # A script that only imports the project's trainer is seldom the one that trains.
    training.sort(key=lambda e: not _NAMED_FOR_TRAINING.search(e.launch.script + e.command[:80]))
    filled_in = {each.launch.script for each in training if not _CAPITALS.search(each.command)}
    training.sort(key=lambda e: e.launch.script in filled_in and bool(_CAPITALS.search(e.command)))
    training.sort(key=lambda each: bool(_BRACES.search(each.command)))
    by_command: dict[str, EntryPoint] = {}
    for entry in training or [*found, *alone] or map(_bare, scripts):
        by_command.setdefault(entry.command, entry)
    return list(by_command.values())[:MOST_ENTRY_POINTS]


def _rank(file: str, readme: str) -> tuple[bool, int, bool, int, str]:
    """The README, then what it points to, in its order, and then other READMEs."""
    is_readme = os.path.basename(file).lower().startswith("readme")
    mention = readme.find(file) if os.sep in file or is_shell(file) else -1
    place = mention if mention >= 0 else len(readme)
    return file.lower() != "readme.md", place, not is_readme, file.count(os.sep), file


def _text(file: str) -> str:
    try:
        return read_text(file, LARGEST_FILE) if os.path.isfile(file) else ""
    except UsageError:
        return ""


def _is_run(script: str) -> bool:
    is_in_a_package = os.path.exists(os.path.join(os.path.dirname(script), "__init__.py"))
    return not is_in_a_package or "__main__" in _text(script)


def _in_file(file: str) -> Iterator[EntryPoint]:
    if not (is_shell(file) or file.lower().endswith((".md", "makefile"))):
        return
    for each in launches_in(_text(file), file):
        command = f"bash {shlex.quote(os.path.relpath(file, each.folder))}"
        command = command if is_shell(file) else each.text
        inner = [each]
        if is_shell(each.script):
            inner = [
                e for e in launches_in(_text(each.script), each.script) if e.script[-3:] == ".py"
            ]
        if inner:
            moved = "" if each.folder == os.curdir else f"cd {shlex.quote(each.folder)} && "
            yield EntryPoint(moved + command, each.place, inner[0])


def _bare(script: str) -> EntryPoint:
    command = shlex.join([script] if script.endswith(".ipynb") else ["python", script])
    place = Place(script, 0, 1)
    return EntryPoint(command, place, Launch(script, place, (), os.curdir, command))


def _named(file: str, found: Sequence[EntryPoint]) -> EntryPoint:
    """A Python script is taken with the first line that launches it."""
    if file.endswith((".py", ".ipynb")):
        return next((each for each in found if each.launch.script == file), _bare(file))
    if each := next(_in_file(file), None):
        return each
    raise UsageError(f"--entry: {file} starts no Python script of the project.")
