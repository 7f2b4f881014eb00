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
