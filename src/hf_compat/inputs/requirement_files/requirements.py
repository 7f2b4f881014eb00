"""pip's requirements files, and the files that they include."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from hf_compat.environment import Entry, Place
from hf_compat.errors import UsageError
from hf_compat.inputs.host import folders_upward
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import reading, requirement_entries
from hf_compat.inputs.text import LARGEST_FILE, STDIN, label, read_text

Lines = Iterable[tuple[int, str]]

OPTION = re.compile(r"(-[a-zA-Z]|--[a-z][a-z0-9-]*)[\s=]*(.*)", re.S)
INCLUDES = {
    **dict.fromkeys(("-r", "--requirement", "--requirements"), False),
    **dict.fromkeys(("-c", "--constraint", "--constraints"), True),
}
INDEX_NOTE = "Index and download options in the file were not used."
# They choose where and how pip downloads. None of them is ever passed on.
_IGNORED = (
    r"-[if]|--((extra-)?index-url|pypi-url|no-index|find-links|trusted-host|pre|all-releases"
    r"|only-final|prefer-binary|(no|only)-binary|(no-)?require-hashes|use-feature|no-deps"
    r"|no-build-isolation|index-strategy)"
)
_DEEPEST = 20


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    first, parts = 0, list[str]()
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if parts and line.startswith("    --hash=") and line[-1] == "\\":
            continue  # most of a file with hashes
        if "#" in line:
            line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0]
        line = line.replace("\xa0", " ").strip(" \t\u200b\ufeff\u3000")
        first = first if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield first, whole
            parts = []


def read_lines(
    into: Collector, lines: Lines, name: str, constrains: bool = False, depth: int = 0
) -> None:
    for number, line in lines:
        place = Place(label(name), number)
        if OPTION.fullmatch(line):
            read_option(into, line, place, name, constrains, depth)
            continue
        try:
            add(into, parse(into, line, place), name, constrains)
        except ValueError as error:
            into.pass_over(place, line, error)


def parse(into: Collector, line: str, place: Place) -> list[Entry]:
    """Raises ValueError if the line is no requirement."""
    if " -" in line or "\t-" in line:  # its own options, such as --hash
        line = re.split(r"\s(?:--[a-z]|-[Cif]\s)", line, maxsplit=1)[0].strip()
    try:
        return requirement_entries(_expanded(into, line), place, into.target)
    except (UsageError, RecursionError) as error:
        raise ValueError(error) from error


def add(into: Collector, entries: list[Entry], name: str, constrains: bool = False) -> None:
    for each in entries:
        if constrains:
            into.entries.append(replace(each, only_constrains=True))
        elif each.name or not _add_project(into, each, name):
            into.entries.append(each)


def read_option(
    into: Collector, line: str, place: Place, name: str, constrains: bool = False, depth: int = 0
) -> None:
    option = OPTION.fullmatch(_expanded(into, line))
    flag, value = option.groups() if option else (line, "")
    if flag in INCLUDES:
        path = os.path.normpath(Path(name).parent / value.strip("\"'").replace("\\", "/"))
        with reading(place, line):
            lines = lines_of(into, path, value, constrains or INCLUDES[flag], depth)
        read_lines(into, lines, path, constrains or INCLUDES[flag], depth + 1)
    elif re.fullmatch(_IGNORED, flag):
        into.notes.append(INDEX_NOTE)
    else:
        with reading(place, line):
            if flag not in ("-e", "--editable"):
                raise UsageError(f"{flag} is not an option of requirements files")
            found = parse(into, as_location(value), place)
        add(into, found, name, constrains)


def as_location(editable: str) -> str:
    text = editable.strip("\"'")
    return text if re.search(r"[/\\:]|^\.", text) else f"./{text}"


def lines_of(into: Collector, path: str, typed: str, constrains: bool, depth: int) -> Lines:
    if not into.may_include:
        raise UsageError("no other file is read here; put its lines in instead")
    if "://" in typed:
        raise UsageError("files at a URL are not fetched; download it first")
    if depth == _DEEPEST:
        raise UsageError(f"files include each other more than {_DEEPEST} deep")
    if (os.path.realpath(path), constrains) in into.opened:
        return ()
    into.opened.add((os.path.realpath(path), constrains))
    if not os.path.isfile(path):
        raise UsageError(f"there is no file {path}")
    text = read_text(path)
    into.room -= len(text)
    if into.room < 0:
        raise UsageError(f"the included files pass the limit of {LARGEST_FILE >> 20} MB")
    return logical_lines(text)


def nearby_folders(name: str) -> list[Path]:
    """Where a command that names the file may have been run: in its folder, or above it."""
    folders = folders_upward(Path(name).parent)
    return [each if os.path.isabs(name) else Path(os.path.relpath(each)) for each in folders][:4]


def _expanded(into: Collector, line: str) -> str:
    """As pip does: only ${CAPITALS}, and only if it is set."""
    if "${" not in line:
        return line
    return re.sub(r"\$\{([A-Z0-9_]+)\}", lambda e: into.variables.get(e[1]) or e[0], line)


def _add_project(into: Collector, entry: Entry, name: str) -> bool:
    """`.` stands for what the project declares, where that can be read."""
    if not into.may_include or name == STDIN:
        return False
    if ("project", entry.extras) in into.opened:
        return True
    target = replace(into.target, extras=frozenset(entry.extras), groups=frozenset())
    for folder in nearby_folders(name):
        if found := into.read_project(folder, target):
            into.opened.add(("project", entry.extras))
            into.entries += found.entries
            return True
    return False
