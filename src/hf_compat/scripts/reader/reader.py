"""The ways in: named paths, a project, a checkpoint's own code, and pasted text."""

import gc
import os
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from hf_compat.catalog.conventions import load_conventions
from hf_compat.errors import UsageError
from hf_compat.inputs.checkpoints import Checkpoint, table
from hf_compat.inputs.text import with_plain_line_ends
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.program import Program
from hf_compat.scripts.reader.terms import named
from hf_compat.scripts.reader.uses import Reading, Source

if TYPE_CHECKING:
    from hf_compat.scripts.reader.launches import Launch

_LARGEST_CONFIG = 100_000
MOST_FILES = 20_000
MOST_UNASKED = 5_000  # in a project that nobody named
_MODEL_CODE = ("modeling_*.py", "tokenization_*.py", "configuration_*.py", "*processing_*.py")


def read_paths(
    paths: Sequence[str],
    libraries: Container[str],
    *,
    named: bool,
    docs: bool = False,
    commands: Mapping[str, str] | None = None,
) -> Reading:
    """A path that the user `named` must hold code, and a named file must parse."""
    paths = [os.path.normpath(os.path.expanduser(each)) if each else each for each in paths]
    roots = [os.path.abspath(each) for each in (*filter(os.path.isdir, paths), ".")]
    program = Program(load_conventions(), libraries, roots, is_project=not named)
    launches: list[Launch] = []
    with _without_collecting():
        for path in dict.fromkeys(paths):
            if os.path.isdir(path):
                _add_folder(program, path, named, docs, launches)
            elif not os.path.exists(path):
                raise UsageError(f"there is no file or folder {path!r}.")
            else:
                _add(program, parsing.read_source(path), launches)
                program.reading.named.add(path)
        for name, text in (commands or {}).items():
            _add(program, parsing.as_source(text, name), launches)
        return _finished(program, launches, libraries)


def read_launches(launches: "Sequence[Launch]", libraries: Container[str]) -> Reading:
    """The scripts that they start, each with its flags and configs."""
    program = Program(load_conventions(), libraries, [os.path.abspath(".")])
    with _without_collecting():
        for each in launches:
            _follow(program, each)
        return _finished(program, launches, libraries)


def _follow(program: Program, launch: "Launch") -> None:
    if parsing.is_python(launch.script):
        program.add(launch.script, must_parse=False)
    for each in (each for each in launch.configs if each not in program.reading.sources):
        with suppress(UsageError):  # it may be data
            if os.path.getsize(each) < _LARGEST_CONFIG:
                _add(program, parsing.read_source(each), [])


def _finished(program: Program, launches: "Sequence[Launch]", libraries: Container[str]) -> Reading:
    """A script's flags are a config, if it hands them to one of the libraries' parsers."""
    reading = program.finish()
    if launches:
        from hf_compat.scripts.reader.reach import Reaches

        reaches, parsers = Reaches(os.curdir, libraries), load_conventions().classes.parsers
        for each in launches:
            reach, flags = reaches.of(each.script), each.flags()
            texts = "\n".join(reach.texts.values())
            own = {e.replace("-", "_") for e in re.findall(r"""["']--([\w-]+)\W""", texts)}
            is_parsed = reach.has_any(parsers)
            keys = {key: e for key, e in flags.keys.items() if is_parsed and key not in own}
            reading.sections.append(flags._replace(keys=keys, is_launch=True))
    return reading


def read_pasted(text: str, name: str, libraries: Container[str]) -> Reading:
    if len(text.encode(errors="replace")) > parsing.LARGEST_FILE:
        raise UsageError(f"{name} is larger than the limit of {parsing.LARGEST_FILE >> 20} MB.")
    program = Program(load_conventions(), libraries, only=())
    program.reading.named.add(name)
    _add(program, parsing.as_source(with_plain_line_ends(text.removeprefix("\ufeff")), name), None)
    return program.finish()


def read_checkpoint(checkpoint: Checkpoint, libraries: Container[str]) -> Reading:
    """From the classes that its configs name. Its other files are never loaded."""
    conventions = load_conventions()
    held = [parsing.as_source(text, checkpoint.place(e)) for e, text in checkpoint.code.items()]
    program = Program(conventions, libraries, only=held)
    classes = list(_mapped_classes(checkpoint))
    files = [f"{each.rpartition('.')[0]}.py" for _, each in classes]
    unmapped = (e for e in checkpoint.code if any(fnmatch(e, pattern) for pattern in _MODEL_CODE))
    modules = {}
    for file in dict.fromkeys(files or unmapped):
        if file in checkpoint.code:
            modules[file] = program.add(checkpoint.place(file), must_parse=False)
        else:
            note = f"Skipped: {checkpoint.source} names {file[:100]}, which it does not hold."
            program.reading.notes.append(note)
    for (auto_class, dotted), file in zip(classes, files, strict=True):
        base = named(conventions.generation.base) if auto_class.startswith("AutoModel") else None
        if file in modules:
            program.load_class(modules[file], dotted.rpartition(".")[2], base)
    return program.finish()


def _mapped_classes(checkpoint: Checkpoint) -> Iterator[tuple[str, str]]:
    for document in checkpoint.documents.values():
        listed = document.get("auto_map")  # old tokenizers have a bare pair here
        mapped = {"": listed} if isinstance(listed, list) else table(document, "auto_map")
        for auto_class, value in mapped.items():
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, str):
                    yield auto_class, each.rpartition("--")[2]


def _add(program: Program, source: Source, launches: "list[Launch] | None") -> None:
    """With no list for its launches, a shell script leads nowhere, and its flags are a config."""
    if parsing.is_shell(source.name) or source.name.lower().endswith(".md"):
        from hf_compat.scripts.reader.launches import flags_in, launches_in

        program.reading.sources[source.name] = source
        if launches is None:
            program.reading.sections += flags_in(source.cells[0].text, source.name)
        else:
            found = launches_in(source.cells[0].text, source.name)
            for each in (each for each in found if parsing.is_python(each.script)):
                launches.append(each)
                _follow(program, each)
    elif parsing.is_config(source.name):
        from hf_compat.scripts.reader.configs import sections  # yaml is slow to import

        program.reading.sections += sections(source.cells[0].text, source.name)
        program.reading.sources[source.name] = source
    else:
        program.add(source.name, source, must_parse=True)


def _add_folder(
    program: Program, folder: str, named: bool, docs: bool, launches: "list[Launch]"
) -> None:
    from hf_compat.scripts.reader.folders import SUFFIXES, code_files  # and so is pathspec

    notes = program.reading.notes
    most = MOST_FILES if named else MOST_UNASKED
    listed = code_files(Path(folder), notes, (*SUFFIXES, ".md") if docs else SUFFIXES)
    files = [str(each) for each in islice(listed, most + 1)]
    if len(files) > most:
        problem = f"{folder} holds more than {most:,} files of code. Give --script a smaller one."
        if named:
            raise UsageError(problem)
        notes.append(f"Skipped: {problem}")
        return
    if named and not files:
        raise UsageError(f"{folder} holds no Python file, notebook or config that git would keep.")
    for file in files:
        if parsing.is_python(file):
            program.add(file, must_parse=False)
            continue
        if file in program.reading.sources:
            continue
        try:
            _add(program, parsing.read_source(file), launches)
        except UsageError as error:
            notes += [f"Skipped: {error}"] if named else []  # many a YAML file is a template


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Syntax trees are many small objects that stay alive, so each collection is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
