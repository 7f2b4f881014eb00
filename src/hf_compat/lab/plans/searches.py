"""Plans that choose each round of stacks from the results so far."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from hf_compat.advisor.knowledge import Knowledge
from hf_compat.lab.plans.holding import HeldPins, LastPatches
from hf_compat.lab.plans.narrowing import Narrowing
from hf_compat.lab.plans.schedule import Specs, in_cheap_order
from hf_compat.library import Library
from hf_compat.model.evidence import Device


class Search(Protocol):
    def next_round(self, known: Knowledge) -> Specs:
        """Never proposes a stack twice, so that it ends even if nothing can be run."""


SEARCHES: dict[str, Callable[[], Search]] = {
    "held-pin": HeldPins,
    "last-patches": LastPatches,
    "narrow": Narrowing,
}


def rounds(
    stores: Sequence[Path], device: Device, first: Specs, searches: Iterable[Search], end: float
) -> Iterator[tuple[Knowledge, Specs]]:
    """The caller runs each round before it asks for the next."""
    if first:
        yield Library(stores, device).knowledge(), first
    for search in searches:
        while time.monotonic() < end:
            known = Library(stores, device).knowledge()
            if not (specs := search.next_round(known)):
                break
            yield known, in_cheap_order(specs)
