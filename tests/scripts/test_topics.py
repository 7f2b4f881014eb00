import pytest
from msgspec.structs import replace

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.conventions import load_conventions
from hf_compat.catalog.loading import load_catalog
from hf_compat.scripts.api import read_script_text


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("import transformers", ()),
        ("from trl import SFTTrainer\nfrom peft import LoraConfig", ("sft", "lora")),
        ("import transformers as t\nt.Trainer(args=t.TrainingArguments(deepspeed=e))", ("train",)),
        ("import transformers as t\nt.TrainingArguments(deepspeed='zero.json')", ("deepspeed",)),
        ("import transformers as t\nt.BitsAndBytesConfig(load_in_4bit=True)", ()),
        ("import transformers as t\nt.AutoModel.from_pretrained(e).generate()", ("generate",)),
    ],
)
def test_tasks_come_from_what_the_code_uses(text, tasks):
    assert read_script_text(text).tasks == tasks


def test_packages_are_those_that_it_cannot_run_without():
    text = "import os, huggingface_hub, trl\ntry:\n import peft\nexcept ImportError:\n pass"
    assert read_script_text(text).packages == ("huggingface-hub", "trl")


def test_a_hazard_touches_only_code_that_could_meet_it():
    (finding,) = read_script_text("from trl import nothing").findings({"trl": "0.22.2"})
    hazard = replace(finding.rule, checks=(ProbeCase("sft-tokenizer-keyword", "llama"),))
    assert read_script_text("import trl\ntrl.SFTTrainer(tokenizer=e)").touches(hazard)
    other = read_script_text("import trl\ntrl.SFTTrainer(data_collator=Collator(tokenizer=e))")
    assert not other.touches(hazard)
    assert other.touches(replace(hazard, checks=(ProbeCase("one-that-has-no-words", ""),)))


def test_the_conventions_name_tasks_and_probes_that_exist():
    catalog, conventions = load_catalog(), load_conventions()
    assert {*conventions.tasks, conventions.generation.task} <= set(catalog.task_ids)
    assert set(conventions.hazard_words) <= set(catalog.probes)
