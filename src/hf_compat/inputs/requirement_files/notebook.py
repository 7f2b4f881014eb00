"""What a notebook's `!pip install` and `%pip install` lines install."""

import json
import re
from typing import Any

import msgspec

from hf_compat.environment import ParsedRequirements, Place
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.commands import Shell
from hf_compat.inputs.requirement_files.entries import minor
from hf_compat.inputs.requirement_files.requirements import logical_lines
from hf_compat.inputs.text import label


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Language(msgspec.Struct):
    version: str = ""


class _Metadata(msgspec.Struct):
    language_info: _Language = msgspec.field(default_factory=_Language)


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def read(into: Collector, document: dict[str, Any], text: str, name: str) -> ParsedRequirements:
    notebook = msgspec.convert(document, _Notebook)
    into.target = into.target.stating(minor(notebook.metadata.language_info.version))
    shell, at, number = Shell(into, name), 0, 1
    for cell in notebook.cells:
        source = "".join(cell.source) if cell.cell_type == "code" else ""
        in_shell = re.match(r"\s*%%(bash|sh|shell|script)\b", source)
        for _, line in logical_lines(source):
            if (in_shell or re.match(r"[!%]|pip ", line)) and re.search(
                r"install|\b(add|cd|clone) ", line
            ):
                # The place is a line of the file itself, which is what an annotation needs.
                start = json.dumps(line.partition("  ")[0], ensure_ascii=False)[1:-1]
                found = max(text.find(start, at), at)
                at, number = found, number + text.count("\n", at, found)
                if not shell.read(line.lstrip("!% "), Place(label(name), number)):
                    into.pass_over(Place(label(name), number), line)
    return shell.listing()
