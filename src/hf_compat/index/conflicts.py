"""What linking found, as it is stored, and finding the conflicts that cover a stack."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.versions import ABSENT, PYTHON

ANY = "any"  # as a span: every release, read or not
PYTHONS = [f"3.{minor}" for minor in range(8, 16)]
TASKS = "tasks"  # the group of the probes' entry points; each neighbour is a group of its own
Order = Callable[[str], Mapping[str, int]]  # the position of each of a package's releases


class Conflict(msgspec.Struct, omit_defaults=True, gc=False):
    when: dict[str, list[str]]  # for each package, spans `first..last`, `any` or `absent`
    entries: list[str]  # the probes, or the neighbour, whose entry points get there
    error: str
    user: str  # the package whose line fails; empty where the entry point's own does
    provider: str
    citations: list[str]
    certain: bool = True


class Masks(msgspec.Struct, gc=False):
    """Sets of conflicts in hexadecimal, bit N for the Nth, so that matching decodes only hits."""

    entries: dict[str, str] = {}
    naming: dict[str, str] = {}  # those whose ranges name each package
    blaming: dict[str, str] = {}
    spans: dict[str, dict[str, str]] = {}


_CONFLICT = msgspec.json.Decoder(Conflict)


def group_file(folder: Path, group: str) -> Path:
    return folder / "conflicts" / f"{group}.jsonl"


class ConflictFile:
    """A file that is not there holds no conflict."""

    def __init__(self, path: Path) -> None:
        self._path, self._decoded = path, dict[int, Conflict]()
        try:
            first, *self._lines = path.read_bytes().split(b"\n")
            self.masks = msgspec.json.decode(first, type=Masks)
        except FileNotFoundError:
            self._lines, self.masks = [], Masks()
        except (OSError, msgspec.DecodeError) as error:
            raise DataError(f"cannot read {path}: {error}") from error

    def __getitem__(self, at: int) -> Conflict:
        if at not in self._decoded:
            try:
                self._decoded[at] = _CONFLICT.decode(self._lines[at])
            except (IndexError, msgspec.DecodeError) as error:
                raise DataError(f"cannot read {self._path}, line {at + 2}: {error}") from error
        return self._decoded[at]

    def __iter__(self) -> Iterator[Conflict]:
        return (self[at] for at, line in enumerate(self._lines) if line)


def write_conflicts(path: Path, conflicts: Sequence[Conflict]) -> None:
    def sets(keys: Iterable[Iterable[str]]) -> dict[str, str]:
        found: dict[str, int] = defaultdict(int)
        for at, held in enumerate(keys):
            for key in held:
                found[key] |= 1 << at
        return {key: f"{found[key]:x}" for key in sorted(found)}

    naming = sets(each.when for each in conflicts)
    masks = Masks(
        sets(each.entries for each in conflicts),
        naming,
        sets((each.user, each.provider) for each in conflicts),
        {name: sets(each.when.get(name, ()) for each in conflicts) for name in naming},
    )
    write_atomically(path, msgspec.json.Encoder().encode_lines([masks, *conflicts]))


class Matcher:
    def __init__(self, conflicts: ConflictFile, order: Order) -> None:
        self.conflicts, self._order, self._masks = conflicts, order, conflicts.masks
        self._naming = _numbers(self._masks.naming)
        self._blaming = _numbers(self._masks.blaming)
        self._entries = _numbers(self._masks.entries)
        self._spans: dict[str, list[tuple[str, int, int, str]]] = {}
        self._allowed: dict[tuple[str, str], int] = {}

    def covering(
        self, stack: Mapping[str, str], entries: Iterable[str], needed: Container[str] | None
    ) -> Iterator[tuple[int, bool]]:
        """Each conflict's position, and whether the stack is surely inside its ranges.

        With no `needed`, a package that the stack lacks is absent. Otherwise it is current if it
        is among them, and may be anything if not.
        """
        hits = doubtful = 0
        for entry in entries:
            hits |= self._entries.get(entry, 0)
        for package, naming in self._naming.items():
            if not hits & naming:
                continue
            if version := stack.get(package):
                hits &= self._allowing(package, version)
            elif needed is None and package != PYTHON:
                hits &= self._allowing(package, ABSENT)
            else:
                hits &= ~(naming & self._blaming.get(package, 0))
                if needed and package in needed:
                    hits &= self._allowing(package, next(reversed([*self._order(package)]), ""))
                else:
                    hits &= self._allowing(package, ABSENT)
                    doubtful |= naming
        while hits:
            bit = hits & -hits
            hits ^= bit
            yield bit.bit_length() - 1, not bit & doubtful

    def _allowing(self, package: str, version: str) -> int:
        if (package, version) not in self._allowed:
            found, at = ~self._naming[package], self._order(package).get(version, -1)
            for name, first, last, mask in self._spans_of(package):
                if first <= at <= last or version == name or (name == ANY and version != ABSENT):
                    found |= int(mask, 16)
            self._allowed[package, version] = found
        return self._allowed[package, version]

    def _spans_of(self, package: str) -> list[tuple[str, int, int, str]]:
        """A release that was read on demand has no position, and is matched by its name."""
        if package not in self._spans:
            order, self._spans[package] = self._order(package), []
            for span, mask in self._masks.spans[package].items():
                first, _, last = span.partition("..")
                self._spans[package].append((first, order.get(first, 0), order.get(last, -2), mask))
        return self._spans[package]


def _numbers(masks: Mapping[str, str]) -> dict[str, int]:
    return {key: int(mask, 16) for key, mask in masks.items()}
