"""How much of the plans the shipped results settle."""

from collections import Counter
from collections.abc import Iterator

import hf_compat
from hf_compat.catalog.checklist import ProbeCase, checklist
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.plans.dated import last_patches
from hf_compat.plans.schedule import all_stacks
from hf_compat.rules.binaries import minor_of
from hf_compat.rules.model_types import PACKAGE, first_release
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.files import read_runs
from hf_compat.verdict.assessment import passing
from hf_compat.versions import PYTHON

_FIRST = "their first release"


def _verdict(model: str, tasks: list[str], *holds: str) -> str:
    return hf_compat.resolve(
        model, tasks, holds=holds, platform="linux-x86_64", results=SHIPPED_RESULTS
    ).verdict


def _tally(what: str, verdicts: dict[str, str]) -> Iterator[str]:
    yield f"{what}: {dict(Counter(verdicts.values()))}"
    for verdict in ("broken", "untested"):
        if names := [name for name, each in verdicts.items() if each == verdict]:
            yield f"  {verdict}: {', '.join(names)}"


def measure() -> Iterator[str]:
    known = ResultStore([SHIPPED_RESULTS], "cpu").evidence()
    plans = known.catalog.plans
    results = sum(len(each.results) for each in known.stacks.values())
    kinds = dict(Counter(each.kind for each in known.breakages))
    yield f"{len(known.stacks)} stacks, {results} results, derived ranges: {kinds}"

    yield _suspects(known)

    pythons = Counter(each.stack.python for each in known.stacks.values())
    yield f"stacks by Python: {dict(pythons)}"

    pins = [
        f"{package}=={release.version}"
        for package in (*plans.release_day.every_patch, *plans.release_day.every_minor)
        if package in plans.requires
        for release in last_patches(known.timeline, package)
    ]
    held = {pin: _verdict("llama", ["lora", "sft"], pin) for pin in pins}
    yield from _tally("lora and sft with a minor release's last patch held", held)
    cells = {
        f"{model.id} {task}": _verdict(model.id, [task])
        for model in hf_compat.list_models()
        if model.id in known.catalog.families and known.catalog.probed_as(model.id) == model.id
        for task in model.tasks
    }
    yield from _tally("each family with each of its tasks", cells)
    yield from _architectures(known)
    yield from _torch_and_python(known)
    yield from _plans(known)


def _suspects(known: Evidence) -> str:
    """Of the rules that runs have shown, for any model."""
    probes = {e.probe for e in checklist(known.catalog, "llama", ("lora", "sft", "dpo")).required}
    rules = [
        each
        for each in known.breakages
        if each.kind == "breakage" and any(case.probe in probes for case in each.checks)
    ]
    doubted = sum(bool(each.suspects) for each in rules)
    return f"rules for lora, sft or dpo that have a suspect: {doubted} of {len(rules)}"


def _passed(known: Evidence, model: str, *tasks: str) -> int:
    return passing(known, checklist(known.catalog, model, tasks)) & ~known.stacks.pruned


def _architectures(known: Evidence) -> Iterator[str]:
    models = {name: each for name, each in known.catalog.models.items() if each.from_defaults}
    releases = [each.version for each in known.releases[PACKAGE]]
    last_of_4 = [each for each in releases if each.startswith("4.")][-1]
    for what in (releases[-1], last_of_4, _FIRST):
        versions = {
            name: first_release(model.model_type) if what == _FIRST else what
            for name, model in models.items()
        }
        verdicts = {name: _lora_on(known, name, each) for name, each in versions.items() if each}
        yield from _tally(f"lora for {len(verdicts)} architectures on {what}", verdicts)


def _lora_on(known: Evidence, model: str, version: str) -> str:
    stacks, column = (
        known.stacks.having(PACKAGE, version),
        known.stacks.column(ProbeCase("lora", model)),
    )
    if stacks & _passed(known, model, "lora"):
        return "verified"
    if stacks & column.unsupported:
        return "too old"
    return "did not pass" if stacks & (column.passed | column.unmet) else "not run"


def _torch_and_python(known: Evidence) -> Iterator[str]:
    matrix, passed = known.stacks, _passed(known, "llama", "lora", "sft", "dpo")
    for python in known.catalog.plans.pythons:
        stacks = passed & matrix.having(PYTHON, python)
        minors = {minor_of(e): 0 for e, mask in matrix.versions("torch").items() if mask & stacks}
        yield f"lora, sft and dpo pass on Python {python} with torch {', '.join(minors)}"


def _plans(known: Evidence) -> Iterator[str]:
    """By name, so a stack whose checks had all run under another name counts as not run."""
    names = {run.stack.name for run in read_runs([SHIPPED_RESULTS])}
    planned, ran = Counter[str](), Counter[str]()
    for name, spec in all_stacks(known.catalog, known.releases).items():
        planned[spec.tags[0]] += 1
        ran[spec.tags[0]] += name in names
    yield "stacks run, by plan: " + ", ".join(f"{e} {ran[e]} of {planned[e]}" for e in planned)
