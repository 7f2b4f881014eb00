"""The commands that run probes: sweep and audit."""

import math
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from hf_compat.cli import options as shared
from hf_compat.cli import options as values
from hf_compat.cli.output import tell
from hf_compat.errors import UsageError
from hf_compat.formats.text import table
from hf_compat.plans import schedule
from hf_compat.plans.narrow import SEARCHES, Narrowing, rounds
from hf_compat.question.options import open_store, stores_for
from hf_compat.runner import audit as auditing
from hf_compat.runner.sweep import Sweep, Visit
from hf_compat.snapshot.result_store import ResultStore


def _counts(outcomes: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(outcomes.items()))


def sweep_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    shared.repeatable(parser, "--plan", help="a plan, or a stack's id or tag (default: all)")
    shared.repeatable(
        parser, "--narrow", metavar="TEXT", help="narrow breakages whose id or error has TEXT"
    )
    add(
        "--jobs", type=values.positive, default=1, metavar="N", help="stacks at a time (default: 1)"
    )
    add("--budget", type=values.seconds, metavar="T", help="start no probe after 20m or 2h, say")
    add("--shard", type=values.shard, metavar="I/N", help="run part I of N, for compat merge")
    add("--disk-budget", type=values.size, metavar="SIZE", help="keep downloads near 12G, say")
    add("--dry-run", action="store_true", help="list the stacks in order, and run nothing")


def sweep_command(options: Namespace) -> int:
    stores = stores_for(options.results)
    library = ResultStore(stores, options.device)
    specs = schedule.stacks_for(library.catalog, library.releases, options.plan)
    names = schedule.plan_names(
        specs, options.plan + (["narrow"] if options.narrow else []), SEARCHES
    )
    specs = schedule.in_cheap_order(schedule.select(specs, names))
    searches = {name: search() for name, search in SEARCHES.items() if name in names}
    if options.narrow:
        searches["narrow"] = Narrowing(options.narrow)
    if options.shard:
        if searches and (options.plan or options.narrow):
            raise UsageError(f"{min(searches)} needs every result: run it after `compat merge`.")
        specs, searches = schedule.shard(specs, *options.shard), {}
    if options.dry_run:
        for search in searches.values():  # only its first round can be foreseen
            specs |= search.next_round(library.evidence())
        print(table([(name, " ".join(spec.tags)) for name, spec in specs.items()]), end="")
        return 0

    deadline = time.monotonic() + (options.budget or math.inf)
    visits: list[Visit] = []
    planned = 0
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("stacks")

        def report(visit: Visit) -> None:
            visits.append(visit)
            console.print(
                f"{visit.name}: {visit.problem or _counts(visit.outcomes) or 'done before'}"
            )
            bar.advance(task)

        for known, batch in rounds(stores, options.device, specs, searches.values(), deadline):
            planned += len(batch)
            bar.update(task, total=planned)
            Sweep(known, stores[-1], deadline, options.disk_budget).run(batch, options.jobs, report)
    return _summarise(visits, planned)


def _summarise(visits: list[Visit], planned: int) -> int:
    outcomes = sum((visit.outcomes for visit in visits), Counter[str]())
    conflicts = sum(visit.unresolvable for visit in visits)
    troubled = [visit.name for visit in visits if visit.troubled]
    finished = sum(not (visit.unfinished or visit.problem or visit.troubled) for visit in visits)
    refused = f", {conflicts} unresolvable" if conflicts else ""
    new = _counts(outcomes) or "none"
    print(f"{finished} of {planned} stacks complete{refused}. New results: {new}.")
    if troubled:
        print(f"compat: could not finish {', '.join(troubled)}.", file=sys.stderr)
    return 2 if troubled else 0


def audit_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser)
    add("--stack", metavar="ID", help="repeat all of this stack's checks instead")
    add("--stacks", type=values.positive, default=5, metavar="N", help="how many (default: 5)")
    add("--checks", type=values.positive, default=10, metavar="N", help="on each (default: 10)")
    add("--seed", type=int, help="makes the sample repeatable")


def audit_command(options: Namespace) -> int:
    stores = stores_for(options.results)
    known = ResultStore(stores, options.device).evidence()
    catalog, stacks = known.catalog, known.stacks
    repeated = disagreed = unsettled = 0
    if options.stack is None:
        chosen = list(auditing.sample(stacks, options.stacks, options.checks, options.seed))
    else:
        chosen = [auditing.whole_stack(stacks, options.stack)]
    for measured, checks in chosen:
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


def measure_options(parser: ArgumentParser) -> None:
    shared.common(parser)
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help="default: all with probes")
    parser.add_argument("--again", action="store_true", help="replace the values that are stored")


def measure_command(options: Namespace) -> int:
    from hf_compat.catalog.behaviours import load_behaviours
    from hf_compat.runner.behaviours import measure

    known = load_behaviours().packages
    if unknown := [each for each in options.packages if each not in known]:
        raise UsageError(f"{unknown[0]} has no behaviour probes. Choose from: {', '.join(known)}.")
    library = open_store(options.results, options.device, for_a_run=True)
    count = measure(library, options.packages or list(known), options.again, tell)
    tell(f"Measured {count} releases")
    return 0
