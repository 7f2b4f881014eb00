"""The symbol index against `import` and `inspect.signature`, on installed releases."""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.loading import load_catalog
from hf_compat.index.lookup import Index
from hf_compat.index.view import Symbol, View
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.runner.environments import install_fresh
from hf_compat.store.files import read_runs
from hf_compat.store.records import Stack
from hf_compat.store.results import measurements

SEED = 13
TORCHES = ("2.1.2", "2.5.1", "2.7.1", "2.9.1")
PACKAGES = ("transformers", "trl", "peft", "accelerate", "datasets")
MODULES = 80  # of each release, beside its top one
INSPECTOR = Path(__file__).with_name("inspecting.py")


def sample(rng: random.Random) -> Iterator[Stack]:
    """For each torch, a stored stack in which the packages import. No release comes twice."""
    stacks = measurements(load_catalog(), read_runs([SHIPPED_RESULTS]), "cpu")
    checks, taken = [ProbeCase(f"import-{each}", "") for each in PACKAGES], set[str]()
    for torch in TORCHES:
        fitting = [
            each.stack
            for _, each in sorted(stacks.items())
            if (each.stack.python, each.versions.get("torch")) == ("3.11", torch)
            and all(map(each.passed, checks))
            and taken.isdisjoint(each.stack.lock)
        ]
        yield (stack := rng.choice(fitting))
        taken |= {f"{each}=={stack.versions[each]}" for each in PACKAGES}


def listed(index: Index, package: str, version: str, rng: random.Random) -> dict[str, list[str]]:
    """Some public modules, with the public names that the index gives each."""
    opened = index.open(package, version)
    assert opened
    file, bit = opened
    public = [
        module
        for module in file.modules(package)
        if "._" not in module and any(mask & bit for mask, _ in file.rows(module).get("", ()))
    ]
    return {
        module: [
            name
            for name, rows in file.rows(module).items()
            if name.isidentifier() and name[0] != "_"
            if any(mask & bit and "maybe" not in (e.kind, *e.flags.split()) for mask, e in rows)
        ]
        for module in (package, *rng.sample(public, min(MODULES, len(public))))
    }


def _parameters(view: View, symbol: Symbol) -> list[list[Any]] | None:
    if not (signature := view.signature(symbol)):
        return None
    return [list(each) for each in signature.parameters]


def compare(view: View, seen: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """What was compared, the outcome, and the name. `seen` is from inspecting.py."""
    for dotted, (is_there, parameters) in seen.items():
        module, _, path = dotted.partition(":")
        lookup = view.module(module)
        for name in path.split("."):
            lookup = view.member(lookup.found, name) if lookup.found else lookup
        if lookup.status == "unknown":
            yield "names", "unknown", dotted
        elif bool(lookup.found) != is_there:
            yield "names", "wrongly missing" if is_there else "wrongly present", dotted
        else:
            yield "names", "agree", dotted
        if parameters is not None and lookup.found:
            ours = _parameters(view, lookup.found)
            outcome = "unknown" if ours is None else "agree" if ours == parameters else "differ"
            yield "signatures", outcome, dotted


def observe(stack: Stack, asked: dict[str, list[str]]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        python, output = install_fresh(stack, Path(folder, "stack")), Path(folder, "seen.json")
        question = json.dumps(asked).encode()
        command = [str(python), "-I", str(INSPECTOR), str(output)]
        done = subprocess.run(command, input=question, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.decode(errors="replace")[-2000:])
        return dict(json.loads(output.read_bytes()))


def measure(*, details: bool = False) -> Iterator[str]:
    rng, index, totals = random.Random(SEED), Index(), Counter[tuple[str, str]]()
    for stack in list(sample(rng)):
        asked: dict[str, list[str]] = {}
        for package in PACKAGES:
            asked |= listed(index, package, stack.versions[package], rng)
        yield ", ".join(f"{each} {stack.versions[each]}" for each in PACKAGES)
        for what, outcome, name in compare(index.at(stack.versions), observe(stack, asked)):
            totals[what, outcome] += 1
            if details and outcome != "agree":
                yield f"{what}, {outcome}: {name}"
    for what in ("names", "signatures"):
        counts = {outcome: count for (each, outcome), count in totals.items() if each == what}
        parts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
        yield f"{what}: {counts['agree'] / sum(counts.values()):.2%} agree ({parts})"


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in measure(details=True))
