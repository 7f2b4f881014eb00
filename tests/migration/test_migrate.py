"""`compat migrate`: its edits, what it leaves, and the bytes that it must not touch."""

import json
import os
import shlex
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stacks import python_of
from support import compat

from benchmarks.rehearsing import write_project
from hf_compat.answers import Edit
from hf_compat.migration.texts import edited
from hf_compat.runner.uv_lock import as_pins, resolve

OLD = "transformers==4.48.3\ntrl==0.14.0  # for SFT\ndatasets==3.2.0\naccelerate==1.3.0\ntorch==2.6.0\n"
TO = ("--to=transformers==5.27.1", "--to=trl==1.20.0", "--to=datasets==5.2.0", "--python=3.11")
TRAIN = """import transformers
parser = transformers.HfArgumentParser(transformers.TrainingArguments)
(args,) = parser.parse_args_into_dataclasses()
"""


def migrate(folder, *options):
    done = compat("migrate", "--format=json", *TO, *options, cwd=folder)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.mark.parametrize(("owner", "is_renamed"), [("self", True), ("trainer", False)])
def test_only_what_may_be_a_trainers_attribute_holds_a_keyword_back(tmp_path, owner, is_renamed):
    (tmp_path / "requirements.txt").write_text(OLD)
    (tmp_path / "train.py").write_text(f"{TRAIN}transformers.Trainer(None, args, tokenizer=None)\n")
    (tmp_path / "rows.py").write_text(
        f"import torch\nclass Rows(torch.utils.data.Dataset):\n"
        f"    def __init__(self, trainer):\n        {owner}.tokenizer = None\n"
    )
    migrate(tmp_path, "-r", "requirements.txt", "--write")
    assert ("processing_class=None" in (tmp_path / "train.py").read_text()) == is_renamed


def test_code_configs_launch_lines_notebooks_and_pins_move_together(tmp_path):
    source = ["from transformers import TrainingArguments\n", "TrainingArguments(no_cuda=True)"]
    cell = {"cell_type": "code", "outputs": [{"text": "no_cuda é"}], "source": source}
    before = {
        "requirements.txt": OLD.encode(),
        "train.py": f"# caf\xe9\n{TRAIN}print(args.no_cuda)\n".replace("\n", "\r\n").encode(
            "latin-1"
        ),
        "run.sh": b"python train.py \\\n  --evaluation_strategy no \\\n  --overwrite_output_dir\nls\n",
        "sft.yaml": "\ufeffoutput_dir: o # here\noverwrite_output_dir: true\nwarmup_steps: 1".encode(),
        "a.ipynb": json.dumps({"cells": [cell]}, indent=1).encode(),
    }
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "run.sh").chmod(0o755)
    code, answer = migrate(tmp_path, "-r", "requirements.txt")
    assert (code, answer["left"], contents(tmp_path)) == (1, [], before)
    assert migrate(tmp_path, "-r", "requirements.txt", "--write")[0] == 0
    after = contents(tmp_path)
    assert after["train.py"] == before["train.py"].replace(b"no_cuda", b"use_cpu")
    assert after["run.sh"] == b"python train.py \\\n  --eval_strategy no\nls\n"
    assert after["sft.yaml"] == "\ufeffoutput_dir: o # here\nwarmup_steps: 1".encode()
    assert after["a.ipynb"] == before["a.ipynb"].replace(b"(no_cuda", b"(use_cpu")
    assert b"trl==1.20.0  # for SFT\n" in after["requirements.txt"]
    assert os.access(tmp_path / "run.sh", os.X_OK)
    code, answer = migrate(tmp_path, "-r", "requirements.txt", "--write")
    assert (code, answer["edits"], contents(tmp_path)) == (0, [], after)


def test_a_keyword_gets_its_successor_and_value_in_a_readme_and_a_config(tmp_path):
    flags = "--warmup_ratio 0.03 --group_by_length --fsdp_transformer_layer_cls_to_wrap 'ALayer'"
    files = {
        "requirements.txt": OLD,
        "train.py": TRAIN,
        "README.md": f"Use --warmup_ratio.\n\n```sh\n$ python train.py {flags} --logging_dir a\n```\n",
        "a.yaml": "output_dir: o\nwarmup_ratio: 0.1\ngroup_by_length: true  # fast\n",
        "b.yaml": "output_dir: o\nwarmup_ratio: 1.0\ngroup_by_length: true\ntrain_sampling_strategy: random\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    _, answer = migrate(tmp_path, "-r", "requirements.txt", "--write")
    after = {name: (tmp_path / name).read_text() for name in files}
    assert after["README.md"].startswith("Use --warmup_ratio.")
    assert shlex.split(after["README.md"].split("\n")[3])[3:] == [
        *("--warmup_steps", "0.03", "--train_sampling_strategy", "group_by_length"),
        *("--fsdp_config", '{"transformer_layer_cls_to_wrap": ["ALayer"]}'),
    ]
    assert after["a.yaml"].endswith(
        'steps: 0.1\ntrain_sampling_strategy: "group_by_length"  # fast\n'
    )
    assert after["b.yaml"] == files["b.yaml"]
    assert {each["location"]["file"] for each in answer["left"]} == {"b.yaml"}
    assert any("TENSORBOARD_LOGGING_DIR" in each for each in answer["notes"])


def test_a_whole_lock_moves_as_one_and_accumulation_in_a_launch_line_is_listed(tmp_path):
    lock = resolve(
        ["transformers", "datasets", "accelerate", "torch"], "3.11", until=date(2024, 1, 15)
    )
    (tmp_path / "old.txt").write_text("\n".join(as_pins(lock)))
    (tmp_path / "train.py").write_text(f"{TRAIN}import datasets\ntransformers.Trainer(args=args)\n")
    (tmp_path / "run.sh").write_text(
        "python train.py --output_dir o --gradient_accumulation_steps 8"
    )
    done = compat("migrate", "--format=json", "--python=3.11", "-r", "old.txt", cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert [each["id"] for each in answer["left"]] == ["accumulated-loss"]
    moved = dict(each.split("==") for each in answer["install"].split()[2:])
    assert {"pandas", "regex"} <= moved.keys()


def test_what_may_change_the_result_is_left_once_with_its_places(tmp_path):
    (tmp_path / "requirements.txt").write_text(OLD)
    line = 'transformers.TrainingArguments("out", optim="adamw_hf")\n'
    (tmp_path / "train.py").write_text(f"import transformers\n{line * 2}")
    code, answer = migrate(tmp_path, "train.py", "-r", "requirements.txt", "--write")
    [left] = answer["left"]
    assert (code, answer["edits"], [e["line"] for e in left["locations"]]) == (1, [], [2, 3])
    assert migrate(tmp_path, "train.py", "-r", "requirements.txt", "--write", "--unsafe")[0] == 0
    assert (tmp_path / "train.py").read_text().count('optim="adamw_torch"') == 2


def test_a_line_that_cannot_be_kept_leaves_its_file_whole(tmp_path):
    (tmp_path / "requirements.txt").write_text(OLD)
    content = "import transformers\ntransformers.TrainingArguments('é', no_cuda=True)".encode(
        "cp1252"
    )
    (tmp_path / "train.py").write_bytes(content)
    code, answer = migrate(tmp_path, "train.py", "-r", "requirements.txt", "--write")
    assert (code, answer["left"][-1]["id"]) == (1, "not-rewritten")
    assert (tmp_path / "train.py").read_bytes() == content


line = st.tuples(st.text("ab é\t\f", min_size=2), st.sampled_from(["\n", "\r\n"]))


@given(st.lists(line, min_size=1), st.data(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_untouched_lines_keep_their_bytes(lines, data, encoding):
    at = data.draw(st.integers(0, len(lines) - 1))
    changed = [*lines[:at], ("new", lines[at][1]), *lines[at + 1 :]]
    before, after = ("".join(map("".join, each)).encode(encoding) for each in (lines, changed))
    assert edited(before, "a.sh", [Edit("a.sh", at + 1, lines[at][0], "new")]) == after


@pytest.mark.stack
def test_a_run_shows_that_the_rewritten_code_trains_the_same(tmp_path):
    script = write_project(tmp_path) / "train.py"
    (tmp_path / ".git").mkdir()
    text = script.read_text().replace(", torch_dtype=torch.float32", "")
    script.write_text(text.replace("**settings)", "no_cuda=True, **settings)"))
    before = contents(tmp_path)
    _, answer = migrate(
        tmp_path, "--to=peft==0.22.0", "--env", python_of(2025), "--run", "--", "python", "train.py"
    )
    assert (len(answer["edits"]), answer["rehearsal"]["verdict"]) == (2, "verified")
    assert contents(tmp_path) == before
