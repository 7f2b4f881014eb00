"""Which breakages get the next experiments."""

from collections import Counter
from collections.abc import Sequence

from hf_compat.catalog.loading import load_stacks
from hf_compat.names import failure_id
from hf_compat.planner.experiments import PREFIX, Experiments
from hf_compat.planner.schedule import Specs
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence

AT_ONCE = 24  # breakages in a round; the most important finish first when time is short
MOST_EXPERIMENTS = 40  # for one error, in one sweep
_HANDICAP = 8  # experiments


class Narrowing:
    def __init__(self, only: Sequence[str] = ()) -> None:
        """`only` keeps the breakages whose id or error contains one of its texts."""
        self._only = only or [""]
        self._proposed: set[tuple[str, str]] = set()

    def next_round(self, known: Evidence) -> Specs:
        by_hand = load_stacks(known.catalog)
        experiments = [
            each.stack.name for each in known.stacks.values() if each.stack.name.startswith(PREFIX)
        ]
        spent = Counter(error for error, _ in self._proposed)

        def urgency(breakage: Rule) -> tuple[bool, bool, bool, int, int]:
            """The least explored come first, with a handicap if only experiments met them."""
            names = [known.stacks[each].stack.name for each in breakage.stacks]
            met = sum(3 if name in by_hand else not name.startswith(PREFIX) for name in names)
            anyone = any(check.is_plain for check in breakage.checks)
            newest = ((name, breakage.releases_run[name][-1]) for name in breakage.packages)
            since = known.catalog.plans.narrow_since
            ancient = any(known.timeline.latest_day([pin]) < since for pin in newest)
            error_id = failure_id(breakage.error)
            explored = sum(error_id in name for name in experiments) + (0 if met else _HANDICAP)
            return ancient, breakage.kind == "hazard", not anyone, explored, -met

        specs: Specs = {}
        wanted = (e for e in known.breakages if any(t in f"{e.id} {e.error}" for t in self._only))
        for breakage in sorted(wanted, key=urgency):
            if len(specs) >= AT_ONCE:
                break
            tried = {key for error, key in self._proposed if error == breakage.error}
            if spent[breakage.error] < MOST_EXPERIMENTS and (
                found := Experiments(known, breakage, tried).next()
            ):
                key, spec = found
                self._proposed.add((breakage.error, key))
                specs[f"{PREFIX}{breakage.id}-{key}"] = spec
        return specs
