"""Whether the first fix for a random broken stack trains, once it is really installed."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

import hf_compat
from benchmarks.processes import DISK_BUDGET
from hf_compat.catalog.plans import Sample, StackSpec
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.plans.dated import drawn
from hf_compat.runner import stack_lock
from hf_compat.runner.sweep import Sweep, Visit
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Stack
from hf_compat.versions import PYTHON

SAMPLE = Sample(20261227, 1000, ("3.10", "3.11", "3.12", "3.13"), ("lora", "sft", "dpo"))
BROKEN_STACKS = 40


def broken(
    known: Evidence, sample: Sample
) -> Iterator[tuple[str, StackSpec, Stack, hf_compat.Checked]]:
    for name, spec in drawn(known.catalog, known.timeline, "fixed", sample):
        try:
            stack = stack_lock.lock(name, spec, known.catalog, known.releases)
        except hf_compat.CompatError:
            continue
        checked = hf_compat.check(
            text="\n".join(stack.lock),
            tasks=spec.tasks,
            python=spec.python,
            results=SHIPPED_RESULTS,
        )
        if checked.verdict == "broken":
            yield name, spec, stack, checked


def as_fixed(known: Evidence, spec: StackSpec, stack: Stack, moves: dict[str, str]) -> StackSpec:
    """Every library that the fix leaves alone stays pinned, so uv refuses a violated bound."""
    python, parts = moves.pop(PYTHON, spec.python), known.catalog.dependencies
    tracked = (e for e in known.catalog.packages if e in stack.versions)
    pins = {e: stack.versions[e] for e in tracked if not parts.comes_with_torch(e)} | moves
    return replace(spec, python=python, pins=pins, as_of=known.timeline.latest_day(pins.items()))


def outcome(known: Evidence, store: Path, name: str, spec: StackSpec) -> str:
    visits: list[Visit] = []
    Sweep(known, store, math.inf, DISK_BUDGET).run({name: spec}, 1, visits.append)
    (visit,) = visits
    if visit.problem:
        return "violates a bound" if visit.unresolvable else "could not be installed"
    # Checks that were run before are not repeated.
    stack = stack_lock.lock(name, spec, known.catalog, known.releases)
    before = known.stacks[stack.id].results.values() if stack.id in known.stacks else ()
    seen = {*visit.outcomes, *(e.outcome for e in before if e.probe in spec.probes)}
    return "passes" if seen == {"pass"} else "fails"


def measure(store: Path | None = None, sample: Sample = SAMPLE) -> Iterator[str]:
    known, counts = ResultStore([SHIPPED_RESULTS], "cpu").evidence(), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        cases = islice(broken(known, sample), BROKEN_STACKS)
        for name, spec, stack, checked in sorted(cases, key=lambda e: e[2].versions["torch"]):
            changes = checked.fix.changes if checked.fix else {}
            moves = {package: each.new for package, each in changes.items() if each.new}
            fixed = as_fixed(known, spec, stack, dict(moves))
            found = outcome(known, store or Path(folder), name, fixed) if moves else "has no fix"
            counts[found] += 1
            yield f"{name}, {checked.findings[0].id}, moving to {moves}: {found}"
    yield ", ".join(f"{count} {found}" for found, count in counts.most_common())
