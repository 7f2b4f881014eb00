"""`diagnose` on symbols that are broken for real, and on errors that no version causes.

The truth comes from inspecting installed releases, and never from the index.
"""

import json
import os
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.version import Version

import hf_compat
from benchmarks.unrelated import SCRIPTS
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.runner.environments import install_fresh
from hf_compat.store.files import read_runs
from hf_compat.store.records import Stack

SEED = 6
STACKS = [f"transformers-{each}" for each in ("4.40.2", "4.46.3", "4.52.4", "4.57.6", "5.6.2")]
TORCH_OF = "transformers-4.52.4"  # all stacks share its torch, so that one is downloaded
ROOTS = ["transformers", "trl", "peft", "accelerate", "datasets", "huggingface_hub"]
LOADED = "transformers.Trainer,trl.SFTTrainer,trl.DPOTrainer,trl.GRPOTrainer,huggingface_hub.HfApi"
EACH_KIND, UNRELATED = 20, 50
KINDS = {
    "module": "ModuleNotFoundError: No module named '{root}\\.",
    "name": "ImportError: cannot import name '{name}'",
    "attribute": "AttributeError: .* has no attribute '{name}'",
    "keyword": "TypeError: .* unexpected keyword argument '{name}'",
    "arguments": "TypeError: .* positional arguments? but",
}


class Broken(NamedTuple):
    kind: str
    package: str
    installed: str  # the release that lacks the symbol
    direction: str  # towards one that has it
    traceback: str


class Installed:
    def __init__(self, stack: Stack, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.versions, self._in, self._out = stack.versions, process.stdin, process.stdout
        listed = json.loads(self._out.readline())
        self.symbols = {(kind, owner, name): root for kind, owner, name, root in listed}

    def run(self, script: str) -> str:
        print(json.dumps(script), file=self._in, flush=True)
        return str(json.loads(self._out.readline()))


def _with_torch_of(stack: Stack, other: Stack) -> Stack:
    parts = ("torch", "triton", "nvidia-", "sympy")
    kept = (each for each in stack.lock if not each.startswith(parts))
    return replace(stack, lock=(*kept, *(each for each in other.lock if each.startswith(parts))))


@contextmanager
def installed_stacks(scratch: Path) -> Iterator[list[Installed]]:
    stacks = {each.stack.name: each.stack for each in read_runs([SHIPPED_RESULTS])}
    worker = [Path(__file__).with_name("in_a_stack.py"), ",".join(ROOTS), LOADED]
    settings = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(scratch / "home")}
    with ExitStack() as processes:
        found = []
        for name in STACKS:
            stack = _with_torch_of(stacks[name], stacks[TORCH_OF])
            process = subprocess.Popen(
                [str(e) for e in (install_fresh(stack, scratch / name), "-P", *worker)],
                cwd=scratch / name,
                env=settings,
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            found.append(Installed(stack, processes.enter_context(process)))
        yield found


def _script(kind: str, owner: str, name: str) -> str:
    if kind in ("module", "name"):
        return f"import {owner}.{name}" if kind == "module" else f"from {owner} import {name}"
    module, _, path = owner.partition(":")
    top, _, method = path.partition(".")
    start = f"from {module} import {top}\n"
    if kind == "attribute" or method:
        start += f"thing = object.__new__({top})\n"
    if kind == "attribute":
        return f"{start}thing.{name}"
    arguments = f"{name}=None" if kind == "keyword" else ", ".join(["None"] * int(name))
    return f"{start}{f'thing.{method}' if method else top}({arguments})"


def broken_symbols(stacks: Sequence[Installed], source: random.Random) -> Iterator[Broken]:
    """A package, two stacks, and a symbol that the first has and the second lacks."""
    for kind, error in KINDS.items():
        drawn: set[tuple[str, ...]] = set()
        while len(drawn) < EACH_KIND:
            root, (has, lacks) = source.choice(ROOTS), source.sample(stacks, 2)
            package = root.replace("_", "-")
            theirs, mine = has.versions[package], lacks.versions[package]
            owners = {owner for _, owner, _ in lacks.symbols}
            differences = [
                each
                for each, definer in has.symbols.items()
                if (each[0], definer) == (kind, root) and each[1] in owners
                if each not in lacks.symbols and each not in drawn
            ]
            if theirs == mine or not differences:
                continue
            symbol = source.choice(differences)
            traceback = lacks.run(_script(*symbol))
            if re.search(error.format(root=root, name=symbol[2]), traceback):
                drawn.add(symbol)
                direction = "up" if Version(theirs) > Version(mine) else "down"
                yield Broken(kind, package, mine, direction, traceback)


def unrelated_errors(stacks: Sequence[Installed], source: random.Random) -> Iterator[str]:
    """The scripts, and then real symbols with two letters swapped."""
    yield from (source.choice(stacks).run(each) for each in SCRIPTS)
    while True:
        stack, kind = source.choice(stacks), source.choice(list(KINDS)[:4])
        _, owner, name = source.choice([each for each in stack.symbols if each[0] == kind])
        at = source.randrange(len(name))
        typo = name[:at] + name[at : at + 2][::-1] + name[at + 2 :]
        if typo != name and typo.isidentifier():
            traceback = stack.run(_script(kind, owner, typo))
            if typo in traceback.strip().rpartition("\n")[2]:
                yield traceback


def directions(broken: Broken, header: str = "") -> list[str]:
    """The first match's moves of the package, as they would be from the installed release."""
    matches = hf_compat.diagnose(header + broken.traceback).matches
    if not matches or broken.package not in matches[0].packages:
        return []
    pattern = rf"(?<![\w-]){broken.package} (up|down|from \S+) to (\d[\w.]*\w)"
    found = []
    for said, release in re.findall(pattern, matches[0].fix):
        real = "up" if Version(release) > Version(broken.installed) else "down"
        found.append(real if said == real or said.startswith("from") else "another's")
    return found


def scores(broken: Sequence[Broken], unrelated: Sequence[str]) -> Iterator[str]:
    for label, header in (("the traceback alone", ""), ("and its version", "{}=={}\n")):
        moves = [directions(e, header.format(e.package, e.installed)) for e in broken]
        right = [(e, ways) for e, ways in zip(broken, moves, strict=True) if e.direction in ways]
        kinds = Counter(each.kind for each, _ in right)
        yield (
            f"{label}: {len(right)} of {len(broken)} get the package and direction "
            f"({', '.join(f'{kind} {kinds[kind]}' for kind in KINDS)}); "
            f"{sum(e.direction == ways[0] for e, ways in right)} get it as the first move; "
            f"{sum(not each for each in moves)} get no move"
        )
    matched = sum(bool(hf_compat.diagnose(each).matches) for each in unrelated)
    yield f"unrelated tracebacks: {matched} of {len(unrelated)} get a match"


def draw(stacks: Sequence[Installed], seed: int) -> tuple[list[Broken], list[str]]:
    source = random.Random(seed)
    broken, errors = list(broken_symbols(stacks, source)), unrelated_errors(stacks, source)
    unrelated = [next(errors) for _ in range(UNRELATED)]
    assert all(unrelated), "a script that should fail did not"
    return broken, unrelated


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, installed_stacks(Path(folder)) as stacks:
        drawn = draw(stacks, SEED)
    yield from scores(*drawn)
