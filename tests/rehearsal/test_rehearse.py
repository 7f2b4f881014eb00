"""`compat rehearse` on a small project, with real libraries."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from stacks import python_of
from support import compat

from benchmarks.rehearsing import write_project
from hf_compat.runner import uv

pytestmark = pytest.mark.stack


@pytest.fixture
def project(tmp_path):
    folder = write_project(tmp_path / "project")
    (folder / ".git").mkdir()
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def rehearse(project, *command, year=2025, options=(), **settings):
    arguments = ("rehearse", "--format=json", "--env", python_of(year), *options, "--", *command)
    done = compat(*arguments, cwd=project, **settings)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def contents(folder):
    return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}


def test_a_pass_shows_the_rows_harms_nothing_and_counts_until_the_code_changes(project):
    def checked(year=2025):
        arguments = ("check", "--format=json", "--env", python_of(year), "--script=train.py")
        return json.loads(compat(*arguments, cwd=project).stdout)["verdict"]

    (project / "adapter").mkdir()
    (project / "adapter/adapter_model.safetensors").write_text("a week of training")
    before = contents(project)
    assert checked() == "untested"
    code, answer = rehearse(project, "python", "train.py")
    record = answer["record"]
    assert (code, len(record["steps"]), record["trained_rows"]) == (0, 3, 24)
    (prompt_counts, prompt), (answer_counts, words) = record["rows"][0]["text"]
    assert (prompt_counts, answer_counts) == (False, True)
    assert prompt.startswith("Question:") and words.endswith("</s>")
    assert record["settings"]["bf16"] is True
    assert {"what": "bf16=True", "by": "float32"} in answer["replaced"]
    assert contents(project) == before
    assert (checked(), checked(2026)) == ("verified", "untested")
    resolved = json.loads(
        compat("resolve", "--format=json", "--script=train.py", cwd=project).stdout
    )
    assert (resolved["verdict"], resolved["pins"]["transformers"]) == ("verified", "4.48.3")
    edit(project / "train.py", "1e-3", "2e-3")
    assert checked() == "untested"


def test_an_upgrade_that_changes_the_dtype_is_named_and_does_not_count(project):
    options = ["--baseline", python_of(2025)]
    code, answer = rehearse(project, "python", "train.py", year=2026, options=options)
    assert (code, [each for each in answer["changes"] if each["matters"]]) == (0, [])
    edit(project / "train.py", ", torch_dtype=torch.float32", "")
    code, answer = rehearse(project, "python", "train.py", year=2026, options=options)
    [change] = [each for each in answer["changes"] if each["matters"]]
    assert (code, change["kind"]) == (1, "dtype")
    assert change["location"] == {"file": "train.py", "line": 8}
    checked = compat("check", "--env", python_of(2026), "--script=train.py", cwd=project)
    assert checked.returncode != 0


def test_a_loop_is_left_and_what_follows_it_runs(project):
    code, answer = rehearse(
        project, "python", "loop.py", env={**os.environ, "COMPAT_NO_OVERLAY": "1"}
    )
    assert (code, [each["folder"] for each in answer["record"]["saved"]]) == (0, ["trained"])
    assert not (project / "trained").exists()


def test_a_loops_batches_are_cut_only_where_they_take_too_much_memory(project):
    (project / "wide.py").write_text(
        """import time, torch
layer = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
for rows in torch.utils.data.DataLoader(torch.ones(90, 4), batch_size=30):
    activations = torch.ones(len(rows), 15_000_000)
    time.sleep(len(rows) / 15)
    layer(rows).sum().backward()
    optimizer.step()
"""
    )
    code, answer = rehearse(project, "python", "wide.py", options=["--memory=1500M"])
    assert code == 0
    assert {"what": "a loop's batches", "by": "their first two rows"} in answer["replaced"]


def test_a_shell_script_starts_two_ranks(project):
    (project / "run.sh").write_text("N=8\ntorchrun --nproc_per_node $N \\\n train.py | tee log\n")
    code, answer = rehearse(project, "bash", "run.sh")
    assert (code, answer["record"]["ranks"]) == (0, 2)


def test_a_launcher_puts_the_rank_before_the_scripts_own_arguments(project):
    (project / "last.py").write_text("import sys\nraise ValueError(sys.argv[1:])")
    _, answer = rehearse(project, "deepspeed", "--num_gpus=1", "last.py", "a.yaml")
    assert answer["findings"][0]["error"] == "ValueError: ['--local_rank=0', 'a.yaml']"


def test_a_crash_after_training_is_found_in_its_notebook_cell(project):
    sources = ["!pip install x\n%cd .", (project / "train.py").read_text(), "x = 1\nmodel.no_such"]
    cells = [{"cell_type": "code", "source": each} for each in sources]
    (project / "a.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    code, answer = rehearse(project, "a.ipynb")
    [finding] = answer["findings"]
    assert (code, finding["location"]) == (1, {"file": "a.ipynb", "line": 2, "cell": 3})


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("len(prompt) + answer", "len(prompt + answer)", "no-labels"),
        ("**kwargs)\n\n", "**kwargs) * float('nan')\n\n", "not-finite"),
        ("1e-3", "0.0", "nothing-learned"),
        ("trainer.train()", "trainer.train()\nmodel.state_dict = lambda: {}", "bad-save"),
    ],
)
def test_silent_failures_fail(project, old, new, found):
    edit(project / "train.py", old, new)
    code, answer = rehearse(project, "python", "train.py")
    assert (code, [each["id"] for each in answer["findings"]]) == (1, [found])


def test_a_model_that_cannot_be_had_is_named_and_another_can_stand_in(project):
    edit(project / "loop.py", '"model"', '"/weights/llama"')
    code, answer = rehearse(project, "python", "loop.py")
    assert code == 3
    assert "/weights/llama" in answer["obstacle"] and "--model" in answer["obstacle"]
    assert rehearse(project, "python", "loop.py", options=["--model=model"])[0] == 0


def test_what_a_gpu_run_would_show_the_code_is_there(project):
    (project / "zero.yaml").write_text("distributed_type: DEEPSPEED\nnum_processes: 1")
    (project / "reads.py").write_text(
        """import os, sys, accelerate, transformers
args = transformers.TrainingArguments("/no-such-top/out", bf16=True)
os.makedirs(args.output_dir)
args.tf32 = True
stage = accelerate.Accelerator().state.deepspeed_plugin.zero_stage
raise ValueError(args.bf16, args.tf32, stage, os.path.basename(sys.argv[2]))
"""
    )
    command = "accelerate launch --config_file zero.yaml reads.py --data_path path/to/rows"
    _, answer = rehearse(project, *command.split(), options=["--data=rows.json"])
    if "may not write" in answer["obstacle"]:
        pytest.skip("this system gives no scratch layer")
    assert answer["findings"][0]["error"] == "ValueError: (True, None, 0, 'rows.json')"
    assert not os.path.exists("/no-such-top")


@pytest.mark.parametrize(
    "needs", ["assert model.config.hidden_size > 99, 'hidden_size'", "model.model.layers[8]"]
)
def test_code_that_needs_room_gets_a_larger_model(project, needs):
    edit(project / "loop.py", "model.train()", f"{needs}; model.train()")
    assert rehearse(project, "python", "loop.py")[0] == 0


def test_the_hooks_start_on_the_oldest_python_that_a_lock_may_have(project, tmp_path):
    uv.run("venv", "--no-project", f"--python={uv.interpreter('3.8')}", tmp_path / "old")
    reads = "import json; raise ValueError(len(json.load(open('many.json'))))"
    (project / "many.json").write_text(json.dumps([{"a": 1}] * 100))
    (project / "reads.py").write_text(reads)
    done = compat("rehearse", "--env", tmp_path / "old", "--", "python", "reads.py", cwd=project)
    assert "ValueError: 32" in done.stdout


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("torch.distributed.get_rank()", "process group"),
        ("m = torch.nn.Linear(1, 1).bfloat16(); x = m.bias.data.clone(); m(x)", "half precision"),
    ],
)
def test_a_crash_that_a_replacement_caused_is_not_broken(project, line, reason):
    (project / "a.py").write_text(f"import torch\n{line}")
    code, answer = rehearse(project, "accelerate", "launch", "a.py")
    assert (code, reason in answer["obstacle"]) == (3, True)


def test_the_gradient_is_recorded_before_it_is_clipped(project):
    (project / "a.py").write_text(
        """import torch
weight = torch.nn.Parameter(torch.ones(1))
(weight * 7).sum().backward()
torch.nn.utils.clip_grads_with_norm_([weight], 1.0, weight.grad.norm())
torch.optim.SGD([weight], lr=0.1).step()
"""
    )
    assert rehearse(project, "python", "a.py")[1]["record"]["steps"][0]["gradient"] == 7


def test_no_training_is_no_pass_and_limits_hold(project):
    assert rehearse(project, "python", "-c", "pass")[0] == 3
    lacking = "import argparse; p = argparse.ArgumentParser(); p.add_argument('a'); p.parse_args()"
    assert "lacks an argument" in rehearse(project, "python", "-c", lacking)[1]["obstacle"]
    code, answer = rehearse(project, "sleep", "60", options=["--timeout=1s"])
    assert (code, "--timeout" in answer["obstacle"]) == (3, True)


def test_an_interrupt_leaves_nothing_changed_or_running(project):
    (project / "run.sh").write_text("rm rows.json; echo x > new; sleep 61.25")
    before, arguments = contents(project), ["rehearse", "--env", python_of(2025), "--", "run.sh"]
    process = subprocess.Popen([sys.executable, "-m", "hf_compat", *arguments], cwd=project)

    def is_sleeping():
        return "sleep 61.25" in subprocess.check_output(["ps", "-A", "-o", "args="], text=True)

    while not is_sleeping():
        assert process.poll() is None
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (contents(project), is_sleeping()) == (before, False)


def test_a_page_keeps_the_users_text_as_text(project):
    arguments = ("--format=html", "--env", python_of(2025), "--", "python", "-c", "1 / 0 # <b>")
    page = compat("rehearse", *arguments, cwd=project).stdout
    assert "ZeroDivisionError" in page and "&lt;b&gt;" in page and "# <b>" not in page
