"""Grids of releases: a model's tasks by transformers, and each coupled pair against each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Literal, NamedTuple

from hf_compat.catalog.checklist import ProbeCase, applies, checklist
from hf_compat.catalog.plans import Pair
from hf_compat.evidence.results import StackResults
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import assess, passing
from hf_compat.versions import parse_version

State = Literal["passed", "mixed", "failed", "inferred", "declared", "untested"]


class Cell(NamedTuple):
    state: State
    stack: str = ""
    breakage: str = ""
    detail: str = ""


class Grid(NamedTuple):
    columns: list[str]
    rows: dict[str, list[Cell]]  # newest release first


def model_grid(known: Evidence, model: str) -> Grid:
    catalog = known.catalog
    tasks = [e for e in catalog.task_ids if catalog.tasks[e].kinds and applies(catalog, model, e)]
    by_release = _grouped(known, "transformers")
    since = catalog.plans.release_day.since
    rows: dict[str, list[Cell]] = {
        each.version: [] for each in known.releases["transformers"][::-1] if each.date >= since
    }
    for task in tasks:
        listed = checklist(catalog, model, [task])
        passes, leader = passing(known, listed), partial(known.stacks.having, "transformers")
        alone = [e for e in known.breakages_of(listed.required) if [*e.ranges] == ["transformers"]]
        for version, cells in rows.items():
            runs = [assess(catalog, listed, each) for each in by_release[version]]
            breakage = next((e for e in alone if e.covers({"transformers": version})), None)
            failures = [
                (each.measured.id, seen)
                for each in runs
                for seen in each.failures
                if seen.outcome != "needs-gpu" and seen.check not in each.measured.flaky
            ]
            if passed := next(iter(known.stacks.ids_of(passes & leader(version))), None):
                cells.append(Cell("passed", passed))
            elif breakage:
                shown = (stack for stack, seen in failures if breakage.is_shown_by(seen))
                stack = next(shown, "")
                cells.append(
                    Cell("failed" if stack else "inferred", stack, breakage.id, breakage.error)
                )
            elif failures:  # its companions may be at fault
                cells.append(Cell("mixed", failures[0][0], "", failures[0][1].error))
            else:
                cells.append(Cell("untested"))
    return Grid(tasks, dict(_folded(rows)))


def _folded(rows: dict[str, list[Cell]]) -> Iterator[tuple[str, list[Cell]]]:
    """Neighbours that were never run, and say the same, share a row."""
    for cells, alike in groupby(rows, rows.__getitem__):
        newest, *older = alike
        yield f"{older[-1]} to {newest}" if older else newest, cells


def pair_grid(known: Evidence, pair: Pair) -> Grid:
    """By minor release. A failure counts only where the pair itself takes the blame."""
    catalog, (first, second) = known.catalog, pair.packages
    checks = [
        ProbeCase(e, "llama" if catalog.probes[e].model else "")
        for e in pair.probes
        if not catalog.probes[e].hazard
    ]
    own = {
        first,
        second,
        *(e for e, one in catalog.packages.items() if one.follows in pair.packages),
    }
    breakages = [each for each in known.breakages_of(checks) if own.issuperset(each.packages)]
    breakages = [e for e in breakages if not (e.is_predating and e.checks[0].probe == "grpo")]
    runs = defaultdict(list)
    for each in known.stacks.values():
        if {first, second} <= each.versions.keys() and not each.results.keys().isdisjoint(checks):
            runs[_minor(each.versions[first]), _minor(each.versions[second])].append(each)
    down, across = (
        _minors(known, name, {key[i] for key in runs}) for i, name in enumerate(pair.packages)
    )

    def cell(row: str, column: str) -> Cell:
        if measured := _measured(runs.get((row, column), ()), checks, breakages):
            return measured
        versions = {first: down[row], second: across[column]}
        if not known.timeline.consistent(versions):
            return Cell("declared")
        found = next((each for each in breakages if each.covers(versions)), None)
        return Cell("inferred", "", found.id, found.error) if found else Cell("untested")

    return Grid(list(across), {row: [cell(row, e) for e in across] for row in reversed(down)})


def _measured(
    stacks: Iterable[StackResults], checks: Sequence[ProbeCase], breakages: Sequence[Rule]
) -> Cell | None:
    passed, failed = None, None
    for each in stacks:
        results = [each.results[check] for check in checks if check in each.results]
        blamed = (e for e in breakages if each.id in e.stacks and any(map(e.is_shown_by, results)))
        if breakage := next(blamed, None):
            failed = Cell("failed", each.id, breakage.id, breakage.error)
        elif len(results) == len(checks) and all(
            e.outcome in ("pass", "unsupported") for e in results
        ):
            passed = Cell("passed", each.id)
    return failed._replace(state="mixed") if failed and passed else failed or passed


def _grouped(known: Evidence, package: str) -> dict[str, list[StackResults]]:
    found = defaultdict(list)
    for each in filter(known.is_released, known.stacks.values()):
        found[each.versions.get(package, "")].append(each)
    return found


def _minor(version: str) -> str:
    return ".".join(map(str, parse_version(version).release[:2]))


def _minors(known: Evidence, package: str, run: set[str]) -> dict[str, str]:
    """The last patch of each minor release since the plans begin, and of any other that was run."""
    since = known.catalog.plans.frontiers.since
    releases = (each for each in known.releases.get(package, ()) if not each.yanked)
    return {
        _minor(e.version): e.version
        for e in releases
        if e.date >= since or _minor(e.version) in run
    }
