"""Tells apart what people paste into one box: versions, an error, code and a launch line."""

import re
import textwrap
from typing import NamedTuple

from hf_compat.inputs.text import with_plain_line_ends

SCRIPT, NOTEBOOK, LAUNCH_LINE = "script.py", "script.ipynb", "script.sh"
_ERROR = re.compile(
    r"(?m)Traceback \(most recent call last\)"
    r"|^(?!\s*(?:except|raise|class|#))[^\n(=]{0,80}?\w(?:Error|Exception)[*`]*: +\S"
)
_CODE = re.compile(
    r"(?m)^\s*(import [\w.]+|from [\w.]+ import |def \w+\(|class \w+[(:]"
    r"|\w[\w.]* = [\w.]+\(|print\()"
)
_LAUNCH = re.compile(
    r"(?m)^\s*(?:[$!] ?)?(?:\w+=\S* +)*(?:python[\d.]*|torchrun|deepspeed|accelerate launch|trl) "
    r"(?!-m pip)(?:.*\\\n)*.*--\w"
)
_OF_VERSIONS = re.compile(
    r"\s*[!%$]? ?(?:uv |python[\d.]* -m )?(?:pip3?|conda) install\b.*"
    r"|[\w.-]+(\[.*\])?[=<>~]=\d\S*\s*"
)


class Pasted(NamedTuple):
    """Each part keeps its line numbers."""

    versions: str = ""
    code: str = ""
    name: str = SCRIPT  # whose suffix says what kind of code it is
    log: str = ""


def split(text: str) -> Pasted:
    text = with_plain_line_ends(text.removeprefix("\ufeff"))
    if re.match(r'\s*\{[\s\S]*"cells"\s*:', text):
        return Pasted(text if re.search(r"(pip3?|conda) install", text) else "", text, NOTEBOOK)
    if _ERROR.search(text):
        return Pasted(log=text)
    parts = list(map(textwrap.dedent, re.split(r"(?m)^[ \t]*(?:```|~~~).*", text)))
    is_setup = re.search(
        r"(?m)^\s*(from|import) (setuptools|distutils)|^FROM \S|^\[[\w.-]+\]$", text
    )
    pattern, name = (_CODE, SCRIPT) if _CODE.search(text) else (_LAUNCH, LAUNCH_LINE)
    if is_setup or not pattern.search(text):
        return Pasted("".join(parts))
    versions, code, runs_on = [""], [""], False
    for at, part in enumerate(parts):
        is_code = pattern.search(part) and (at % 2 or not any(map(pattern.search, parts[1::2])))
        for number, line in enumerate(part.split("\n")):
            if number:
                versions.append("")
                code.append("")
            lists = bool(runs_on or _OF_VERSIONS.fullmatch(line) or (at % 2 and not is_code))
            runs_on = lists and line.endswith("\\")
            if lists:
                versions[-1] = line
                is_in_a_block = is_code and name == SCRIPT and re.match(" +[!%]", line)
                code[-1] = re.sub(r"\S.*", "pass", line) if is_in_a_block else ""
            elif is_code:
                code[-1] = re.sub(r"^(\s*)[$!]", r"\1 ", line) if name == LAUNCH_LINE else line
    return Pasted("\n".join(versions).rstrip(), textwrap.dedent("\n".join(code)), name)
