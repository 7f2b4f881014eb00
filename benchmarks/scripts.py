"""How well reading a script predicts what running it does."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.script_runs import Ending, endings
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.scripts.api import CodeFinding, read_scripts
from hf_compat.store.files import read_runs
from hf_compat.store.records import Stack

SCRIPTS = sorted(Path(__file__).with_name("user_scripts").glob("y*.py"))
DRAWN_FROM, SEED, STACKS = "unseen-20261226-", 13, 30
_NAME_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError")
_SIGNATURE = re.compile(
    r"TypeError: (?:(\w+)\.)?[\w.]*\(\) (?:got an unexpected keyword argument '(\w+)'"
    r"|got multiple values|takes .* positional|missing \d+ required)"
)
_LOOKUP_HOOKS = ("__getattr__", "__getattribute__", "_get_module")


def drawn_stacks() -> list[Stack]:
    runs = read_runs([SHIPPED_RESULTS])
    stacks = {run.stack.name: run.stack for run in runs if run.stack.name.startswith(DRAWN_FROM)}
    names = sorted(stacks)
    random.Random(SEED).shuffle(names)
    drawn = (stacks[each] for each in names[:STACKS])
    return sorted(drawn, key=lambda each: each.versions["torch"])  # so that it is installed once


def is_name_or_signature(script: Path, ending: Ending) -> bool:
    """Of the script's own making. One library failing on another is not for this reader to find."""
    frames = [each for each in ending.frames if each[2] not in _LOOKUP_HOOKS]
    is_in_script = bool(frames) and Path(frames[-1][0]).name == script.name
    if ending.error.startswith(_NAME_ERRORS):
        return is_in_script
    if not (refusal := _SIGNATURE.match(ending.error)):
        return False
    text, owner, keyword = script.read_text(encoding="utf-8"), refusal[1], refusal[2]
    is_own_method = bool(owner) and f"class {owner}(" in text
    return is_in_script or is_own_method or bool(re.search(rf"\b{keyword}(=|\":)", text))


def names_the_cause(finding: CodeFinding, error: str) -> bool:
    """The same name must be quoted last in both errors, or both must be about the same call."""
    quoted = re.findall(r"'([\w.]+)'", error.partition(" from ")[0].partition(". Did you")[0])
    quoted = quoted or re.findall(r"(?:has no attribute |: `np\.)(\w+)", error)  # a library's words
    if quoted:
        return f"'{quoted[-1]}'" in finding.rule.error
    return error.partition("(")[0] == finding.rule.error.partition("(")[0]


def score(stacks: Sequence[Stack], scripts: Sequence[Path]) -> Iterator[str]:
    code = {script: read_scripts([script]) for script in scripts}
    counts, mistakes = Counter[str](), Counter[str]()
    for stack in stacks:
        for script, ending in endings(stack, scripts).items():
            found = code[script].findings({**stack.versions, "python": stack.python})
            certain = [each for each in found if each.certain]
            if not ending.error:
                counts.update({"passed": 1, "alarms": bool(certain), "warned": found != certain})
                mistakes.update(f"false alarm in {script.name}: {e.rule.error}" for e in certain)
            elif is_name_or_signature(script, ending):
                named = [each for each in found if names_the_cause(each, ending.error)]
                is_found = any(each.certain for each in named)
                counts.update({"failed": 1, "found": is_found, "doubted": bool(named) > is_found})
                if not is_found:
                    mistakes[f"missed in {script.name}: {ending.error.partition(' (/')[0]}"] += 1
            else:
                counts["other"] += 1
    yield f"{len(scripts)} scripts on {len(stacks)} stacks; {counts['other']} runs failed otherwise"
    yield (
        f"found {counts['found']} of {counts['failed']} failures of a name or signature"
        f" ({counts['found'] / counts['failed']:.1%}), and warned of {counts['doubted']} more"
    )
    yield (
        f"flagged {counts['alarms']} of {counts['passed']} passes"
        f" ({counts['alarms'] / counts['passed']:.1%}), and warned on {counts['warned']}"
    )
    yield from (f"{count} times {mistake}" for mistake, count in mistakes.most_common())


def measure() -> Iterator[str]:
    return score(drawn_stacks(), SCRIPTS)
