"""Each fault in a small fixture, and nothing in its mended twin."""

import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest
from support import compat, pins_file

import hf_compat

TOKENIZER = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "eos_token": "</s>",
    "chat_template": "{{ messages }}",
}
HEADER = '{"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}'
WEIGHTS = f"{len(HEADER):c}\0\0\0\0\0\0\0{HEADER}x"
LARGE_FILES = {"model.safetensors": WEIGHTS, "tokenizer.model": "x"}
LLAMA = {"config.json": {"model_type": "llama"}, "tokenizer_config.json": TOKENIZER}
LLAVA = {
    **LLAMA,
    "config.json": {"model_type": "llava", "image_token_index": 3},
    "tokenizer.json": {
        "added_tokens": [{"id": 3, "content": "<image>"}],
        "model": {"vocab": {"a": 4}},
    },
}
ADAPTER = {"peft_type": "LORA", "r": 8, "use_dora": False, "base_model_name_or_path": "org/base"}


@pytest.fixture
def found(tmp_path):
    (tmp_path / "cat.png").touch()

    def found(files, rows=None, suffix=".jsonl", versions=None, **options):
        folder = tmp_path / f"checkpoint{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, content in {**LARGE_FILES, **files}.items():
            (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        if rows is not None:
            data = options["data"] = tmp_path / f"data{suffix}"
            if suffix == ".parquet":
                pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data)
            elif suffix == ".json":
                data.write_text(json.dumps(rows, indent=1), encoding="utf-16")
            else:
                data.write_text("".join(f"{json.dumps(e)}\r\n" for e in rows), encoding="utf-8-sig")
        if versions is not None:
            options["requirements"] = pins_file(tmp_path / "r.txt", **versions)
        return hf_compat.preflight(folder, **options).findings

    return found


def ids(findings):
    return [each.id for each in findings]


def turn(role, content):
    return {"role": role, "content": content}


LAYOUTS = {
    "sharegpt": lambda text: {"conversations": [{"from": "human", "value": text}]},
    "messages": lambda text: {"messages": [turn("user", text), turn("assistant", "a cat")]},
    "parts": lambda text: {
        "messages": [
            turn(
                "user",
                [{"type": "image"}] * text.count("<image>") + [{"type": "text", "text": "?"}],
            )
        ]
    },
    "alpaca": lambda text: {"instruction": "Look", "input": text, "output": "a cat"},
    "preference": lambda text: {"prompt": text, "chosen": "a cat", "rejected": "a dog"},
    "implicit prompt": lambda text: {
        "prompt": text,
        **{each: [turn("user", text), turn("assistant", each)] for each in ("chosen", "rejected")},
    },
}


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_placeholders_must_match_a_rows_images(found, layout, suffix):
    def row(text, images=1):
        return {**LAYOUTS[layout](text), "images": ["cat.png"] * images}

    mended = [row("<image>?"), row("<image><image>?", 2), row("?", 0)]
    assert found(LLAVA, mended, suffix) == ()
    few, many = found(LLAVA, [*mended, row("?"), row("<image>?", 0), row("<image>?", 2)], suffix)
    assert (few.id, few.where[-2:], few.count, few.rows) == (
        "image-placeholder-missing",
        ":4",
        2,
        (4, 6),
    )
    assert (many.summary, many.rows) == ("a row has 1 placeholder for 0 images", (5,))


def test_videos_count_apart_and_html_in_a_text_models_data_is_text(found):
    assert found(LLAVA, [{"text": "<video><image>", "video": "cat.png", "image": "cat.png"}]) == ()
    assert "1 video" in found(LLAVA, [{"text": "?", "videos": ["cat.png"]}])[0].summary
    assert found(LLAMA, [{"text": "<video> and <image> are tags"}]) == ()


def test_media_files_must_exist(found, tmp_path):
    def rows(*images):
        return [{"text": "<image>", "images": [each]} for each in images]

    assert (
        found(LLAVA, rows("cat.png", str(tmp_path / "cat.png"), "https://example.com/x.png")) == ()
    )
    assert found(LLAVA, rows({"bytes": b"x", "path": "gone.png"}), ".parquet") == ()
    (finding,) = found(LLAVA, rows("cat.png", "gone.png"))
    assert (finding.id, finding.rows, finding.summary[-8:]) == (
        "media-file-missing",
        (2,),
        "gone.png",
    )
    assert found(LLAVA, [{"messages": [turn("user", [{"type": "image", "image": "gone.png"}])]}])
    (tmp_path / "media").mkdir()
    (tmp_path / "media" / "gone.png").touch()
    assert found(LLAVA, rows("gone.png"), media_dir=tmp_path / "media") == ()


@pytest.mark.parametrize("suffix", [".jsonl", ".json"])
def test_a_late_column_and_half_a_character_fail_only_in_json_lines(found, suffix):
    """As load_dataset does."""
    rows = [{"text": "\ud83d"}, *[{"text": "x" * 2**20}] * 11, {"text": "x", "late": 1}]
    wanted = [("columns-differ", (13,)), ("half-a-character", (1,))]
    assert [(e.id, e.rows) for e in found(LLAMA, rows, suffix)] == wanted * (suffix == ".jsonl")


@pytest.mark.parametrize("suffix", [".jsonl", ".json"])
def test_rows_must_share_types(found, suffix):
    usual = {"messages": [turn("user", "hi")], "score": 1}
    scores = (1, 0.5, None, float("nan"))
    assert found(LLAMA, [{**usual, "score": each} for each in scores], suffix) == ()
    rows = [
        {"messages": usual["messages"]},
        usual,
        {**usual, "messages": [turn("user", ["hi"])]},
        usual,
    ]
    (types,) = found(LLAMA, rows, suffix)
    assert (types.rows, types.summary) == (
        (3,),
        "messages[].content is a list, where elsewhere it is text",
    )


CHAMELEON = {"model_type": "chameleon"}
QWEN = {
    "tokenizer_class": "QWenTokenizer",
    "auto_map": {"AutoTokenizer": ["t.QWenTokenizer", None]},
}


@pytest.mark.parametrize(
    ("expected", "faulty", "mended"),
    [
        ("adapter-only-checkpoint", {"adapter_config.json": ADAPTER}, LLAMA),
        (
            "vocabulary-map-missing",
            {"config.json": CHAMELEON},
            {"config.json": {**CHAMELEON, "vocabulary_map": {"<image>": 3}}},
        ),
        (
            "image-token-mismatch",
            {**LLAVA, "config.json": {"model_type": "llava", "image_token_index": 4}},
            LLAVA,
        ),
        (
            "tokenizer-without-eos",
            {**LLAMA, "tokenizer_config.json": QWEN},
            {"special_tokens_map.json": {"eos_token": {"content": "<|endoftext|>"}}},
        ),
    ],
)
def test_faults_of_configuration(found, expected, faulty, mended):
    assert ids(found(faulty)) == [expected]
    assert found({**faulty, **mended}) == ()


def test_eos_matters_only_to_tasks_that_append_it(found):
    files = {**LLAMA, "tokenizer_config.json": QWEN}
    assert (len(found(files, tasks="dpo")), found(files, tasks="generate")) == (1, ())


LLAMA_3_1 = {"model_type": "llama", "rope_scaling": {"rope_type": "llama3"}}


@pytest.mark.parametrize(
    ("expected", "files", "too_old", "new_enough"),
    [
        ("qwen3-needs", {"config.json": {"model_type": "qwen3"}}, "transformers 4.50.3", "4.51.0"),
        ("olmo2-needs", {"config.json": {"model_type": "olmo2"}}, "transformers 4.46.3", "4.47.0"),
        (
            "model-code",
            {"modeling_x.py": "from transformers.cache_utils import StaticCache"},
            "transformers 4.37.2",
            "4.38.2",
        ),
        ("llama3.1-needs", {"config.json": LLAMA_3_1}, "transformers 4.42.4", "4.43.4"),
        (
            "tokenizer-merge",
            {"tokenizer.json": {"model": {"merges": [["a", "b"]]}}},
            "transformers 4.44.2",
            "4.45.0",
        ),
        (
            "adapter-newer",
            {"adapter_config.json": {**ADAPTER, "eva_config": None}},
            "peft 0.13.2",
            "0.14.0",
        ),
        ("adapter-newer", {"adapter_config.json": ADAPTER}, "peft 0.8.2", "0.9.0"),
        (
            "processor-newer",
            {
                "processor_config.json": {
                    "processor_class": "LlavaNextProcessor",
                    "image_token": "<image>",
                }
            },
            "transformers 4.41.2",
            "4.45.2",
        ),
        (
            "cache-get-max",
            {"modeling_x.py": "n = cache.get_max_length()"},
            "transformers 4.49.0",
            "4.48.3",
        ),
    ],
)
def test_files_that_the_versions_cannot_read(found, expected, files, too_old, new_enough):
    package, version = too_old.split()
    (finding,) = found({**LLAMA, **files}, versions={package: version})
    assert finding.id.startswith(expected)
    assert found({**LLAMA, **files}, versions={package: new_enough}) == ()


def test_dataset_features_that_the_versions_cannot_read(found, tmp_path):
    described = {"huggingface": json.dumps({"info": {"features": {"ids": {"_type": "List"}}}})}
    data = tmp_path / "set" / "train.parquet"
    data.parent.mkdir()
    pyarrow.parquet.write_table(
        pyarrow.table({"ids": [[1]]}).replace_schema_metadata(described), data
    )
    assert ids(found(LLAMA, data=data.parent, versions={"datasets": "3.6.0"})) == [
        "datasets-list-feature"
    ]
    assert found(LLAMA, data=data, versions={"datasets": "4.0.0"}) == ()


def test_the_checkpoints_code_never_runs(found, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    found({**LLAMA, "tokenizer_config.json": QWEN, "t.py": code, "__init__.py": code}, versions={})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased"])
def test_a_published_checkpoint_has_no_findings_and_its_weights_stay_away(
    name, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    done = compat("preflight", name)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, f"no findings in {name}")
    assert list(tmp_path.rglob("config.json"))
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize(
    "row",
    [
        {},
        {"id": 7, "text": " "},
        {"text": None},
        {"messages": [turn("user", ""), turn("assistant", None)]},
        {"instruction": "", "input": "", "output": ""},
        {"input_ids": []},
    ],
)
def test_a_row_with_no_text_is_empty(found, row):
    assert ids(found(LLAMA, [row, row])) == ["empty-rows"]


@pytest.mark.parametrize(
    "row",
    [
        {"instruction": "Add", "input": "", "output": "2"},
        {"conversation": [{"input": "a", "output": "b"}]},
        {"sentence": "a", "answer": ""},
        {"input_ids": [1], "text": ""},
    ],
)
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_text_in_any_layout_is_not(found, row, suffix):
    assert found(LLAMA, [row, row], suffix) == ()


def test_both_answers_are_needed_by_a_preference_task_or_beside_one_another(found):
    half, plain = [{"prompt": "a", "rejected": "c"}] * 2, [{"text": "a"}] * 2
    assert found(LLAMA, half)[0].summary == "a preference row has no chosen"
    assert found(LLAMA, plain, tasks="dpo")[0].summary.endswith("no chosen and no rejected")
    assert found(LLAMA, half, tasks="sft") == found(LLAMA, plain) == ()


@pytest.mark.parametrize(
    "place",
    [
        {"chat_template.jinja": "{{ messages }}"},
        {"chat_template.json": {"chat_template": "{{ messages }}"}},
        {"tokenization_x.py": "def apply_chat_template(): ..."},
    ],
)
def test_a_chat_template_may_be_in_a_file_of_its_own(found, place):
    bare = {**LLAMA, "tokenizer_config.json": {"eos_token": "</s>"}}
    chats = [LAYOUTS["sharegpt"]("hi")] * 2
    assert ids(found(bare, chats)) == ["chat-template-missing"]
    assert found({**bare, **place}, chats) == found(bare, [{"text": "hi"}]) == ()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("d.jsonl", b'{"text": "a"}\n{"text": \n', "d.jsonl:2 is not valid JSON"),
        ("d.json", b'[{"text": "a"},]', "after row 1"),
        ("d.json", b"[1]", "row 1 is not a JSON object"),
        ("d.jsonl", b"", "has no rows"),
        ("d.jsonl", '{"text": "你好"}'.encode("gbk"), "UTF-8"),
        ("d.parquet", b"PAR1", "cannot read d.parquet"),
        ("d.csv", b"text\na,b\n", "row 1 has 2 fields"),
        ("d.csv", b'text\na\n"b\nc\n', "row 2 opens a quote"),
        ("d.jsonl.gz", gzip.compress(b"{}\n" * 99, mtime=0)[:-9], "cannot read d.jsonl.gz"),
        ("d.xlsx", b"PK\3\4", "Excel"),
        pytest.param("d.json", b"[" * 9_000_000, "limit of 100 levels", id="very deep"),
        pytest.param("d.jsonl", b'{"a":' * 120 + b"1" + b"}" * 120, "100 levels", id="deep"),
        ("config.json", b"{", "config.json is not valid JSON"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, name, content, words):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / name).write_bytes(content)
    done = compat("preflight", ".", "--data", name, cwd=tmp_path)
    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True), done.stderr


def test_the_command_exits_with_1_on_findings(tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps(ADAPTER))
    (tmp_path / "adapter_model.bin").write_text("weights")
    done = compat("preflight", tmp_path, "--format=json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, "org/base" in finding["fix"]) == (1, True)
    assert {"id", "where", "summary", "fix"} <= finding.keys()
    assert finding["summary"][:20] in compat("preflight", tmp_path).stdout


def test_weights_with_no_tensor_are_found(found):
    [finding] = found({**LLAMA, "model.safetensors": "\2\0\0\0\0\0\0\0{}"})
    assert finding.id == "weights-empty"
