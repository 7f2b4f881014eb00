"""Plans that choose each round of stacks from the results so far."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from hf_compat.evidence.records import Device
from hf_compat.planner.held_pins import HeldPins, LastPatches
from hf_compat.planner.narrowing import Narrowing
from hf_compat.planner.schedule import Specs, in_cheap_order
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.library import Library


class Search(Protocol):
    def next_round(self, known: Evidence) -> Specs:
        """Never proposes a stack twice, so that it ends even if nothing can be run."""


SEARCHES: dict[str, Callable[[], Search]] = {
    "held-pin": HeldPins,
    "last-patches": LastPatches,
    "narrow": Narrowing,
}


def rounds(
    stores: Sequence[Path], device: Device, first: Specs, searches: Iterable[Search], end: float
) -> Iterator[tuple[Evidence, Specs]]:
    """The caller runs each round before it asks for the next."""
    if first:
        yield Library(stores, device).evidence(), first
    for search in searches:
        while time.monotonic() < end:
            known = Library(stores, device).evidence()
            if not (specs := search.next_round(known)):
                break
            yield known, in_cheap_order(specs)
