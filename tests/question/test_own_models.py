"""`--model` with a folder or Hub id."""

import json
import runpy
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CATALOG, check_json, compat, pins_file, resolve_json

from hf_compat import locations
from hf_compat.runner import assets

shrunken = runpy.run_path(locations.PROBES / "fixtures" / "shrinking.py")["shrunken"]

# The published sizes of InternLM2-7B.
REAL_SIZES = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 32768,
    "vocab_size": 92544,
    "torch_dtype": "bfloat16",
    "transformers_version": "4.41.0",
}
LLAMA = {**REAL_SIZES, "model_type": "llama", "architectures": ["LlamaForCausalLM"]}


def folder_with(path, config, **files):
    path.mkdir()
    (path / "config.json").write_text(json.dumps(config))
    for name, text in files.items():
        (path / f"{name}.py").write_text(text)
    return path


def internlm2(path, model_type):
    model = CATALOG.models["internlm2"]
    folder_with(path, {**model.fixture["config"], **REAL_SIZES, "model_type": model_type})
    for name, source in model.variants["B"].fixture["code"].items():
        shutil.copy(
            assets.unpacked(CATALOG.assets[source["asset"]]) / source["folder"] / name, path
        )
    return path


@given(st.integers(1, 8), st.integers(1, 8), st.sampled_from([64, 80, 128]), st.integers(1, 80))
def test_a_shrunken_config_fits_together_and_keeps_its_traits(groups, shared, head, layers):
    kinds = ["full" if index % 6 == 5 else "sliding" for index in range(layers)]
    text = {
        **LLAMA,
        "num_attention_heads": groups * shared,
        "num_key_value_heads": groups,
        "hidden_size": groups * shared * head,
        "num_hidden_layers": layers,
        "layer_types": kinds,
        "rope_scaling": {"rope_type": "yarn", "factor": 4.0, "mrope_section": [16, 24, 24]},
        "eos_token_id": [2, 92542],
    }
    small = shrunken({"text_config": text, "vision_config": {"patch_size": 14}})
    tiny = small["text_config"]
    heads, kv = tiny["num_attention_heads"], tiny["num_key_value_heads"]
    assert (heads % kv, kv == 1, kv == heads) == (0, groups == 1, shared == 1 and groups > 1)
    assert 2 * sum(tiny["rope_scaling"].pop("mrope_section")) * heads == tiny["hidden_size"]
    assert tiny["rope_scaling"] == {"rope_type": "yarn", "factor": 4.0}
    assert (set(tiny["layer_types"]), len(tiny["layer_types"])) == (
        set(kinds),
        tiny["num_hidden_layers"],
    )
    assert (tiny["vocab_size"], tiny["eos_token_id"]) == (92544, [2, 92542])
    assert (small["vision_config"]["hidden_size"], small["vision_config"]["patch_size"]) == (64, 14)


def test_the_parts_of_a_shrunken_latent_attention_head_add_up():
    small = shrunken({"qk_head_dim": 192, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64})
    assert small["qk_head_dim"] == small["qk_nope_head_dim"] + small["qk_rope_head_dim"] < 192


def test_a_known_familys_folder_gets_its_answer_marked_as_such(tmp_path):
    scaled = folder_with(tmp_path / "a", {**LLAMA, "rope_scaling": {"rope_type": "llama3"}})
    code, answer = resolve_json("--model", scaled)
    assert (code, answer["model"]) == (0, "llama3.1")
    assert "answer for the llama3.1 family" in answer["notes"][0]

    folder = internlm2(tmp_path / "b", "internlm2")
    assert resolve_json("--model", folder)[1]["variant"] == "B"
    with (folder / "modeling_internlm2.py").open("a") as file:
        file.write("# changed\n")
    assert resolve_json("--model", folder)[1]["variant"] is None


def test_an_unprobed_model_is_not_given_other_stacks_failures(tmp_path):
    code, answer = resolve_json(
        "--model", folder_with(tmp_path / "m", {**LLAMA, "model_type": "x"})
    )
    assert (code, answer["findings"], answer["evidence"]) == (3, [], [])


def test_none_of_a_folders_code_runs_without_trust(tmp_path):
    classes = {"AutoConfig": "mine.Config", "AutoModelForCausalLM": "mine.Model"}
    config = {**LLAMA, "model_type": "mine", "auto_map": classes}
    folder = folder_with(tmp_path / "m", config, mine=f"open({str(tmp_path / 'ran')!r}, 'w')")
    for command in (["resolve"], ["check", "-r", pins_file(tmp_path / "r.txt")]):
        assert compat(*command, "--model", folder).returncode == 3
        done = compat(*command, "--model", folder, "--run")
        assert (done.returncode, "--trust-remote-code" in done.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"hidden_size": None}, "gives no width"),
        ({"architectures": ["BertForMaskedLM"]}, "causal language models"),
        ({"auto_map": {"AutoModelForCausalLM": "mine.Model"}}, "imports flash_attn"),
    ],
)
def test_a_model_that_cannot_be_probed_is_untested(tmp_path, changes, words):
    folder = folder_with(tmp_path / "m", {**LLAMA, **changes}, mine="import flash_attn")
    options = ("--model", folder, "--run", "--trust-remote-code")
    conflicting = pins_file(tmp_path / "r.txt", tokenizers="0.19.1")
    for code, answer in (resolve_json(*options), check_json("-r", conflicting, *options)):
        assert (code, answer["verdict"]) == (3, "untested")
        assert words in answer["notes"][0]


@pytest.mark.parametrize(
    ("status", "reason", "words"),
    [(401, "GatedRepo", "is gated"), (404, "RepoNotFound", "no such model"), (0, "", "be reached")],
)
def test_trouble_with_the_hub_is_named(monkeypatch, tmp_path, status, reason, words):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            if status:  # otherwise it hangs up
                self.send_response(status)
                self.send_header("X-Error-Code", reason)
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        try:
            done = compat("resolve", "--model=someone/something", "--run")
        finally:
            server.shutdown()
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.stack
def test_own_code_at_its_real_sizes_is_probed_and_a_change_makes_it_untested(tmp_path):
    folder = internlm2(tmp_path / "m", "renamed")
    question = ("--model", folder, "--task=generate", "--with=transformers>=4.48,<4.50")
    code, answer = resolve_json(*question, "--run", "--trust-remote-code")
    assert (code, answer["pins"]["transformers"][:5]) == (0, "4.48.")
    assert "get_max_length" in answer["why_not_newer"]["error"]
    assert resolve_json(*question) == (code, answer)
    with (folder / "modeling_internlm2.py").open("a") as file:
        file.write("# changed\n")
    assert resolve_json(*question)[0] == 3
