"""Moves the pins and bounds in a project's own requirement files."""

import re
from collections.abc import Iterator, Mapping

from hf_compat.answers import Edit
from hf_compat.inputs.requirement_files.entries import NAME, canonical
from hf_compat.inputs.text import read_text

OWN_FILES = re.compile(
    r"(requirements|constraints)[\w.-]*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|environment\.ya?ml"
)
_CLAUSE = r"(?:===?|[<>!~]=|[<>]) *\d[\w.*+!]*"
_REQUIREMENT = re.compile(
    rf"""(?:^\s*(?:- )?|["'])({NAME})(?:\[[\w,. -]*\])? *({_CLAUSE}(?: *, *{_CLAUSE})*)"""
    r"""(?= *(?:$|[#;"']))"""
)


def edits_in(file: str, versions: Mapping[str, str]) -> Iterator[Edit]:
    """A pin stays a pin. A range gets the new release as its floor, since the code now needs it."""

    def moved(found: re.Match[str]) -> str:
        if not (version := versions.get(canonical(found[1]))):
            return found[0]
        operator = "==" if found[2].startswith("==") else ">="
        return f"{found[0].removesuffix(found[2])}{operator}{version}"

    text = read_text(file)
    for number, line in enumerate([] if "--hash=" in text else text.split("\n"), 1):
        if not line.lstrip().startswith("#") and (new := _REQUIREMENT.sub(moved, line)) != line:
            yield Edit(file, number, line, new)
