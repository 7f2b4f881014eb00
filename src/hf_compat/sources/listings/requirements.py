"""pip's requirements files, and the files that they include."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from hf_compat.environment import Entry, Listing, Place, Target
from hf_compat.errors import UsageError
from hf_compat.sources.listings.entries import reading, requirement_entries
from hf_compat.sources.text import LARGEST_FILE, label, read_text

Lines = Iterable[tuple[int, str]]

_STATED_PYTHON = re.compile(
    r"^#.{0,500}?(?:pip-compile with Python |--python(?:-version)?[ =]|compat: .* on Python )"
    r"(3\.\d+)",
    re.I | re.M,
)
_OPTION = re.compile(r"(-[a-zA-Z]|--[a-z0-9-]+)[\s=]*(.*)", re.S)
_INCLUDES = {"-r": False, "--requirement": False, "-c": True, "--constraint": True}
# They choose where and how pip downloads. None of them is ever passed on.
_IGNORED = re.compile(
    r"-[if]|--((extra-)?index-url|no-index|find-links|trusted-host|pre|prefer-binary"
    r"|(no|only)-binary|require-hashes|use-feature|no-deps|no-build-isolation|index-strategy)"
)
_LINE_OPTIONS = re.compile(
    r"\s--(hash|config-settings|global-option|install-option|no-build-isolation|no-deps"
    r"|(extra-)?index-url|find-links)\b|\s-[Cif]\s"
)
_DEEPEST = 20


def read(text: str, name: str, target: Target, may_include: bool) -> Listing:
    stated = _STATED_PYTHON.search(text[:2000])
    target = target.stating(stated[1] if stated else None)
    return from_lines(logical_lines(text), name, target, may_include)


def from_lines(lines: Lines, name: str, target: Target, may_include: bool) -> Listing:
    reader = _Reader(target, may_include)
    entries = tuple(reader.entries(lines, name, False, 0))
    return Listing(label(name), "requirements", target, entries, tuple(sorted(reader.notes)))


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    first, parts = 0, list[str]()
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if "#" in line:
            line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
        line = line.replace("\xa0", " ").strip(" \t\u200b\ufeff\u3000")
        first = first if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield first, whole
            parts = []


class _Reader:
    def __init__(self, target: Target, may_include: bool) -> None:
        self.target, self.may_include, self.notes = target, may_include, set[str]()
        self._opened: set[tuple[str, bool]] = set()
        self._room = LARGEST_FILE

    def entries(self, lines: Lines, name: str, constrains: bool, depth: int) -> Iterator[Entry]:
        for number, line in lines:
            place, option = Place(label(name), number), _OPTION.fullmatch(line)
            flag, value = option.groups() if option else ("", line)
            if flag in _INCLUDES:
                with reading(place, line):
                    path = os.path.normpath(
                        Path(name).parent / value.strip("\"'").replace("\\", "/")
                    )
                    included = self._lines_of(path, value, constrains or _INCLUDES[flag], depth)
                yield from self.entries(included, path, constrains or _INCLUDES[flag], depth + 1)
            elif _IGNORED.fullmatch(flag):
                self.notes.add("Index and download options in the file were not used.")
            else:
                with reading(place, line):
                    found = self._requirement(flag, value, place)
                yield from (replace(e, only_constrains=True) if constrains else e for e in found)

    def _requirement(self, flag: str, value: str, place: Place) -> list[Entry]:
        if flag not in ("", "-e", "--editable"):
            raise UsageError(f"{flag} is not an option of requirements files")
        text = _LINE_OPTIONS.split(value, maxsplit=1)[0].strip()
        if flag:
            text = text.strip("\"'")
            text = text if re.search(r"[/\\:]|^\.", text) else f"./{text}"
        return requirement_entries(text, place, self.target)

    def _lines_of(self, path: str, typed: str, constrains: bool, depth: int) -> Lines:
        if not self.may_include:
            raise UsageError("no other file is read here; put its lines in instead")
        if "://" in typed:
            raise UsageError("files at a URL are not fetched; download it first")
        if depth == _DEEPEST:
            raise UsageError(f"files include each other more than {_DEEPEST} deep")
        if (os.path.realpath(path), constrains) in self._opened:
            return ()
        self._opened.add((os.path.realpath(path), constrains))
        if not os.path.isfile(path):
            raise UsageError(f"there is no file {path}")
        text = read_text(path)
        self._room -= len(text)
        if self._room < 0:
            raise UsageError(f"the included files pass the limit of {LARGEST_FILE >> 20} MB")
        return logical_lines(text)
