"""Plans that choose each round of stacks from the results so far."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from hf_compat.catalog.loading import load_stacks
from hf_compat.plans.experiments import PREFIX, Experiments
from hf_compat.plans.held_pins import HeldPins, LastPatches
from hf_compat.plans.schedule import Specs, in_cheap_order
from hf_compat.rules.identity import without_number
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Device

AT_ONCE = 24  # breakages in a round; the most important finish first when time is short
MOST_EXPERIMENTS = 40  # for one rule, in one sweep
_HANDICAP = 8  # experiments


class Narrowing:
    def __init__(self, only: Sequence[str] = ()) -> None:
        """`only` keeps the breakages whose id or error contains one of its texts."""
        self._only = only or [""]
        self._proposed: set[tuple[str, str]] = set()

    def next_round(self, known: Evidence) -> Specs:
        by_hand = load_stacks(known.catalog)
        stack_names = {each.id: each.stack.name for each in known.stacks.values()}
        experiments = [name for name in stack_names.values() if name.startswith(PREFIX)]
        spent = Counter(rule for rule, _ in self._proposed)

        def urgency(breakage: Rule) -> tuple[int, bool, bool, bool, int, int]:
            """The most doubt first, then the least explored, with a handicap for the obscure."""
            names = [stack_names[each] for each in breakage.stacks]
            met = sum(3 if name in by_hand else not name.startswith(PREFIX) for name in names)
            anyone = any(check.is_plain for check in breakage.checks)
            newest = ((name, breakage.releases_run[name][-1]) for name in breakage.packages)
            since = known.catalog.plans.narrow_since
            ancient = any(known.timeline.latest_day([pin]) < since for pin in newest)
            explored = sum(without_number(breakage.id) in name for name in experiments)
            explored += 0 if met else _HANDICAP
            return (
                -len(breakage.suspects),
                ancient,
                breakage.kind == "hazard",
                not anyone,
                explored,
                -met,
            )

        specs: Specs = {}
        wanted = filter(self._is_wanted, known.breakages)
        for breakage in sorted(wanted, key=urgency):
            if len(specs) >= AT_ONCE:
                break
            tried = {key for rule, key in self._proposed if rule == breakage.id}
            if spent[breakage.id] < MOST_EXPERIMENTS and (
                found := Experiments(known, breakage, tried).next()
            ):
                key, spec = found
                self._proposed.add((breakage.id, key))
                specs[f"{PREFIX}{breakage.id}-{key}"] = spec
        return specs

    def _is_wanted(self, rule: Rule) -> bool:
        """The source gives a rule's true ends, so such a rule needs no run."""
        is_named = any(e in f"{rule.id} {rule.error}" or rule.answers_to(e) for e in self._only)
        return is_named and rule.basis == "observed"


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
        yield ResultStore(stores, device).evidence(), first
    for search in searches:
        while time.monotonic() < end:
            known = ResultStore(stores, device).evidence()
            if not (specs := search.next_round(known)):
                break
            yield known, in_cheap_order(specs)
