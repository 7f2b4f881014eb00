"""What one rehearsal saw, read from the journal that its processes wrote."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hf_compat.answers import Location

IGNORED = -100  # as a label, no loss
LEFT_OUT = "nothing: it was not installed"  # what replaces a package
Shown = Callable[[str, int], Location]


class Row(Struct, frozen=True):
    ids: tuple[int, ...]
    labels: tuple[int, ...] | None
    text: tuple[tuple[bool, str], ...]  # in pieces, each with whether it carries loss

    @property
    def labelled(self) -> int:
        return sum(each != IGNORED for each in self.labels or ())


class Step(Struct, frozen=True):
    """One step of the optimizer. A number that is not finite is None."""

    loss: float | None
    gradient: float | None  # its norm, before clipping
    update: float | None  # the norm of the change in the weights
    direction: tuple[float, ...]  # of that change, folded into a few numbers
    rate: float
    rows: int
    labelled: int | None
    padding: int = 0  # tokens of it that have carried loss so far


class Saved(Struct, frozen=True):
    folder: str
    files: tuple[str, ...]
    tensors: int
    problem: str
    place: Location | None = None


class Replaced(Struct, frozen=True):
    what: str
    by: str


class Error(Struct, frozen=True):
    error: str
    traceback: str
    place: Location | None = None


class Record(Struct):
    versions: dict[str, str] = {}
    python: str = ""
    exit_code: int | None = None  # None if it was stopped at a limit
    stopped: str = ""  # by which limit
    seconds: float = 0
    memory: int = 0  # the most that its processes held at once, in bytes
    ranks: int = 1
    loaded_rows: int | None = None  # of the first dataset's sample
    trained_rows: int | None = None
    rows: list[Row] = []
    settings: dict[str, Any] = {}
    trainable: dict[str, int] = {}  # the size of each weight that the optimizer has
    weights: int = 0
    dtypes: dict[str, str] = {}
    steps: list[Step] = []
    saved: list[Saved] = []
    error: Error | None = None
    obstacle: str = ""  # the last error that the rehearsal itself raised
    replaced: list[Replaced] = []
    substituted: dict[str, str] = {}  # models whose own files were not used
    has_other_data: bool = False  # --data stood in
    files: list[str] = []  # of the user's, that it imported or read as configs
    places: dict[str, Location] = {}  # the user's line for data, settings, weights and step
    output: str = ""  # its end

    @property
    def cut_rows(self) -> int:
        """Those that are as long as a limit on length. Two alike at the top show such a limit."""
        lengths = [len(each.ids) for each in self.rows]
        limits = (self.settings.get(each) for each in _LIMITS)
        longest = max(lengths, default=0)
        is_limit = longest in limits or (longest % 64 == 0 and lengths.count(longest) > 1)
        return lengths.count(longest) if is_limit else 0


_LIMITS = ("max_length", "max_seq_length", "model_max_length", "cutoff_len", "block_size")


def read_journal(path: Path, record: Record, shown: Shown) -> None:
    """`shown` spells a file's path as the user knows it."""
    for line in path.read_text(encoding="utf-8").splitlines():
        try:
            event = json.loads(line)
        except ValueError:  # the last line of a process that was killed
            continue
        if place := event.get("place"):
            event["place"] = msgspec.to_builtins(shown(place["file"], place["line"]))
            record.places.setdefault(event["type"], msgspec.convert(event["place"], Location))
        _add(record, event, shown)


def _add(record: Record, event: dict[str, Any], shown: Shown) -> None:
    match event["type"]:
        case "replaced":
            record.ranks = event.get("ranks", record.ranks)
            if (each := Replaced(event["what"], event["by"])) not in record.replaced:
                record.replaced.append(each)
        case "substituted":
            record.substituted[event["name"]] = event["by"]
        case "other-data":
            record.has_other_data = True
        case "data" if record.loaded_rows is None:
            record.loaded_rows = event["rows"]
        case "rows":
            record.rows = msgspec.convert(event["rows"], list[Row])
            record.trained_rows = event["count"] if event["is_all"] else None
        case "settings":
            record.settings |= event["values"]
        case "weights":
            record.trainable, record.weights = event["trainable"], event["total"]
            record.dtypes = event["dtypes"]
        case "step":
            record.steps.append(msgspec.convert(event, Step))
        case "saved":
            event["folder"] = shown(event["folder"], 0).file
            record.saved.append(msgspec.convert(event, Saved))
        case "error":
            record.error = record.error or msgspec.convert(event, Error)
        case "obstacle":
            record.obstacle = event["text"]
        case "files":
            record.files = sorted({*record.files, *event["paths"]})
