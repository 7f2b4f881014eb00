"""How much of the plans the shipped results settle."""

from collections import Counter
from collections.abc import Iterator

import hf_compat
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.planner.dated import last_patches
from hf_compat.snapshot.library import Library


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
    known = Library([SHIPPED_RESULTS], "cpu").knowledge()
    plans = known.catalog.plans
    results = sum(len(each.results) for each in known.stacks.values())
    kinds = dict(Counter(each.kind for each in known.breakages))
    yield f"{len(known.stacks)} stacks, {results} results, derived ranges: {kinds}"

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
        if known.catalog.probed_as(model.id) == model.id
        for task in model.tasks
    }
    yield from _tally("each model with each of its tasks", cells)
