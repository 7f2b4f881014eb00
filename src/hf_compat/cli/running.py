"""The commands that run probes: sweep and audit."""

import math
import sys
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from hf_compat.advisor.measurements import measurements
from hf_compat.cli.text import table
from hf_compat.lab import audit as auditing
from hf_compat.lab.plans.schedule import all_stacks, in_cheap_order, plan_names, select
from hf_compat.lab.sweep import Sweep, Visit
from hf_compat.store import locations
from hf_compat.store.matrix import load_catalog
from hf_compat.store.releases import read_releases
from hf_compat.store.results import read_runs


def _stores(options: Namespace) -> list[Path]:
    """The stores to read. New results go to the last."""
    if options.results:
        return [options.results.expanduser()]
    return [locations.SHIPPED_RESULTS, locations.user_results()]


def _counts(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(outcomes.items()))


def sweep(options: Namespace) -> int:
    catalog, stores = load_catalog(), _stores(options)
    releases = read_releases([locations.SHIPPED_RESULTS, *stores])
    specs = all_stacks(catalog, releases)
    specs = in_cheap_order(select(specs, plan_names(specs, options.plan, ())))
    if options.dry_run:
        print(table([(name, " ".join(spec.tags)) for name, spec in specs.items()]), end="")
        return 0
    visits: list[Visit] = []
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("stacks", total=len(specs))

        def report(visit: Visit) -> None:
            visits.append(visit)
            console.print(
                f"{visit.name}: {visit.problem or _counts(visit.outcomes) or 'done before'}"
            )
            bar.advance(task)

        Sweep(
            catalog,
            releases,
            measurements(catalog, read_runs(stores), options.device),
            stores[-1],
            options.device,
            deadline=time.monotonic() + (options.budget or math.inf),
        ).run(specs, options.jobs, report)

    outcomes = sum((visit.outcomes for visit in visits), Counter[str]())
    troubled = [visit.name for visit in visits if visit.problem or visit.outcomes["error"]]
    finished = sum(not visit.unfinished for visit in visits if visit.name not in troubled)
    print(
        f"{finished} of {len(specs)} stacks complete. New results: {_counts(outcomes) or 'none'}."
    )
    if troubled:
        print(f"compat: could not finish {', '.join(troubled)}.", file=sys.stderr)
    return 2 if troubled else 0


def audit(options: Namespace) -> int:
    catalog, stores = load_catalog(), _stores(options)
    stacks = measurements(catalog, read_runs(stores), options.device)
    repeated = disagreed = unsettled = 0
    for measured, checks in auditing.sample(stacks, options.stacks, options.checks, options.seed):
        print(f"{measured.id} {measured.stack.name}: {len(checks)} checks", file=sys.stderr)
        for before, now in auditing.repeat(catalog, measured, checks, stores[-1], options.device):
            repeated += 1
            if now.outcome == "error":
                unsettled += 1
                print(f"compat: could not repeat {now.check}: {now.error}", file=sys.stderr)
            elif now.outcome != before.outcome:
                disagreed += 1
                error = now.error or before.error
                print(
                    f"{measured.id} {now.check}: was {before.outcome}, now {now.outcome}: {error}"
                )
    print(f"{repeated} checks repeated, {disagreed} disagreed.")
    return 1 if disagreed else 2 if unsettled else 0
