"""How well `check` foretells random stacks whose own runs it has not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_compat.answers import Question
from hf_compat.catalog.checklist import PLAINEST_MODEL, checklist
from hf_compat.catalog.loading import load_catalog
from hf_compat.commands.resolve.best import as_run
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.question.make_judge import judge_for
from hf_compat.snapshot.compile import declared, laid_over
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.files import read_releases, read_runs
from hf_compat.store.records import Run
from hf_compat.store.results import StackResults, measurements
from hf_compat.verdict.assessment import assess
from hf_compat.verdict.judge import Judgement

TASKS = ("lora", "sft", "dpo")


class Trial(NamedTuple):
    measured: StackResults
    judgement: Judgement
    passed: bool


def split(runs: Sequence[Run], sample: str) -> tuple[Evidence, list[StackResults]]:
    """Later runs are left out too, since the sample's failures may have prompted them."""
    catalog = load_catalog()
    prefix = f"{sample}-{catalog.plans.drift.samples[sample].seed}-"
    held_out = [run for run in runs if run.stack.name.startswith(prefix)]
    stacks = measurements(catalog, held_out, "cpu")
    end = max(each.time for run in held_out for each in run.observations)
    earlier = (
        Run(run.stack, tuple(each for each in run.observations if each.time < end))
        for run in runs
        if run.stack.id not in stacks
    )
    below = declared(catalog, read_releases([SHIPPED_RESULTS]))
    known = Evidence(laid_over(below, catalog, {}, earlier, "cpu"), catalog, "cpu")
    return known, list(stacks.values())


def trials(known: Evidence, stacks: Sequence[StackResults], *tasks: str) -> Iterator[Trial]:
    """Leaves out a stack that neither passed nor failed, as when it needs a GPU."""
    listed = checklist(known.catalog, PLAINEST_MODEL, tasks)
    for measured in stacks:
        result, stack = assess(known.catalog, listed, measured), measured.stack
        failed = any(each.outcome != "needs-gpu" for each in result.failures)
        if failed or len(result.passes) == len(listed.required):
            target = (stack.python, True, stack.platform)
            judge = judge_for(known, Question(PLAINEST_MODEL, tasks, None, None, {}, *target))
            yield Trial(measured, judge.judge(as_run(measured)), not failed)


def scores(found: Sequence[Trial]) -> Iterator[str]:
    said = Counter((e.passed, e.judgement.outlook or e.judgement.verdict) for e in found)
    passing = sum(each.passed for each in found)
    shares = {
        "failures called broken": (said[False, "broken"], len(found) - passing),
        "passes called broken": (said[True, "broken"], passing),
        "verified that pass": (
            said[True, "verified"],
            said[True, "verified"] + said[False, "verified"],
        ),
        "likely that pass": (said[True, "likely"], said[True, "likely"] + said[False, "likely"]),
        "passes verified or likely": (said[True, "verified"] + said[True, "likely"], passing),
    }
    for name, (count, among) in shares.items():
        yield f"{name}: {count} of {among}" + (f" ({count / among:.1%})" if among else "")


def measure(
    runs: Sequence[Run] = (), samples: Sequence[str] = ("holdout", "unseen", "spread")
) -> Iterator[str]:
    runs = runs or read_runs([SHIPPED_RESULTS])
    for sample in samples:
        known, stacks = split(runs, sample)
        yield f"{sample}: {len(stacks)} stacks, judged from {len(known.stacks)} others"
        for line in scores(list(trials(known, stacks, *TASKS))):
            yield f"{sample}, all three tasks at once, {line}"
        for line in scores([each for task in TASKS for each in trials(known, stacks, task)]):
            yield f"{sample}, each task by itself, {line}"
