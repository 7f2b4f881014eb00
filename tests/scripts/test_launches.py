"""Launch lines are read as the shell would expand them, and their flags are checked."""

import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import compat

import hf_compat
from hf_compat.scripts.reader.shell import commands

PARSED = """import transformers
parser = transformers.HfArgumentParser(transformers.TrainingArguments)
(args,) = parser.parse_args_into_dataclasses()
"""
OWN = """import argparse, transformers
parser = argparse.ArgumentParser()
parser.add_argument("--evaluation_strategy")
transformers.TrainingArguments("out", eval_strategy=parser.parse_args().evaluation_strategy)
"""
word = st.sampled_from(
    ["a", "--b=c", "$A", '"$A"', "${A}x", "'$A'", '"${B[@]}"', "${C:-d}", '"e f"']
)


@given(st.lists(word, min_size=1, max_size=5), st.sampled_from(["1", "g h", " i  j", "k\n l"]))
def test_words_are_those_that_bash_gives(words, value):
    text = f"A={shlex.quote(value)}\nB=(m 'n o')\nB+=(p)\nprintf '%s|' \\\n {' '.join(words)}"
    expected = subprocess.check_output(["bash", "-c", text], text=True, env={}).split("|")[:-1]
    assert [each.text for each in commands(text, "a.sh")[0].words[2:]] == expected


@pytest.mark.parametrize(
    ("script", "launch", "lines"),
    [
        (PARSED, "python train.py \\\n --output_dir o \\\n --evaluation_strategy no", [3]),
        (PARSED, 'A="--do_train\n --evaluation_strategy=no"\ntorchrun train.py $A', [2]),
        (PARSED, "A=(--evaluation-strategy no)\nsrun python -m train ${A[@]} | tee log", [1]),
        (PARSED, "# python train.py --evaluation_strategy no\npython train.py --do_train", []),
        (PARSED, "python other.py --output_dir o --evaluation_strategy no", []),
        (OWN, "python train.py --output_dir o --evaluation_strategy no", []),
    ],
)
def test_a_flag_that_is_gone_is_found_where_it_is_written(
    script, launch, lines, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text(script)
    (tmp_path / "run.sh").write_bytes(launch.replace("\n", "\r\n").encode())
    answer = hf_compat.check(text="transformers==5.0.0", script="run.sh", sealed=False)
    found = [each.location for each in answer.findings if each.location]
    assert [(each.file, each.line) for each in found] == [("run.sh", each) for each in lines]


def test_a_variable_that_doubles_itself_ends(tmp_path):
    (tmp_path / "run.sh").write_text("A=x\n" + 'A="$A $A"\n' * 200 + "python t.py $A")
    (tmp_path / "requirements.txt").write_text("transformers==5.0.0")
    assert compat("check", "--script=run.sh", cwd=tmp_path, timeout=120).returncode == 3
