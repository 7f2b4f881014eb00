"""The fix, against trying every stack of a small universe."""

from itertools import product

from support import LINUX

from hf_compat.answers import Question
from hf_compat.environment import Environment, Target
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.question.make_judge import judge_for
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.solver.fix import find_fix

KNOWN = ResultStore([SHIPPED_RESULTS], "cpu").evidence()
JUDGE = judge_for(KNOWN, Question("llama", ("lora", "dpo"), None, None, {}, "3.11", True, LINUX))
UNIVERSE = {
    "transformers": ["4.45.2", "4.46.3", "4.47.1"],
    "trl": ["0.11.4", "0.12.2", "0.13.0"],
    "peft": ["0.13.2", "0.18.0"],
    "accelerate": ["0.27.2", "1.2.1"],
}
BASE = {
    "torch": "2.5.1", "triton": "3.1.0", "datasets": "3.2.0", "numpy": "2.2.0", "rich": "13.9.4",
    "pyarrow": "18.1.0", "fsspec": "2024.9.0", "huggingface-hub": "0.27.0", "safetensors": "0.4.5",
    "setuptools": "75.6.0",
}  # fmt: skip
# The project's own bounds keep the fix inside the universe's ranges.
BOUNDS = tuple(f"{name}>={each[0]},<={each[-1]}" for name, each in UNIVERSE.items())


def judged(choice):
    pins = dict(zip(UNIVERSE, choice, strict=True))
    pins["tokenizers"] = "0.21.0" if pins["transformers"] >= "4.47" else "0.20.3"
    return JUDGE.judge(Environment("", Target("3.11", LINUX), BASE | pins, bounds={"": BOUNDS}))


ALL = {choice: judged(choice) for choice in product(*UNIVERSE.values())}
WORKING = [choice for choice, each in ALL.items() if each.outlook != "unknown" and not each.faults]


def extra_moves(start):
    def moves(choice):
        return sum(old != new for old, new in zip(start, choice, strict=True))

    fixed = find_fix(JUDGE, ALL[start], ())
    assert (fixed.faults, fixed.outlook != "unknown") == ([], True)
    return moves([fixed.setup.versions[name] for name in UNIVERSE]) - min(map(moves, WORKING))


def test_a_fix_is_always_found_and_is_nearly_always_the_smallest():
    """The search is greedy, so it may move one library more than the best stack would."""
    extra = [extra_moves(start) for start, each in ALL.items() if each.faults]
    assert len(extra) > 15
    assert (max(extra) <= 1, extra.count(1) <= 2) == (True, True)
