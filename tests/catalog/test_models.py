"""Names of models, and which probes each kind of model gets."""

import re
import shutil

import pytest
from support import CATALOG

from hf_compat import locations
from hf_compat.catalog.checklist import applies, checklist, runs_unasked
from hf_compat.catalog.loading import load_catalog, load_stacks
from hf_compat.errors import DataError, UsageError
from hf_compat.names import squash


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("qwen3_moe", "qwen3-moe"),
        ("Qwen/Qwen3-30B-A3B", "qwen3-moe"),
        ("Qwen/Qwen3-32B", "qwen3"),
        ("Qwen/Qwen2-57B-A14B", "qwen2-moe"),
        ("openai/gpt-oss-20b", "gpt-oss"),
        ("deepseek-ai/DeepSeek-R1", "deepseek-v3"),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "qwen2"),
        ("microsoft/phi-2", "phi"),
        ("microsoft/phi-4", "phi3"),
        ("microsoft/deberta-v3-base", "deberta-v2"),
        ("unsloth/Qwen3-8B-unsloth-bnb-4bit", "qwen3"),
        ("google/flan-t5-base", "t5"),
    ],
)
def test_names(typed, model):
    assert CATALOG.model_id(typed) == model


@pytest.mark.parametrize(
    "typed",
    ["llama4", "google/gemma-3-27b-it", "tiiuae/Falcon3-7B-Base", "Qwen/Qwen3-VL-30B-A3B-Instruct"],
)
def test_a_name_that_is_only_alike_is_refused(typed):
    with pytest.raises(UsageError):
        CATALOG.model_id(typed)


def test_no_spelling_stands_for_two_models():
    spellings = [
        (e, name) for name, model in CATALOG.models.items() for e in (name, *model.aliases)
    ]
    assert len({squash(each) for each, _ in spellings}) == len(spellings)
    for spelling, name in spellings:
        assert CATALOG.model_id(spelling.upper()) == name


def test_every_hub_pattern_starts_with_a_letter_that_it_must_match():
    for model in CATALOG.models.values():
        assert all(re.match(r"\(|\w[^?*|]", pattern) for pattern in model.hub)


def required(model, task):
    return {each.probe for each in checklist(CATALOG, model, [task]).required}


def test_each_kind_gets_its_own_probes():
    assert required("t5", "lora") - required("bert", "lora") == {"generate"}
    assert not applies(CATALOG, "bert", "generate")
    assert {"sft", "vision-sft"} & required("llava", "sft") == {"vision-sft"}
    assert {"sft", "vision-sft"} & required("mixtral", "sft") == {"sft"}


def test_tasks_that_must_be_named():
    def named(model):
        tasks = (each for each in CATALOG.task_ids if applies(CATALOG, model, each))
        return {each for each in tasks if not runs_unasked(CATALOG, model, each)}

    assert (named("llama"), named("llava")) == ({"qlora", "reward", "fsdp"}, {"sft", "dpo"})


def test_one_line_declares_an_architecture_but_not_twice(tmp_path):
    matrix = shutil.copytree(locations.MATRIX, tmp_path / "matrix")
    path = matrix / "architectures.toml"
    text = path.read_text()
    path.write_text(text.replace("[text]\n", "[text]\nbrand_new = {}\n"))
    assert applies(load_catalog(matrix), "brand-new", "lora")
    path.write_text(text.replace("[text]\n", "[text]\nqwen3 = {}\n"))
    with pytest.raises(DataError, match="qwen3 is declared twice"):
        load_catalog(matrix)


def test_a_list_of_pythons_gives_a_stack_on_each():
    stacks = load_stacks(CATALOG)
    found = {name: each.python for name, each in stacks.items() if "torch-2.3.1" in each.tags}
    assert found == {"torch-2.3.1-py3.10": "3.10", "torch-2.3.1-py3.12": "3.12"}
