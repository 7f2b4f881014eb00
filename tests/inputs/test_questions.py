import pytest
from support import CATALOG

from hf_compat.errors import UsageError
from hf_compat.inputs.questions import parse_holds


@pytest.mark.parametrize(
    ("typed", "family"),
    [
        ("InternLM2", "internlm2"),
        (" intern_lm-2 ", "internlm2"),
        ("internlm/internlm2-chat-1_8b", "internlm2"),
        ("internlm/internlm2_5-7b-chat", "internlm2"),
        ("https://huggingface.co/internlm/internlm2-chat-7b/", "internlm2"),
        ("Qwen2_5_VL", "qwen2.5-vl"),
        ("Qwen/Qwen2.5-VL-7B-Instruct", "qwen2.5-vl"),
        ("Qwen/Qwen2.5-0.5B-Instruct", "qwen2"),
        ("Qwen/Qwen-7B-Chat", "qwen"),
        ("Qwen/Qwen-72B", "qwen"),
        ("Qwen/Qwen2-7B", "qwen2"),
        ("Qwen/Qwen3-8B", "qwen3"),
        ("meta-llama/Meta-Llama-3-8B-Instruct", "llama"),
        ("meta-llama/Llama-3.1-8B", "llama3.1"),
        ("meta-llama/Llama-3.2-1B", "llama3.1"),
        ("llava-hf/llava-v1.6-mistral-7b-hf", "llava-next"),
        ("openai-community/gpt2", "gpt2"),
        ("Qwen/Qwen3-30B-A3B", "qwen3-moe"),
        ("Qwen/Qwen1.5-MoE-A2.7B", "qwen2-moe"),
        ("mistralai/Mixtral-8x7B-v0.1", "mixtral"),
        ("google/gemma-2b", "gemma"),
        ("google/gemma-7b", "gemma"),
        ("microsoft/Magma-8B", "magma"),
    ],
)
def test_names_and_hub_ids_map_to_their_family(typed, family):
    assert CATALOG.model_id(typed) == family


@pytest.mark.parametrize(
    "typed",
    [
        "Qwen/Qwen2.5-7B-Instruct-AWQ",
        "Qwen/Qwen-VL-Chat",
        "meta-llama/Llama-3.2-11B-Vision",
        "internlm/internlm-xcomposer2-7b",
        "internlm/internlm3-8b-instruct",
        "",
    ],
)
def test_a_lookalike_with_another_architecture_is_not_mapped(typed):
    with pytest.raises(UsageError, match="unknown model"):
        CATALOG.model_id(typed)


def test_each_family_answers_to_its_own_names():
    for name, model in CATALOG.models.items():
        assert {CATALOG.model_id(each) for each in (name, *model.aliases)} == {name}


@pytest.mark.parametrize(
    "typed",
    ["huggingface-hub==0.28.1", " HuggingFace_Hub[cli] == 0.28.1 ", "huggingfacehub==0.28.1"],
)
def test_holds_as_people_type_them(typed):
    assert parse_holds([typed], CATALOG, ()) == {"huggingface-hub": "==0.28.1"}


@pytest.mark.parametrize(
    "typed",
    [
        "transformers=4.48.3",
        "transformers 4.48.3",
        "transformers-4.48.3",
        "transformers@4.48.3",
        "4.48.3",
        "transformers==4.48.3,peft==0.14.0",
        "transformers==4.48.3; python_version < '3.9'",
        "--index-url=x",
        "a" * 100_000,
    ],
    ids=lambda typed: typed[:40],
)
def test_a_malformed_hold_says_what_is_wanted(typed):
    with pytest.raises(UsageError, match="--with takes one package"):
        parse_holds([typed], CATALOG, ())
