"""Fixes for real broken stacks, from the shipped evidence."""

import pytest
from packaging.version import Version
from support import LINUX

import hf_compat
from hf_compat.locations import SHIPPED_RESULTS

WHERE = {"python": "3.11", "platform": LINUX, "results": SHIPPED_RESULTS}


def lock(tasks, hold, *changes, without=()):
    answer = hf_compat.resolve(tasks=tasks, holds=hold, **WHERE)
    versions = dict(each.split("==") for each in (*answer.lock, *answer.left_to_torch, *changes))
    return {name: each for name, each in versions.items() if name not in without}


def check(versions, tasks, **options):
    text = "\n".join(f"{name}=={each}" for name, each in versions.items())
    return hf_compat.check(text=text, tasks=tasks, **WHERE, **options)


def fixed(versions, tasks, **options):
    """The versions after the fix, which `check` must not call broken."""
    answer = check(versions, tasks, **options)
    assert answer.verdict == "broken"
    upgraded = dict(each.split("==") for each in options.get("upgrade", ()))
    moved = {**answer.versions, **upgraded, **{e: c.new for e, c in answer.fix.changes.items()}}
    assert check({**versions, **moved}, tasks).findings == ()
    return {**versions, **moved}


def test_an_upgrade_to_transformers_5_takes_trl_forwards():
    before = lock("sft", "transformers==4.46.3")
    after = fixed(before, "sft", upgrade=["transformers==5.0.0"])
    assert after["transformers"] == "5.0.0"
    assert Version(after["trl"]) > Version(before["trl"])


def test_bitsandbytes_without_triton_ops_moves_on():
    before = lock("lora", "transformers==4.48.3", "bitsandbytes==0.44.1")
    assert before["triton"] == "3.2.0"
    after = fixed(before, "lora")
    assert Version(after["bitsandbytes"]) >= Version("0.45.1")
    assert after["torch"] == before["torch"]


def test_a_package_that_a_library_forgot_to_require_is_added():
    before = lock("sft", "trl==0.11.4", without=["rich"])
    after = fixed(before, "sft")
    assert {name for name in after if after[name] != before.get(name)} == {"rich"}


def test_the_fix_for_torch_load_meets_no_other_breakage():
    fixed(lock("lora", "torch==2.4.1", "transformers==4.52.4", "tokenizers==0.21.1"), "resume")


@pytest.mark.parametrize("bound", ["trl<0.12", "transformers>=4.47"])
def test_a_fix_keeps_to_the_projects_own_ranges(tmp_path, monkeypatch, bound):
    versions = lock("dpo", "transformers==4.48.3", "trl==0.11.4", "rich==13.9.4")
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "x"\ndependencies = ["{bound}"]')
    file = tmp_path / "requirements.txt"
    file.write_text("\n".join(f"{name}=={each}" for name, each in versions.items()))
    monkeypatch.chdir(tmp_path)
    changes = hf_compat.check(file, tasks="dpo", **WHERE).fix.changes
    name = bound.partition("<")[0].partition(">")[0]
    after = Version(changes[name].new if name in changes else versions[name])
    assert after < Version("0.12") if name == "trl" else after >= Version("4.47")


def test_a_fix_does_not_pin_packages_whose_versions_are_unknown():
    pins = {"transformers": "4.47.0", "trl": "0.12.1", "torch": "2.5.1", "accelerate": "1.2.0"}
    answer = check({**pins, "datasets": "3.2.0"}, "dpo", sealed=True)
    assert "numpy" in answer.unknown
    assert answer.fix.changes.keys() <= pins.keys()


OVERRIDE = """
from transformers import Trainer
class Mine(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False): ...
Mine().train()
"""
DTYPE = "import transformers\ntransformers.AutoModel.from_pretrained(name, dtype='auto')"


def test_a_fix_for_one_task_leaves_the_others_working():
    before = lock(["lora", "sft", "dpo"], "transformers==5.27.1")
    changes = check(before, (), script_text=OVERRIDE).fix.changes
    after = {**before, **{name: each.new for name, each in changes.items()}}
    assert Version(after["transformers"]) < Version("4.46")
    assert check(after, ["lora", "sft", "dpo"]).findings == ()


def test_a_keyword_that_is_too_new_moves_only_its_library():
    answer = check(lock(["lora", "sft"], "transformers==4.48.3"), (), script_text=DTYPE)
    assert answer.fix.changes.keys() == {"transformers", "huggingface-hub", "tokenizers"}


def test_a_fix_that_cannot_obey_keep_says_so():
    before = lock("train", "transformers==4.48.3")
    answer = check(before, "train", script_text=DTYPE, keep="transformers")
    assert any("keeps transformers" in each for each in answer.notes)


def test_a_fix_moves_what_was_left_open_before_a_pin(tmp_path):
    (tmp_path / "r.txt").write_text("trl==0.12.1\ntransformers>=4.46,<4.48\n")
    answer = hf_compat.check(tmp_path / "r.txt", tasks="dpo", **WHERE)
    assert (answer.verdict, "trl" in answer.fix.changes) == ("broken", False)


@pytest.mark.parametrize(
    "text",
    [OVERRIDE, DTYPE, OVERRIDE + DTYPE, "from trl import SFTTrainer\nSFTTrainer(max_seq_length=8)"],
)
@pytest.mark.parametrize("hold", ["transformers==4.48.3", "transformers==5.27.1"])
def test_check_and_resolve_agree_on_whether_there_is_a_way_out(tmp_path, text, hold):
    (tmp_path / "a.py").write_text(text)
    checked = check(lock(["lora", "sft"], hold), "sft", script=tmp_path / "a.py")
    resolved = hf_compat.resolve(tasks="sft", script=tmp_path / "a.py", **WHERE)
    has_a_way = checked.verdict != "broken" or bool(checked.fix and checked.fix.changes)
    assert has_a_way == bool(resolved.pins)
