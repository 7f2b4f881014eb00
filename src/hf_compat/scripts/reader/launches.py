"""The lines that start a project's Python scripts: in shell scripts, Makefiles and READMEs."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.errors import UsageError
from hf_compat.inputs.text import read_text
from hf_compat.scripts.reader import shell
from hf_compat.scripts.reader.parsing import LARGEST_FILE, is_config, is_shell
from hf_compat.scripts.reader.shell import UNKNOWN, Word
from hf_compat.scripts.reader.uses import Place, Section

_LAUNCHERS = re.compile(r"python[\d.]*|torchrun|deepspeed|accelerate|srun|sbatch|bash|sh|uv|\0")
# Programs that train from a config, with no script of the project's.
_TRAINS_FROM_A_CONFIG = re.compile(
    r"(llamafactory-cli|lmf|axolotl) train\b|trl (sft|dpo|grpo|kto|reward|rloo)\b"
    r"|axolotl\.cli\.train"
)


class Launch(NamedTuple):
    script: str  # a Python file, a shell script, or the config of a program that trains
    place: Place
    arguments: Sequence[Word]
    folder: str  # in which it is run
    text: str  # the command, as written
    unset: tuple[str, ...] = ()  # variables in it that have no value
    start: str = os.curdir  # the folder before its shell script changed to another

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


def launches_in(text: str, file: str, by: Launch | None = None) -> Iterator[Launch]:
    """Only those whose script is there. A shell script gets the arguments it was started `by`."""
    arguments, folder = (by.arguments, by.folder) if by else ((), os.curdir)

    def read(path: str) -> str:
        paths = (os.path.join(each, path) for each in (folder, os.path.dirname(file)))
        return text_of(next(filter(os.path.isfile, paths), "")) if is_shell(path) else ""

    for first_line, part in shell_parts(text, file):
        for command in shell.commands(part, file, first_line, arguments, read):
            yield from _launch(command, file, folder)


def text_of(file: str) -> str:
    """Empty if it cannot be read."""
    try:
        return read_text(file, LARGEST_FILE) if os.path.isfile(file) else ""
    except UsageError:
        return ""


def flags_in(text: str, file: str) -> Iterator[Section]:
    """Where the scripts are not at hand. Their names may still say which trainer they use."""
    for each in shell.commands(text, file):
        name = " ".join(word.text for word in each.words[:2] if word.text[0] != "-")
        script = next((word.text for word in each.words if word.text.endswith(".py")), name)
        yield Launch(script, each.words[0].place, each.words, "", each.text).flags()


def shell_parts(text: str, file: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line."""
    if _is_markdown(file):
        yield from _code_in(text)
    elif os.path.basename(file).lower() == "makefile":
        recipes = (e if e.startswith(("\t", " ")) else "" for e in text.split("\n"))
        yield 1, re.sub(r"\$\((\w+)\)", r"${\1}", "\n".join(recipes).replace("\t@", "\t "))
    else:
        yield 1, text


def _is_markdown(file: str) -> bool:
    return file.lower().endswith(".md")


def _code_in(markdown: str) -> Iterator[tuple[int, str]]:
    """Whatever language a block claims, since commands are often marked as Python."""
    from markdown_it import MarkdownIt

    for token in MarkdownIt("commonmark", {"html": False}).parse(markdown):
        line = token.map[0] + 1 if token.map else 0
        if token.type in ("fence", "code_block"):
            yield line + (token.type == "fence"), _as_meant(token.content)
        for each in token.children or ():
            line += each.type in ("softbreak", "hardbreak")
            if each.type == "code_inline" and " " in each.content:
                yield line, each.content


def _as_meant(block: str) -> str:
    """Without prompts, and with the lines joined that a reader would join."""
    block = re.sub(r"(?m)^( *)[$!>] ", r"\1  ", block)
    block = re.sub(r"(?m)\\[ \t]+(#.*)?$", r"\\", block)
    # No command starts with a flag, so the line above it has lost its backslash.
    return re.sub(r"(?m)^([^#\n]*[^\s\\#])(?:[ \t]+#.*|[ \t]*)\n(?=[ \t]*--\w)", r"\1 \\\n", block)


def _launch(command: shell.Command, file: str, started_in: str) -> Iterator[Launch]:
    words = [each.text for each in command.words]
    is_launched = any(_LAUNCHERS.fullmatch(os.path.basename(each)) for each in words[:3])
    program = _TRAINS_FROM_A_CONFIG.search(" ".join(words))
    after_program = program.string.count(" ", 0, program.end()) if program else len(words)
    for at, word in enumerate(words if is_launched or program else words[:1]):
        if at > after_program and is_config(word):
            names, at = [word], after_program
        elif at and words[at - 1] in ("-m", "--module"):
            stem = word.replace(".", "/")
            names = [f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py"]
        elif word.endswith(".py") or is_shell(word):
            names = [word.rpartition(UNKNOWN)[2].lstrip("/") if UNKNOWN in word else word]
        else:
            continue
        for start, folder in _folders(file, started_in, command.folder, names[0]):
            paths = (os.path.normpath(os.path.join(folder, each)) for each in names)
            if script := next(filter(os.path.isfile, paths), None):
                place, arguments = command.words[0].place, command.words[at + 1 :]
                folder, start = os.path.normpath(folder), os.path.normpath(start)
                yield Launch(script, place, arguments, folder, command.text, command.unset, start)
                return
        if is_shell(word) and _is_markdown(file) and (near := _named_like(word, file)):
            own = command.words[at]._replace(text=near)
            words_now = [*command.words[:at], own, *command.words[at + 1 :]]
            text = command.text.replace(word, near)
            yield from _launch(command._replace(words=words_now, text=text), file, started_in)
            return


def _named_like(script: str, readme: str) -> str:
    """A README writes train_xb.sh for train_7b.sh and train_13b.sh."""
    pattern = re.sub(r"(?i)(?<=[_-])x+(?=b?[._-])|\{\w+\}", "*", script)
    folder = Path(readme).parent
    found = glob.glob(pattern, root_dir=folder) if pattern != script else []
    return min(found, key=lambda each: (len(each), each), default="")


def _folders(file: str, started_in: str, changed_to: str, name: str) -> Iterator[tuple[str, str]]:
    """Where the file may be meant to start, and the command then to run, the likeliest first."""
    beside = Path(file).parent
    above = [str(each) for each in (beside, *beside.parents)]
    # A README speaks of its own folder, and a script is mostly run from the project's top.
    for start in above if _is_markdown(file) else (started_in, os.curdir, *above):
        yield from ((start, os.path.join(start, changed_to)), (start, start))
    if _is_markdown(file) and not os.path.isabs(name):  # an earlier block changed the folder
        for depth in ("*", "*/*"):
            inner = [each for each in beside.glob(depth) if os.path.isfile(each / name)]
            yield from [(str(inner[0]), str(inner[0]))] if len(inner) == 1 else ()
