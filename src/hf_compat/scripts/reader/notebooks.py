"""A notebook's code cells as Python, with every line where it was."""

import ast
import json
import re
from collections.abc import Iterator

import msgspec

from hf_compat.errors import UsageError
from hf_compat.inputs.text import with_plain_line_ends
from hf_compat.scripts.reader.uses import Cell

# The body of any other cell magic, such as %%bash, is not read as Python.
_RUNS_PYTHON = re.compile(r"%%(time|timeit|capture|prun|memit|wandb)\b|%%writefile .*\.py\s")
_MAGIC = re.compile(
    r"""(?P<indent>[ \t]*)
    (?: (?P<target>[\w.,() ]+=) \s* [!%].*  |  [!%?].*  |  [\w.*]+\?\??\s*
      | (?:pip3?|conda|mamba|uv|cd|ls|cat|mkdir|rm|cp|mv|env|load_ext|matplotlib) \s+ [^\s=(].*
    )""",
    re.VERBOSE,
)
_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*')
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


class _Cell(msgspec.Struct):
    cell_type: str
    source: list[str] | str = ""


class _Metadata(msgspec.Struct):
    language_info: dict[str, object] = {}


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def code_cells(text: str, name: str) -> tuple[Cell, ...]:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{name} is not a Jupyter notebook of format 4: {error}") from error
    language = str(notebook.metadata.language_info.get("name") or "python")
    if "python" not in language.lower():
        raise UsageError(f"{name} is a notebook in {language[:40]}, not in Python.")
    return tuple(
        Cell(number, with_plain_line_ends("".join(cell.source)))
        for number, cell in enumerate(notebook.cells, 1)
        if cell.cell_type == "code"
    )


def strings_in_json(text: str) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Each string of a cell's source as the file spells it, with the cell and its first line."""
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        return
    decode, number = json.JSONDecoder().raw_decode, 0
    for key in _SOURCE_KEY.finditer(text):
        source, end = decode(text, key.end())
        while number < len(cells) and source and not cells[number].source:
            number += 1  # it may have no such key
        if number == len(cells) or source != cells[number].source:
            continue  # a key of that name in an output or in metadata
        number, within = number + 1, 1
        for piece in _STRING.finditer(text, key.end(), end):
            yield number, within, piece
            within += json.loads(piece[0]).count("\n")


def lines_in_json(text: str) -> dict[tuple[int, int], int]:
    """For each cell and line in it, the line of the file on which that starts."""
    found, line, counted = {}, 1, 0
    for number, within, piece in strings_in_json(text):
        line, counted = line + text.count("\n", counted, piece.start()), piece.start()
        last = within + json.loads(piece[0]).count("\n")
        found.update({(number, each): line for each in range(within, last + 1)})
    return found


def parse_cell(text: str) -> ast.Module:
    return ast.parse(as_python(text))


def as_python(text: str) -> str:
    """With each magic as `pass`, on its own line."""
    start = text.lstrip()
    if start.startswith("%%") and not _RUNS_PYTHON.match(start):
        return ""
    if text.lstrip("\n")[:1] in (" ", "\t"):  # IPython allows a cell to be indented as a whole
        margin = text.lstrip("\n")[: -len(start) or None].rpartition("\n")[2]
        text = "\n".join(line.removeprefix(margin) for line in text.split("\n"))
    lines = text.split("\n")
    # Only a line that Python refuses is a magic: `%` and `!=` also begin continued expressions.
    while True:
        try:
            ast.parse("\n".join(lines))
            return "\n".join(lines)
        except SyntaxError as error:
            if not _skip_magic(lines, min(error.lineno or 1, len(lines))):
                raise


def _skip_magic(lines: list[str], refused: int) -> bool:
    """An open quote further down is reported first, so the magic may be on or before that line."""
    for index in range(refused - 1, -1, -1):
        continues = index > 0 and lines[index - 1].endswith("\\")
        if not continues and (magic := _MAGIC.fullmatch(lines[index])):
            last = index
            while lines[last].endswith("\\") and last + 1 < len(lines):
                last += 1
            stand_in = f"{magic['target']} _" if magic["target"] else "pass"
            lines[index : last + 1] = [magic["indent"] + stand_in, *[""] * (last - index)]
            return True
    return False
