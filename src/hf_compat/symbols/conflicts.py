"""What linking found, as it is stored: a line of JSON for each conflict, after one of masks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from hf_compat.errors import DataError
from hf_compat.files import write_atomically

ANY = "any"  # as a span: every release, read or not
PYTHONS = [f"3.{minor}" for minor in range(8, 16)]
TASKS = "tasks"  # the group of the probes' entry points; each neighbour is a group of its own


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
