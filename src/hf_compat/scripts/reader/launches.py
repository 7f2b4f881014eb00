"""The lines that start a project's Python scripts: in shell scripts, Makefiles and READMEs."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.scripts.reader import shell
from hf_compat.scripts.reader.parsing import is_config, is_shell
from hf_compat.scripts.reader.shell import UNKNOWN, Word
from hf_compat.scripts.reader.uses import Place, Section

_LAUNCHERS = re.compile(r"python[\d.]*|torchrun|deepspeed|accelerate|srun|sbatch|bash|sh|uv|\0")
# Whatever language it claims, since commands are often marked as Python.
_FENCED = re.compile(r"(?ms)^[ \t]*```[ \t]*[\w -]*\n(.*?)^[ \t]*```")
_INDENTED = re.compile(r"(?m)(?<=\n\n)(^(    |\t).*\n?)+")
_ANY_FENCE = re.compile(r"(?ms)^[ \t]*```.*?^[ \t]*```")


class Launch(NamedTuple):
    script: str  # a Python file, or a shell script
    place: Place
    arguments: Sequence[Word]
    folder: str  # in which it is run
    text: str  # the command, as written

    @property
    def configs(self) -> list[str]:
        """Those that the script is given."""
        words = (each.text.rpartition("=")[2] for each in self.arguments)
        paths = (os.path.normpath(os.path.join(self.folder, e)) for e in words if is_config(e))
        return [each for each in paths if UNKNOWN not in each and os.path.isfile(each)]

    def flags(self) -> Section:
        section = Section((os.path.splitext(os.path.basename(self.script))[0],), {}, {})
        for (text, place), after in zip(self.arguments, [*self.arguments[1:], None], strict=False):
            if found := re.fullmatch(r"(?s)--([\w-]+)(?:=(.*))?", text):
                key, value = found[1].replace("-", "_"), found[2]
                if value is None:
                    value = after.text if after and not after.text.startswith("--") else "true"
                section.keys[key] = replace(place, column=place.column + 2)
                if UNKNOWN not in value:
                    section.texts[key] = value
        return section


def launches_in(text: str, file: str) -> Iterator[Launch]:
    """Only those whose script is there: beside the file, or in a folder above it."""
    for first_line, part in _shell_parts(text, file):
        for command in shell.commands(part, file, first_line):
            yield from _launch(command, os.path.dirname(file))


def flags_in(text: str, file: str) -> Iterator[Section]:
    """Where the scripts are not at hand. Their names may still say which trainer they use."""
    for each in shell.commands(text, file):
        name = " ".join(word.text for word in each.words[:2] if word.text[0] != "-")
        script = next((word.text for word in each.words if word.text.endswith(".py")), name)
        yield Launch(script, each.words[0].place, each.words, "", each.text).flags()


def _shell_parts(text: str, file: str) -> Iterator[tuple[int, str]]:
    if file.lower().endswith(".md"):
        # No command starts with a flag, so the line above it has lost its backslash.
        text = re.sub(r"(?m)^([^#\n]*[^\s\\`#])(\\?[ \t]*)\n(?=[ \t]+--\w)", r"\1 \\\n", text)
        for fence in _ANY_FENCE.finditer(text):
            if block := _FENCED.fullmatch(fence[0]):
                without_prompts = re.sub(r"(?m)^( *)[$!] ", r"\1  ", block[1])
                yield text.count("\n", 0, fence.start()) + 2, without_prompts
        prose = _ANY_FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text)
        for block in _INDENTED.finditer(prose):
            yield prose.count("\n", 0, block.start()) + 1, block[0]
    elif os.path.basename(file).lower() == "makefile":
        recipes = (e if e.startswith(("\t", " ")) else "" for e in text.split("\n"))
        yield 1, re.sub(r"\$\((\w+)\)", r"${\1}", "\n".join(recipes).replace("\t@", "\t "))
    else:
        yield 1, text


def _launch(command: shell.Command, beside: str) -> Iterator[Launch]:
    words = [each.text for each in command.words]
    is_launched = any(_LAUNCHERS.fullmatch(os.path.basename(each)) for each in words[:3])
    for at, word in enumerate(words if is_launched else words[:1]):
        if at and words[at - 1] in ("-m", "--module"):
            stem = word.replace(".", "/")
            names = [f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py"]
        elif word.endswith(".py") or is_shell(word):
            names = [word.rpartition(UNKNOWN)[2].lstrip("/") if UNKNOWN in word else word]
        else:
            continue
        for start in _starts(beside):
            for folder in dict.fromkeys((os.path.join(start, command.folder), start)):
                paths = (os.path.normpath(os.path.join(folder, each)) for each in names)
                if script := next(filter(os.path.isfile, paths), None):
                    place, arguments = command.words[0].place, command.words[at + 1 :]
                    yield Launch(script, place, arguments, os.path.normpath(folder), command.text)
                    return


def _starts(folder: str) -> Iterator[str]:
    """A script in a subfolder is mostly run from the project's top."""
    yield os.curdir
    for _ in range(folder.count(os.sep) + 1 if folder else 0):
        yield folder
        folder = os.path.dirname(folder) or os.curdir
