"""A file as text and as syntax trees, or a message that says why not."""

import ast
import os
import re
import sys
import warnings

from hf_compat.errors import UsageError
from hf_compat.inputs.text import read_text
from hf_compat.scripts.reader import notebooks
from hf_compat.scripts.reader.uses import Cell, Source

LARGEST_FILE = 5 * 2**20
_MOST_MENDED = 50
_LARGE, _LONG_TABLE = 200_000, 20_000
_TOKEN = re.compile(
    r"""#.*|'''[\s\S]*?'''|\"\"\"[\s\S]*?\"\"\"|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|[][(){}]"""
    r"|\b(?:True|False|None)\b|(?P<name>\b[^\W\d]\w*)"
)
_UNREAD = re.compile(
    r"""^(\s*)[!%][a-z].*|\b[rR]?[fF][rR]?(["'])(?:(?!\2)[^{}]|\{[^{}]*\})*\{[^{}]*(?:\2|\\)[^{}]*\}(?:(?!\2)[^{}]|\{[^{}]*\})*\2"""
)
SHELL_SCRIPTS = (".sh", ".bash", ".slurm", ".sbatch")
_NOTEBOOK, _CONFIGS = ".ipynb", (".yaml", ".yml", ".json")


def is_config(name: str) -> bool:
    return name.lower().endswith(_CONFIGS)


def is_shell(name: str) -> bool:
    return name.lower().endswith(SHELL_SCRIPTS)


def is_python(name: str) -> bool:
    return not (is_config(name) or is_shell(name) or name.lower().endswith((".md", "makefile")))


def read_source(name: str) -> Source:
    if os.path.exists(name) and not os.path.isfile(name):
        raise UsageError(f"{name} is not a regular file.")
    if not name.lower().endswith(_NOTEBOOK):
        return as_source(read_text(name, LARGEST_FILE), name)
    source = as_source(read_text(name), name)
    if sum(len(each.text) for each in source.cells) > LARGEST_FILE:
        raise UsageError(f"{name} has more code than the limit of {LARGEST_FILE >> 20} MB.")
    return source


def as_source(text: str, name: str) -> Source:
    is_notebook = name.lower().endswith(_NOTEBOOK)
    return Source(name, notebooks.code_cells(text, name) if is_notebook else (Cell(0, text),))


def parse(source: Source) -> list[tuple[int, ast.Module]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as an invalid escape, which is not our business
        return [(cell.number, _tree(cell, source.name)) for cell in source.cells]


def _of_script(text: str) -> ast.Module:
    """It may be an exported notebook, or have f-strings that only a newer Python takes."""
    text = _without_tables(text) if len(text) > _LARGE else text
    lines = text.split("\n")
    for _ in range(_MOST_MENDED):
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if (mended := _UNREAD.sub(_as_filler, lines[at], 1)) == lines[at]:
                break
            lines[at] = mended
    return ast.parse(text)


def _without_tables(text: str) -> str:
    """A long run of literals takes 400 times its size as a tree, and uses no library.

    Each becomes an ellipsis, and what follows keeps its line and column.
    """
    kept, end, inner = list[str](), 0, list[int]()
    for token in _TOKEN.finditer(text):
        if token[0] in "[({":
            inner.append(token.start())
        elif token[0] in "])}" and inner:
            if token.start() - (start := inner.pop()) > _LONG_TABLE and start >= end:
                *above, last = text[start + 1 : token.start()].split("\n")
                filler = "\n" * len(above) + " " * len(last.encode(errors="replace"))
                kept += [text[end : start + 1], "..." + (filler if above else filler[3:])]
                end = token.start()
        elif token.lastgroup == "name":
            inner.clear()
    return "".join([*kept, text[end:]])


def _as_filler(found: re.Match[str]) -> str:
    """A string keeps its length, so that what follows keeps its column."""
    return f"{found[1]}pass" if found[2] is None else f"'{' ' * (len(found[0].encode()) - 2)}'"


def _tree(cell: Cell, name: str) -> ast.Module:
    try:
        return notebooks.parse_cell(cell.text) if cell.number else _of_script(cell.text)
    except SyntaxError as error:
        where = [f"cell {cell.number}"] if cell.number else []
        where += [f"line {error.lineno}"] if error.lineno else []
        reason = ", ".join([*where, error.msg])
    except ValueError as error:
        reason = str(error)
    except (RecursionError, MemoryError):
        reason = "it is nested too deeply"
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    raise UsageError(f"{name} does not parse as Python {python}: {reason}.")
