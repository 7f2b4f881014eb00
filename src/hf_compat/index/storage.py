"""One package's index: a zip of text, and a text file with what each later release changed.

A look-up unpacks only the member that it needs, and a new release adds only its own difference.
"""

import io
import lzma
import zipfile
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.index.manifest import runs
from hf_compat.index.records import Record
from hf_compat.versions import parse_version

Rows = dict[str, list[tuple[int, Record]]]  # by qualified name: (mask of releases, record)
Row = tuple[str, Record]
Table = dict[str, dict[Row, int]]  # by module, the mask of each name and record
LARGEST_ADDED = 4_000_000  # bytes of differences, beyond which they are folded into the zip
# Similar modules compress well together, but a look-up unpacks them all.
_MEMBER_SIZE, _DENSE_MEMBER_SIZE = 400_000, 4_000_000
_RELEASES, _WORDS = "=releases", "=words"


class _Added(NamedTuple):
    position: int  # among the releases that were there when it was added
    changes: dict[str, str]  # by module: the lines that it gains (+) and loses (-)


@cache
def _spans(mask: int, count: int) -> str:
    """A span that reaches the newest release is open."""
    return ",".join(f"{first}-{'' if last == count - 1 else last}" for first, last in runs(mask))


@cache
def _mask(spans: str, count: int) -> int:
    ends = (span.split("-") for span in spans.split(","))
    return sum((2 << int(last or count - 1)) - (1 << int(first)) for first, last in ends)


def _part(module: str) -> str:
    return ".".join(module.split(".")[:3])


def _words(name: str, record: Record) -> bool:
    """Whether `PackageFile.defining` finds it."""
    return bool(name) and "." not in name and record.kind in ("class", "function", "value")


def write(path: Path, releases: list[str], table: Table, dense: bool = False) -> None:
    """Replaces the package's files. A `dense` one is smaller, and slower to look a name up in."""
    parts: dict[str, list[str]] = defaultdict(list)
    words: dict[str, set[str]] = defaultdict(set)
    for module, rows in sorted(table.items()):
        lines = parts[_part(module)]
        lines.append(f"@{module}")
        for (name, record), mask in sorted(rows.items()):
            lines.append("\t".join((name, _spans(mask, len(releases)), *record)).rstrip("\t"))
            if _words(name, record):
                words[module].add(name)
    members = {
        _RELEASES: "\n".join(["", *releases, ""]),
        _WORDS: "".join(f"\n{e} {' '.join(sorted(names))} " for e, names in words.items()) + "\n",
    }
    first, packed, size = "", set(), _DENSE_MEMBER_SIZE if dense else _MEMBER_SIZE
    for part, lines in sorted(parts.items()):
        is_rare = dense or ".models." in part or "._" in part
        if not (is_rare and first in packed and len(members[first]) < size):
            members[first := part] = "\n"
            packed |= {first} if is_rare else set()
        members[first] += "\n".join([*lines, ""])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in sorted(members.items()):
            member = zipfile.ZipInfo(name)
            member.create_system = 3
            method = zipfile.ZIP_LZMA if name in packed else zipfile.ZIP_DEFLATED
            archive.writestr(member, text, method, 9)
    write_atomically(path, buffer.getvalue())
    path.with_suffix(".added").unlink(missing_ok=True)


def extend(path: Path, releases: list[str], table: Table, dense: bool = False) -> None:
    """Stores the table, by adding each new release's difference from the one before."""
    old, added = PackageFile(path), path.with_suffix(".added")
    if not path.is_file() or releases[0] != old.releases[0]:
        write(path, releases, table, dense)
        return
    text = added.read_bytes() if added.is_file() else b""
    for position, release in enumerate(releases):
        if release not in old.releases:
            text += "".join([f"={release}\n", *_difference(table, position)]).encode()
    if len(text) > LARGEST_ADDED:
        write(path, releases, table, dense)
    else:
        write_atomically(added, text)


def _difference(table: Table, position: int) -> Iterator[str]:
    for module, rows in sorted(table.items()):
        changed = sorted((row, e >> position & 1) for row, e in rows.items() if _flips(e, position))
        if changed:
            yield f"@{module}\n"
        for (name, record), is_new in changed:
            yield "-+"[is_new] + "\t".join((name, *record)).rstrip("\t") + "\n"


def _flips(mask: int, position: int) -> bool:
    return mask >> (position - 1) & 3 in (1, 2)


class PackageFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._texts: dict[str, str] = {}
        self._rows: dict[str, Rows] = {}

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(io.BytesIO(self._path.read_bytes()))
        except (OSError, zipfile.BadZipFile) as error:
            raise DataError(f"cannot read {self._path}: {error}") from error

    @cached_property
    def _members(self) -> list[str]:
        """Each is named for the first of the modules that it holds."""
        return sorted(self._archive.namelist())

    def _text(self, member: str) -> str:
        if member not in self._texts:
            try:
                self._texts[member] = self._archive.read(member).decode()
            except (KeyError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
                raise DataError(f"cannot read {self._path}: {error}") from error
        return self._texts[member]

    def _member_of(self, module: str) -> int:
        return max(bisect_right(self._members, _part(module)) - 1, 0)

    @cached_property
    def _in_zip(self) -> list[str]:
        return self._text(_RELEASES).split()

    @cached_property
    def _history(self) -> tuple[list[str], list[_Added]]:
        releases, added, path = list(self._in_zip), [], self._path.with_suffix(".added")
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
        for block in f"\n{text}".rstrip("\n").split("\n=")[1:]:
            release, *modules = block.split("\n@")
            if release not in releases:  # unless folding it in was cut short
                position = sum(parse_version(e) < parse_version(release) for e in releases)
                releases.insert(position, release)
                changes = (each.partition("\n") for each in modules)
                added.append(_Added(position, {name: lines for name, _, lines in changes}))
        return releases, added

    @property
    def releases(self) -> list[str]:
        return self._history[0]

    def rows(self, module: str) -> Rows:
        """Empty for a module that no release has."""
        if module not in self._rows:
            text = self._text(self._members[self._member_of(module)])
            block = text.partition(f"\n@{module}\n")[2].partition("\n@")[0]
            masks: dict[Row, int] = {}
            for line in filter(None, block.split("\n")):
                name, spans, *fields = line.split("\t")
                masks[name, Record(*fields)] = _mask(spans, len(self._in_zip))
            for position, changes in self._history[1]:
                masks = _with_release(masks, position, changes.get(module, ""))
            rows = self._rows[module] = {}
            for (name, record), mask in masks.items():
                rows.setdefault(name, []).append((mask, record))
        return self._rows[module]

    def modules(self, under: str = "") -> list[str]:
        """Those of every release, at any depth below a module."""
        prefix, start = f"{under}." if under else "", self._member_of(under)
        later = (each for each in self._members[start + 1 :] if each.startswith(prefix))
        texts = map(self._text, (self._members[start], *later))
        zipped = (block.partition("\n")[0] for text in texts for block in text.split("\n@")[1:])
        added = (module for each in self._history[1] for module in each.changes)
        return [each for each in dict.fromkeys((*zipped, *added)) if each.startswith(prefix)]

    def defining(self, name: str) -> list[str]:
        """The modules that define this top-level name in some release."""
        text, found, at = self._text(_WORDS), [], -1
        while (at := text.find(f" {name} ", at + 1)) >= 0:
            start = text.rfind("\n", 0, at) + 1
            found.append(text[start : text.index(" ", start)])
        changed = (pair for each in self._history[1] for pair in each.changes.items())
        for module in (module for module, lines in changed if f"+{name}\t" in lines):
            if any(_words(name, record) for _, record in self.rows(module).get(name, ())):
                found.append(module)
        return list(dict.fromkeys(found))

    def table(self) -> Table:
        return {
            module: {
                (name, e): mask for name, rows in self.rows(module).items() for mask, e in rows
            }
            for module in self.modules()
        }


def _with_release(masks: dict[Row, int], position: int, changes: str) -> dict[Row, int]:
    """Inserts a release that has what the one before it had, but for the changes."""
    below = (1 << position) - 1
    found = {row: e & below | e >> (position - 1) << position for row, e in masks.items()}
    for line in filter(None, changes.split("\n")):
        name, *fields = line[1:].split("\t")
        row = (name, Record(*fields))
        found[row] = found.get(row, 0) ^ 1 << position
    return dict(sorted(found.items())) if changes else found
