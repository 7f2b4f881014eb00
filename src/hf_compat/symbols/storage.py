"""One package's index as a zip of text, in which a look-up inflates only the part it needs."""

import io
import zipfile
import zlib
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from hf_compat.errors import DataError
from hf_compat.symbols.manifest import runs
from hf_compat.symbols.records import Record

Rows = dict[str, list[tuple[int, Record]]]  # by qualified name: (mask of releases, record)
Table = dict[str, dict[tuple[str, Record], int]]  # by module, the mask of each name and record
_RELEASES, _WORDS = "=releases", "=words"


@cache
def _spans(mask: int, count: int) -> str:
    """A span that reaches the newest release is open, so a new release changes few lines."""
    return ",".join(f"{first}-{'' if last == count - 1 else last}" for first, last in runs(mask))


@cache
def _mask(spans: str, count: int) -> int:
    ends = (span.split("-") for span in spans.split(","))
    return sum((2 << int(last or count - 1)) - (1 << int(first)) for first, last in ends)


def _part(module: str) -> str:
    return ".".join(module.split(".")[:3])


def encode(releases: list[str], table: Table) -> bytes:
    parts: dict[str, list[str]] = defaultdict(list)
    words: dict[str, set[str]] = defaultdict(set)
    for module, rows in sorted(table.items()):
        lines = parts[_part(module)]
        lines.append(f"@{module}")
        for (name, record), mask in sorted(rows.items()):
            lines.append("\t".join((name, _spans(mask, len(releases)), *record)).rstrip("\t"))
            if name and "." not in name and record.kind in ("class", "function", "value"):
                words[module].add(name)
    parts[_RELEASES] = releases
    parts[_WORDS] = [f"{module} {' '.join(sorted(names))} " for module, names in words.items()]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, lines in sorted(parts.items()):
            member = zipfile.ZipInfo(name)
            member.create_system = 3
            archive.writestr(member, "\n".join(["", *lines, ""]), zipfile.ZIP_DEFLATED, 9)
    return buffer.getvalue()


class PackageFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._texts: dict[str, str] = {}
        self._rows: dict[str, Rows] = {}

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self._path.read_bytes()))

    def _text(self, part: str) -> str:
        if part not in self._texts:
            try:
                self._texts[part] = self._archive.read(part).decode()
            except KeyError:
                self._texts[part] = ""
            except (OSError, zipfile.BadZipFile, zlib.error) as error:
                raise DataError(f"cannot read {self._path}: {error}") from error
        return self._texts[part]

    @cached_property
    def releases(self) -> list[str]:
        return self._text(_RELEASES).split()

    def rows(self, module: str) -> Rows:
        """Empty for a module that no release has."""
        if module not in self._rows:
            block = self._text(_part(module)).partition(f"\n@{module}\n")[2].partition("\n@")[0]
            rows: Rows = {}
            for line in filter(None, block.split("\n")):
                name, spans, *fields = line.split("\t")
                rows.setdefault(name, []).append(
                    (_mask(spans, len(self.releases)), Record(*fields))
                )
            self._rows[module] = rows
        return self._rows[module]

    def modules(self, under: str = "") -> list[str]:
        """Those of every release, at any depth below a module."""
        prefix = f"{under}." if under else ""
        self._text(_RELEASES)
        parts = [each for each in self._archive.namelist() if f"{each}.".startswith(prefix)]
        return [
            module
            for part in parts or [_part(under)]
            for block in self._text(part).split("\n@")[1:]
            if (module := block.partition("\n")[0]).startswith(prefix)
        ]

    def defining(self, name: str) -> list[str]:
        """The modules that define this top-level name in some release."""
        text, found, at = self._text(_WORDS), [], -1
        while (at := text.find(f" {name} ", at + 1)) >= 0:
            start = text.rfind("\n", 0, at) + 1
            found.append(text[start : text.index(" ", start)])
        return found
