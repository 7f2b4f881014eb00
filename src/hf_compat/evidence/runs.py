"""Observations, in one file per run. No two writers share a file, so nothing needs a lock."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import msgspec

from hf_compat.evidence import envelope
from hf_compat.evidence.records import Observation, Run, Stack

_STACK = msgspec.json.Decoder(Stack)
_OBSERVATIONS = msgspec.json.Decoder(Observation)


class RunWriter:
    """Saves a run again after each observation, so that a killed run keeps what it finished."""

    def __init__(self, store: Path, stack: Stack) -> None:
        self._path = store / "runs" / f"{stack.id}-{secrets.token_hex(5)}{envelope.SUFFIX}"
        self._records: list[Stack | Observation] = [stack]

    def add(self, *observations: Observation) -> None:
        self._records += observations
        envelope.write(self._path, self._records)


def read_run(path: Path) -> Run:
    with envelope.reading(path) as body:
        first, _, rest = body.partition(b"\n")
        return Run(_STACK.decode(first), tuple(_OBSERVATIONS.decode_lines(rest)))


def run_files(store: Path) -> list[Path]:
    return envelope.files_in(store / "runs")


def read_runs(stores: Iterable[Path]) -> list[Run]:
    return [read_run(path) for store in stores for path in run_files(store)]
