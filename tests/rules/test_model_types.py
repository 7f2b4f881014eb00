"""Too old for this model: read from the index, for every type, with no run and no network."""

import pytest
from support import check_json, pins_file, resolve_json, run_of, save, stack

from hf_compat.rules.model_types import first_release, last_release, model_types, unknown_type_rules


@pytest.fixture(autouse=True)
def offline(monkeypatch, offline_uv):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.mark.parametrize(
    ("model_type", "first", "last"),
    [
        ("qwen3_moe", "4.51.0", None),
        ("modernbert", "4.48.0", None),
        ("bert", None, None),  # older than the index
        ("mega", "4.28.0", "4.57.6"),
        ("no_such_type", None, None),
    ],
)
def test_the_ends_of_a_type(model_type, first, last):
    assert (first_release(model_type), last_release(model_type)) == (first, last)


def test_no_rule_covers_a_release_that_has_the_type():
    assert len(model_types()) > 500
    for name in model_types():
        for release in filter(None, (first_release(name), last_release(name))):
            rules = unknown_type_rules(name, name, ())
            assert not any(each.covers({"transformers": release}) for each in rules), name


@pytest.mark.parametrize(
    ("typed", "model", "first"),
    [("gemma3n", "gemma3n", "4.53.0"), ("Qwen/Qwen3-30B-A3B", "qwen3-moe", "4.51.0")],
)
def test_check_and_resolve_say_too_old(tmp_path, typed, model, first):
    asked = ("--model", typed, "--task=lora", "--results", save(tmp_path, run_of(stack())))
    for code, answer in (
        check_json("-r", pins_file(tmp_path / "pins.txt"), *asked),
        resolve_json("--with=transformers==4.48.3", *asked),
    ):
        finding = answer["findings"][0]
        assert (code, finding["id"]) == (1, f"{model}-needs-newer-transformers")
        assert finding["basis"] == "source"
        assert first in finding["summary"]


def test_a_removed_type_gets_a_release_that_has_it():
    _, answer = resolve_json("--model=mega", "--task=generate")
    assert (answer["verdict"], answer["pins"]["transformers"][:4]) == ("untested", "4.57")


def test_a_pass_outranks_the_index(tmp_path):
    store = save(tmp_path, run_of(stack(), "qwen3-moe"))
    code, answer = resolve_json("--model=qwen3-moe", "--results", store)
    assert (code, answer["pins"]["transformers"]) == (0, "4.48.3")
