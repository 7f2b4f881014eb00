"""Which of a project's versions `check` and `resolve` take."""

import pytest
from support import LINUX, WHOLE, check_json, compat, pins_file, resolve_json

import hf_compat

QUESTION = ("--task=lora", "--python=3.11", f"--platform={LINUX}")
PROJECT = f"""
[project]
name = "train"
dependencies = {[f"{name}=={version}" for name, version in WHOLE.items()]}
optional-dependencies = {{ Train_Extra = ["trl==0.14.0"], data = ["datasets==3.2.0"] }}
[dependency-groups]
zero = ["deepspeed==0.16.3"]
"""
OPTIONAL = {"trl", "datasets", "deepspeed"}


@pytest.fixture(autouse=True)
def offline_project(tmp_path, monkeypatch, offline_uv):
    (tmp_path / ".git").mkdir()
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    monkeypatch.chdir(tmp_path)


def chosen(*arguments):
    return check_json(*QUESTION, *arguments)[1]["versions"].keys() & OPTIONAL


def test_extras_and_groups_are_chosen_by_options_or_keywords():
    assert chosen() == set()
    assert chosen("--extra=train-extra,DATA", "--group=zero") == OPTIONAL
    assert hf_compat.check(extras="data", tasks="lora").versions.keys() & OPTIONAL == {"datasets"}


def test_the_settings_choose_only_in_the_projects_own_files(tmp_path):
    (tmp_path / "pyproject.toml").write_text(PROJECT + "[tool.compat]\nextras = ['data']\n")
    assert chosen() == chosen("-r", "pyproject.toml") == {"datasets"}
    assert chosen("--group=zero") == {"deepspeed"}
    assert chosen("-r", pins_file(tmp_path / "pasted.txt")) == set()


def test_a_baseline_may_predate_an_extra(tmp_path):
    old = pins_file(tmp_path / "old.txt")
    _, answer = check_json(*QUESTION, "--extra=data", "--baseline", old)
    assert answer["baseline"]["changes"]["datasets"] == {"from": None, "to": "3.2.0"}


def test_resolve_holds_an_extra(tmp_path):
    (tmp_path / "setup.cfg").write_text("[options.extras_require]\nold = transformers==4.48.3\n")
    _, answer = resolve_json("-r", "setup.cfg", "--extra=old")
    assert answer["pins"]["transformers"] == "4.48.3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check --extra=tain", "--extra tain is not in pyproject.toml, which has --extra data"),
        ("resolve -r pyproject.toml --group=dev", "--group dev is not in pyproject.toml"),
        ("resolve --extra=data", "give -r FILE"),
    ],
)
def test_an_unknown_extra_or_group_is_an_error(arguments, words):
    done = compat(*arguments.split())
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_cpu_build_of_torch_is_verified_without_triton():
    lock = hf_compat.resolve(python="3.11", platform=LINUX).lock
    text = "".join(f"{pin}{'+cpu' * pin.startswith('torch==')}\n" for pin in lock)
    code, answer = check_json("-r", "-", *QUESTION, input=text)
    assert (code, "triton" in answer["versions"]) == (0, False)


def test_offline_the_pins_among_ranges_are_still_checked():
    mixed = "transformers==4.48.3\ntokenizers==0.19.1\npeft>=0.10\ntorch\n"
    code, answer = check_json("-r", "-", *QUESTION, input=mixed)
    assert (code, {"peft", "torch"} <= set(answer["unknown"])) == (1, True)
    assert check_json("-r", "-", *QUESTION, input=mixed.replace("0.19.1", "0.21.0"))[0] == 3
    done = compat("check", "-r", "-", *QUESTION, input="peft>=0.10\n")
    assert (done.returncode, "cannot work out" in done.stderr) == (2, True)
