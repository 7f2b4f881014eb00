"""What preflight reports makes the real libraries fail, and what it reads is what they read."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow
import pytest

import hf_compat
from hf_compat.inputs.datasets import rows as datasets
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.runner.environments import install_fresh
from hf_compat.store.files import read_runs

pytestmark = pytest.mark.stack

STACK = "transformers-4.49.0"  # which test_nox.py installs too
TEXT = {"text": "the cat sat"}
CHAT = {"messages": [{"role": "user", "content": "the"}, {"role": "assistant", "content": "cat"}]}
PAIR = {"prompt": "the cat", "chosen": " sat", "rejected": " flew"}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    stack = next(each.stack for each in read_runs([SHIPPED_RESULTS]) if each.stack.name == STACK)
    command = [install_fresh(stack, folder / "env"), Path(__file__).with_name("in_a_stack.py")]
    settings = {**os.environ, "HF_HOME": str(folder / "home"), "HF_HUB_OFFLINE": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=settings, text=True, **pipes) as process:

        def call(name, *arguments, **options):
            line = json.dumps([name, arguments, options], default=str)
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield call


def remove(pattern):
    return lambda folder: [each.unlink() for each in folder.glob(pattern)]


def cut(pattern, size):
    def spoil(folder):
        path = max(folder.glob(pattern))
        path.write_bytes(path.read_bytes()[:size])

    return spoil


def forget_the_template(folder):
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    del settings["chat_template"]
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def leave_a_pointer(folder):
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")


def write_rows(path, row):
    path.write_text(f"{json.dumps(row)}\n" * 2)
    return path


def outcome(real, folder, data, task):
    findings = hf_compat.preflight(folder, data=data, tasks=task).findings
    return [each.id for each in findings], real("train", folder, data, task).get("error")


SHARDS, PICKLED = {"max_shard_size": 1000}, {"safe_serialization": False}


@pytest.mark.parametrize(
    ("finding", "saved", "spoil", "error"),
    [
        ("chat-template-missing", {}, forget_the_template, "chat_template is not set"),
        ("weights-missing", {}, remove("*.safetensors"), "no file named"),
        ("weights-missing", {}, leave_a_pointer, "HeaderTooLarge"),
        ("weights-truncated", {}, cut("*.safetensors", -1), "MetadataIncompleteBuffer"),
        ("weights-truncated", SHARDS, cut("*.safetensors", 20), "InvalidHeaderLength"),
        ("weights-truncated", PICKLED, cut("*.bin", -99), "OSError|RuntimeError"),
        ("shard-missing", SHARDS, remove("model-00002-*"), "model-00002"),
        ("shard-missing", SHARDS, remove("*.index.json"), "no file named"),
        ("tokenizer-missing", {}, remove("*token*"), "tokenizer|sentencepiece|protobuf"),
        ("tokenizer-missing", {}, remove("tokenizer.json"), "tokenizer|sentencepiece|protobuf"),
    ],
)
def test_a_checkpoint_trains_until_it_has_the_fault(real, tmp_path, finding, saved, spoil, error):
    folder, data = tmp_path / "model", write_rows(tmp_path / "rows.jsonl", CHAT)
    assert real("save", folder, **saved) == {"result": None}
    assert outcome(real, folder, data, "sft") == ([], None)
    spoil(folder)
    found, raised = outcome(real, folder, data, "sft")
    assert found == [finding]
    assert re.search(error, raised, re.I), raised


@pytest.mark.parametrize(
    ("finding", "task", "faulty", "mended"),
    [
        ("empty-rows", "sft", {"messages": []}, CHAT),
        ("empty-rows", "sft", {"text": None}, TEXT),
        ("empty-rows", "sft", {"text": ""}, TEXT),
        ("preference-column-missing", "dpo", {"prompt": "the cat", "rejected": " flew"}, PAIR),
        ("preference-column-missing", "dpo", {**PAIR, "rejected": None}, PAIR),
        ("preference-column-missing", "dpo", TEXT, PAIR),
    ],
)
def test_faulty_rows_fail_and_their_twins_train(real, tmp_path, finding, task, faulty, mended):
    folder = tmp_path / "model"
    real("save", folder)
    assert outcome(real, folder, write_rows(tmp_path / "good.jsonl", mended), task) == ([], None)
    found, raised = outcome(real, folder, write_rows(tmp_path / "bad.jsonl", faulty), task)
    assert (found, bool(raised)) == ([finding], True)


ROWS = [{"text": 'a, "b"\nc', "answer": "é"}, {"text": "d", "answer": None}]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
LINES = "".join(f"{json.dumps(each)}\n" for each in ROWS).encode()
CSV = 'text,answer\r\n"a, ""b""\nc",é\r\n\r\nd,N/A\r\n'


def arrow(new_writer):
    table, sink = pyarrow.table(COLUMNS), pyarrow.BufferOutputStream()
    with new_writer(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


FILES = {
    "rows.jsonl.gz": ("json", gzip.compress(LINES), {}),
    "indented.json": ("json", "".join(json.dumps(e, indent=1) for e in ROWS).encode(), {}),
    "wrapped.json": ("json", json.dumps({"v": 1, "data": ROWS}).encode(), {"field": "data"}),
    "wrapped-columns.json": ("json", json.dumps({"data": COLUMNS}).encode(), {"field": "data"}),
    "wide.jsonl": ("json", LINES.decode().encode("utf-16"), {"encoding": "utf-16"}),
    "excel.csv": ("csv", CSV.encode("utf-8-sig"), {}),
    "rows.csv.gz": ("csv", gzip.compress(CSV.encode()), {}),
    "rows.tsv": ("csv", re.sub(",(?! )", "\t", CSV).encode(), {"sep": "\t"}),
    "semicolons.csv": ("csv", re.sub(",(?! )", ";", CSV).encode(), {"sep": ";"}),
    "stream.arrow": ("arrow", arrow(pyarrow.ipc.new_stream), {}),
    "file.arrow": ("arrow", arrow(pyarrow.ipc.new_file), {}),
}


def read(path):
    notes = []
    return [row for _, row in datasets.rows(path, COLUMNS, print, notes.append)], " ".join(notes)


@pytest.mark.parametrize("name", FILES)
def test_rows_are_those_of_datasets_and_an_option_is_named_if_it_is_needed(real, tmp_path, name):
    kind, content, options = FILES[name]
    (path := tmp_path / name).write_bytes(content)
    rows, notes = read(path)
    assert rows == real("load", kind, path, **options)["result"] == ROWS
    assert re.findall(r"needs (\w+)=", notes) == list(options)
    assert (real("load", kind, path).get("result") != ROWS) == bool(options)


@pytest.mark.parametrize("column", [list, lambda values: dict(enumerate(values))])
def test_a_file_laid_out_by_column_needs_pandas(real, tmp_path, column):
    path = tmp_path / "columns.json"
    path.write_text(json.dumps({name: column(values) for name, values in COLUMNS.items()}))
    rows, notes = read(path)
    assert rows == real("load_with_pandas", path)["result"] == ROWS
    assert (len(real("load", "json", path)["result"]), "from_pandas" in notes) == (1, True)
