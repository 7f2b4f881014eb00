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
from hf_compat.scripts.reader.entry_points import ASIDE
from hf_compat.scripts.reader.folders import SUFFIXES, code_files
from hf_compat.scripts.reader.launches import Launch, launches_in, text_of
from hf_compat.scripts.reader.parsing import is_config, is_shell
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.scripts.reader.uses import Place

MOST_ENTRY_POINTS = 40
_DEEPEST = 3  # shell scripts that start each other
_NAMED_FOR_TRAINING = re.compile(r"train|tun(e|ing)|sft|dpo|lora|grpo|ppo|run_|main", re.I)
_NAMED_OTHERWISE = re.compile(r"eval|infer|generat|demo|serve|merge|convert|chat|predict", re.I)
_NAMED_AS_A_SEQUEL = re.compile(
    r"continu|resum|(stage|step|phase|iter)[-_]?[2-9]|(^|[_/])(eval|test)"
)
# What a reader is to fill in, as in {num_gpus}, PATH_TO_CONFIG or <your model>.
_BRACES = re.compile(r"(?<!\$)\{\w+\}")
_BLANK = re.compile(r"""(?<=[ ="'])([A-Z]+(?:_[A-Z]+)+|_\w+_)(?=[\s"']|$)""")
_NUMBERS = {
    r"batch[_-]size|steps|epochs|seed|gpus|per[_-]node|nnodes|processes|machines": "1",
    r"learning[_-]rate|lr": "1e-5",
}


class EntryPoint(NamedTuple):
    command: str  # as a user would type it at the project's top
    place: Place  # where it was found
    launch: Launch  # of the Python script that it comes down to
    through: tuple[str, ...] = ()  # the shell scripts on the way

    @property
    def blanks(self) -> list[str]:
        """The words in it that were left for the reader to fill in."""
        unset = (
            each for each in self.launch.unset if each in self.command and not each[0].isdigit()
        )
        marked = (*_BRACES.findall(self.command), *_BLANK.findall(self.command))
        settings = {"CAUSAL_LM", "SEQ_CLS", "FULL_SHARD", "TRANSFORMER_BASED_WRAP"}
        return [each for each in dict.fromkeys((*unset, *marked)) if each not in settings]


def find(named: Sequence[str], excluded: Sequence[str], reaches: Reaches) -> list[EntryPoint]:
    """In the current folder. Those that the user `named` are all that count."""
    for each in named:
        if not os.path.isfile(each):
            raise UsageError(f"--entry: the project has no file {each}.")

    def is_kept(path: str) -> bool:
        patterns = (os.path.normpath(each) for each in excluded)
        return not any(fnmatch(path, e) or fnmatch(path, f"{e}/*") for e in patterns)

    listed = map(str, code_files(Path(), [], (*SUFFIXES, ".md", "makefile")))
    readme = text_of(readme_in(os.curdir))
    kept = (each for each in listed if is_kept(each) and not ASIDE.search(each))
    files = sorted(kept, key=lambda each: _rank(each, readme))
    found = [e for file in files for e in _in_file(file, reaches) if is_kept(e.launch.script)]
    if named:
        return [_named(os.path.normpath(each), found, reaches) for each in named]
    scripts = [each for each in files if each.endswith((".py", ".ipynb"))]
    launched = {each.launch.script for each in found}
    alone = [_bare(each) for each in scripts if each not in launched and _is_run(each)]
    training = [each for each in (*found, *alone) if _trains(each.launch, reaches)]
    filled_in = {
        (e.place.file, e.launch.script) for e in training if not (e.through or _is_a_template(e))
    }

    def doubts(entry: EntryPoint) -> tuple[bool, ...]:
        names = " ".join(map(os.path.basename, (*entry.through, entry.launch.script))).lower()
        return (
            bool(_BRACES.search(entry.command)),
            any(each.isdigit() for each in entry.launch.unset),  # it needs arguments
            # A script that only imports the project's trainer is seldom the one that trains.
            not _NAMED_FOR_TRAINING.search(" ".join((*entry.through, entry.launch.script)))
            and not re.search(
                r"torchrun|accelerate launch|deepspeed | train |lora|sft", entry.command
            ),
            any(map(_NAMED_AS_A_SEQUEL.search, names.split())) or "resume" in entry.command,
            _is_a_template(entry) and (entry.place.file, entry.launch.script) in filled_in,
        )

    by_command: dict[str, EntryPoint] = {}
    for entry in sorted(training, key=doubts) or [*found, *alone] or map(_bare, scripts):
        by_command.setdefault(entry.command.replace("bash ./", "bash "), entry)
    return list(by_command.values())[:MOST_ENTRY_POINTS]


def _is_a_template(entry: EntryPoint) -> bool:
    """A launcher's own options do not count, since a rehearsal replaces them."""
    arguments = entry.command.rpartition(os.path.basename(entry.launch.script))[2]
    return any(each in arguments for each in entry.blanks)


def readme_in(folder: str) -> str:
    """Its path, however it is spelt."""
    names = (each for each in os.listdir(folder) if each.lower() == "readme.md")
    return os.path.normpath(os.path.join(folder, next(names, "README.md")))


def _trains(launch: Launch, reaches: Reaches) -> bool:
    name = os.path.basename(launch.script)
    is_other = _NAMED_OTHERWISE.search(name) and not _NAMED_FOR_TRAINING.search(name)
    return is_config(name) or (
        not is_other and reaches.of(launch.script).has_any(load_reviving().trains)
    )


def _rank(file: str, readme: str) -> tuple[bool, int, bool, int, str]:
    """The README, then what it points to, in its order, and then other READMEs."""
    is_readme = os.path.basename(file).lower().startswith("readme")
    mention = readme.find(file) if os.sep in file or is_shell(file) else -1
    place = mention if mention >= 0 else len(readme)
    return file.lower() != "readme.md", place, not is_readme, file.count(os.sep), file


def _is_run(script: str) -> bool:
    """Not a module that only defines things."""
    if not script.endswith(".py"):
        return True
    text = text_of(script)
    return bool(
        "__main__" in text or re.search(r"(?m)^(\w[\w.]*\(|for |with |\w.*\.(train|fit)\()", text)
    )


def _in_file(file: str, reaches: Reaches) -> Iterator[EntryPoint]:
    if not (is_shell(file) or file.lower().endswith((".md", "makefile"))):
        return
    launches = list(launches_in(text_of(file), file))
    first = next((each for each in launches if _trains(each, reaches)), None)
    for each in launches:
        inner = sorted(_started(each, ()), key=lambda e: not _trains(e[0], reaches))
        if not inner:
            continue
        launch, through = inner[0]
        if is_shell(file):
            command = f"bash {shlex.quote(os.path.relpath(file, each.start))}"
            yield EntryPoint(_run_in(each.start, command), each.place, launch, (file, *through))
        else:  # a README may take a script for executable, or bash's syntax for sh's
            command = re.sub(r"^(sh +)?(?=\S+\.sh\b)", "bash ", each.text)
            start = launch.start if len(through) == 1 else each.folder
            if start != each.folder:  # the shell script finds its own files only from there
                written = os.path.relpath(each.script, each.folder)
                command = command.replace(written, os.path.relpath(each.script, start), 1)
            yield _with_numbers(EntryPoint(_run_in(start, command), each.place, launch, through))
        # The script's other steps may need what this one does not.
        if is_shell(file) and len(launches) > 1 and each is first and not each.unset:
            yield EntryPoint(_run_in(each.folder, each.text), each.place, launch, (file,))


def _run_in(folder: str, command: str) -> str:
    return command if folder == os.curdir else f"cd {shlex.quote(folder)} && {command}"


def _with_numbers(entry: EntryPoint) -> EntryPoint:
    """Any count or rate will do where the authors left it open."""
    command = entry.command
    for blank in entry.blanks:
        for flag, value in _NUMBERS.items():
            given = rf"""(--[\w-]*({flag})[ =]+)["']?{re.escape(blank)}["']?(?!\S)"""
            command = re.sub(given, rf"\g<1>{value}", command)
    return entry._replace(command=command)


def _started(launch: Launch, through: tuple[str, ...]) -> Iterator[tuple[Launch, tuple[str, ...]]]:
    """What it comes down to, each with the shell scripts on the way."""
    if not is_shell(launch.script):
        yield launch, through
    elif len(through) < _DEEPEST and launch.script not in through:
        for each in launches_in(text_of(launch.script), launch.script, launch):
            yield from _started(each, (*through, launch.script))


def _bare(script: str) -> EntryPoint:
    command = shlex.join([script] if script.endswith(".ipynb") else ["python", script])
    place = Place(script, 0, 1)
    return EntryPoint(command, place, Launch(script, place, (), os.curdir, command))


def _named(file: str, found: Sequence[EntryPoint], reaches: Reaches) -> EntryPoint:
    """A script is taken with the first line that launches it."""
    if each := next((e for e in found if file in (e.launch.script, *e.through[:1])), None):
        return each
    if file.endswith((".py", ".ipynb")):
        return _bare(file)
    own = sorted(_in_file(file, reaches), key=lambda each: not _trains(each.launch, reaches))
    if own:
        return own[0]
    raise UsageError(f"--entry: {file} starts no Python script of the project.")
