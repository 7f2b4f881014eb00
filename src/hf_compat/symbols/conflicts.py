"""What linking found, as it is stored: a line of JSON for each conflict."""

from collections.abc import Iterable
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


_LINES = msgspec.json.Decoder(Conflict)


def group_file(folder: Path, group: str) -> Path:
    return folder / "conflicts" / f"{group}.jsonl"


def read_conflicts(path: Path) -> list[Conflict]:
    try:
        return _LINES.decode_lines(path.read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from error


def write_conflicts(path: Path, conflicts: Iterable[Conflict]) -> None:
    write_atomically(path, msgspec.json.Encoder().encode_lines(conflicts))
