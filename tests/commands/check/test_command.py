"""`check` as a command: its formats and settings, the action, and real runs."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from support import ROOT, WHOLE, check_json, compat, pins_file, run_of, save, stack
from uv import find_uv_bin

ERROR = "TypeError: 100% <b>wrong</b> {0} [a](b) `x` @me\r::error::more"
UNSEEN = "datasets==2.19.0\nnumpy==2.0.1\npyarrow==17.0.0\nsetuptools==75.1.0\n"


@pytest.fixture
def project(tmp_path):
    failing = run_of(stack(**WHOLE), outcomes={"lora": "fail"}, error=ERROR)
    save(tmp_path / "store", failing)
    pins_file(tmp_path / "a,b: c.txt")
    (tmp_path / "pyproject.toml").write_text(
        '[tool.compat]\ntasks = ["lora"]\nrequirements = "a,b: c.txt"\n'
    )
    return lambda *more, **options: compat(
        "check", "--results=store", *more, cwd=tmp_path, **options
    )


def test_settings_come_from_pyproject_and_options_overrule_them(project):
    answer = json.loads(project("--format=json").stdout)
    assert (answer["verdict"], answer["tasks"], answer["schema"]) == ("broken", ["lora"], 1)
    assert {"id", "packages", "error", "basis"} <= answer["findings"][0].keys()
    assert answer["fix"]["changes"]["transformers"].keys() == {"from", "to"}
    assert project("--task=generate").stdout.startswith("verified: llama, generate")


def test_annotations_point_at_the_line_and_an_error_stays_text(project, tmp_path):
    env = {**os.environ, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "GITHUB_WORKSPACE": ""}
    done = project("--format=github", env=env)
    (error,) = (line for line in done.stdout.splitlines() if line.startswith("::error"))
    assert ",file=a%2Cb%3A c.txt,line=1::TypeError: 100%25 <b>" in error
    summary = (tmp_path / "summary").read_text()
    assert "`` TypeError: 100% <b>wrong</b> {0} [a](b) `x` @me?::error::more ``" in summary
    assert (done.returncode, summary) == (1, project("--format=markdown").stdout + "\n")


def test_sarif_points_at_the_requirement(project):
    (run,) = json.loads(project("--format=sarif").stdout)["runs"]
    result = run["results"][0]
    assert (result["level"], result["ruleId"]) == ("error", run["tool"]["driver"]["rules"][0]["id"])
    assert r"{{0}} \[a\](b)" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2Cb%3A%20c.txt"},
        "region": {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 21},
    }
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_an_answer_of_resolve_passes_check():
    question = ("--model=internlm2", "--task=lora", "--platform=linux-x86_64")
    for form in ("requirements", "constraints"):
        written = compat("resolve", *question, f"--format={form}").stdout
        assert check_json("-r", "-", *question, input=written)[0] == 0


def test_the_actions_step_passes_its_inputs_as_words(tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    (step,) = (each for each in action["runs"]["steps"] if each.get("id") == "check")
    pins_file(tmp_path / "my pins.txt", tokenizers="0.20.3")
    env = dict.fromkeys(step["env"], "") | {
        "COMPAT": f"{os.path.dirname(sys.executable)}/compat",
        "COMPAT_HOME": str(tmp_path / "home"),
        "REQUIREMENTS": "my pins.txt\n",
        "TASKS": "lora",
        "ACCEPT": "likely",
        "PATH": os.environ["PATH"],
    }
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "file=my pins.txt,line=1::transformers 4.48.3 requires tokenizers" in done.stdout

    lock = (ROOT / "docs/examples/checking/working.txt").read_text()
    (tmp_path / "my pins.txt").write_text(lock.replace("==4.47.1", "==4.47.0"))
    for accept, code in (("", 3), ("likely", 0)):
        env |= {"ACCEPT": accept, "PYTHON": "3.11"}
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stdout


@pytest.mark.stack
def test_run_measures_an_unseen_stack_proves_its_fix_and_remembers(tmp_path):
    (tmp_path / "r.txt").write_text(UNSEEN)
    arguments = ("-r", tmp_path / "r.txt", "--task=datasets", "--python=3.10")
    code, answer = check_json(*arguments, "--run")
    assert (code, answer["findings"][0]["basis"], answer["fix"]["verdict"]) == (
        1,
        "observed",
        "verified",
    )
    assert check_json(*arguments) == (code, answer)


@pytest.mark.stack
def test_run_probes_an_environment_in_place_with_the_users_script(tmp_path):
    env, uv = tmp_path / "env", find_uv_bin()
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, env], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", env, "datasets==3.5.1"], check=True)
    before = sorted(env.rglob("*"))
    arguments = ("--env", env, "--task=datasets")
    assert check_json(*arguments)[0] == 3
    (tmp_path / "smoke.py").write_text("import datasets\ndatasets.no_such_name\n")
    code, answer = check_json(*arguments, "--run", "--script", tmp_path / "smoke.py")
    assert (code, answer["findings"][0]["id"], answer["stack_verdict"]) == (1, "script", "verified")
    assert "no_such_name" in answer["findings"][0]["error"]
    for text, expected in {
        "import datasets": 0,
        "import sys\nif sys.argv[1:]:\n    from datasets import load_metric": 1,
        "open('data/train.jsonl')": 3,
    }.items():
        (tmp_path / "smoke.py").write_text(text)
        assert check_json(*arguments, "--run", "--script", tmp_path / "smoke.py")[0] == expected
    assert check_json(*arguments)[0] == 0
    assert sorted(env.rglob("*")) == before


@pytest.mark.stack
def test_resolve_run_finds_a_stack_for_a_release_that_never_ran(tmp_path):
    (tmp_path / "r.txt").write_text("datasets==3.3.1\nrequests\n")
    arguments = ("resolve", "--task=datasets", "-r", tmp_path / "r.txt", "--results", tmp_path)
    done = compat(*arguments, "--run", "--format=constraints")
    assert (done.returncode, "datasets==3.3.1\n" in done.stdout) == (0, True), done.stderr
    assert compat(*arguments).returncode == 0
