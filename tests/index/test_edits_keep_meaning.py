"""Runs code on the libraries it was written for, and its edited form on the newest."""

import json
import subprocess
from functools import cache

import pytest
from stacks import RUN_ALL, python_of, versions_of

from hf_compat.catalog.renames import load_renames
from hf_compat.scripts.api import read_script_text

START = """
import datasets, numpy, peft, torch, transformers, trl
from transformers import Trainer, TrainingArguments

def tiny():
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=1, n_positions=16)
    model = transformers.GPT2LMHeadModel(config)
    for each in model.parameters():
        torch.nn.init.constant_(each, 0.1)
    return model

def words():
    from tokenizers import Tokenizer, models, pre_tokenizers
    raw = Tokenizer(models.WordLevel({e: i for i, e in enumerate("_abc")}, unk_token="_"))
    raw.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=raw, pad_token="_", eos_token="c")

ROWS = [{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}] * 4
QUIET = dict(output_dir="out", report_to=[], save_strategy="no")
"""
# By the old name and the kind of use: the year of the code, which leaves its outcome in `result`.
AUDITS = {
    ("evaluation_strategy", "keyword"): (2025, """
args = TrainingArguments(**QUIET, evaluation_strategy="epoch", num_train_epochs=2)
trainer = Trainer(tiny(), args, train_dataset=ROWS, eval_dataset=ROWS)
trainer.train()
result = sum("eval_loss" in each for each in trainer.state.log_history)
"""),
    ("evaluation_strategy", "attr"): (2025, """
result = TrainingArguments(**QUIET, evaluation_strategy="epoch").evaluation_strategy == "epoch"
"""),
    ("no_cuda", "keyword"): (2025, "result = TrainingArguments(**QUIET, no_cuda=True).use_cpu"),
    ("no_cuda", "attr"): (2025, "result = TrainingArguments(**QUIET, no_cuda=True).no_cuda"),
    ("push_to_hub_token", "keyword"): (2025, """
result = TrainingArguments(**QUIET, push_to_hub_token="secret").hub_token
"""),
    ("warmup_ratio", "keyword"): (2025, """
result = [TrainingArguments(**QUIET, warmup_ratio=0.031).get_warmup_steps(100),
          TrainingArguments(**QUIET, warmup_ratio=0).get_warmup_steps(100)]
"""),
    ("per_gpu_train_batch_size", "keyword"): (2025, """
result = TrainingArguments(**QUIET, per_gpu_train_batch_size=3).train_batch_size
"""),
    ("per_gpu_eval_batch_size", "keyword"): (2025, """
result = TrainingArguments(**QUIET, per_gpu_eval_batch_size=3).eval_batch_size
"""),
    ("tokenizer", "keyword"): (2025, """
rows = [{"input_ids": [1, 2, 3]}, {"input_ids": [1]}]
trainer = Trainer(tiny(), TrainingArguments(**QUIET), tokenizer=words())
result = trainer.data_collator(rows)["input_ids"].tolist()
"""),
    ("tokenizer", "attr"): (2025, """
trainer = Trainer(tiny(), TrainingArguments(**QUIET), tokenizer=words())
result = trainer.tokenizer("a b")["input_ids"]
"""),
    ("max_seq_length", "keyword"): (2025, """
args = trl.SFTConfig(**QUIET, bf16=False, max_seq_length=3)
rows = datasets.Dataset.from_dict({"text": ["a b a b a b"]})
trainer = trl.SFTTrainer(tiny(), args, train_dataset=rows, processing_class=words())
result = trainer.train_dataset[0]["input_ids"]
"""),
    ("use_auth_token", "keyword"): (2024, """
tiny().save_pretrained("saved")
model = transformers.AutoModelForCausalLM.from_pretrained("saved", use_auth_token=False)
result = [model.num_parameters(), datasets.DownloadConfig(use_auth_token="secret").token]
"""),
    ("AutoModelForVision2Seq", "from"): (2025, """
from transformers import AutoModelForVision2Seq
result = AutoModelForVision2Seq._model_mapping[transformers.LlavaConfig].__name__
"""),
    ("AutoModelForVision2Seq", "attr"): (2025, """
result = transformers.AutoModelForVision2Seq._model_mapping[transformers.Qwen2VLConfig].__name__
"""),
    ("prepare_model_for_int8_training", "from"): (2024, """
from peft import prepare_model_for_int8_training
model = prepare_model_for_int8_training(tiny().half())
result = sorted({f"{each.dtype} {each.requires_grad}" for each in model.parameters()})
"""),
    ("prepare_model_for_int8_training", "attr"): (2024, """
result = str(peft.prepare_model_for_int8_training(tiny().half()).dtype)
"""),
    ("Inf", "attr"): (2024, "result = repr(numpy.Inf)"),
    ("NaN", "attr"): (2024, "result = repr(numpy.NaN)"),
    ("float_", "attr"): (2024, "result = str(numpy.zeros(1, numpy.float_).dtype)"),
    ("log", "override"): (2024, """
seen = []
class Logging(Trainer):
    def log(self, logs):
        seen.append("loss" in logs)
        super().log(logs)
args = TrainingArguments(**QUIET, logging_steps=1, max_steps=1)
Logging(tiny(), args, train_dataset=ROWS).train()
result = seen
"""),
    ("_get_train_sampler", "override"): (2025, """
class InOrder(Trainer):
    def _get_train_sampler(self):
        return torch.utils.data.SequentialSampler(self.train_dataset)
rows = [{"input_ids": [each]} for each in range(8)]
loader = InOrder(tiny(), TrainingArguments(**QUIET), train_dataset=rows).get_train_dataloader()
result = next(iter(loader))["input_ids"].tolist()
"""),
    ("a module that moved", "from"): (2024, """
from transformers.deepspeed import is_deepspeed_zero3_enabled
result = is_deepspeed_zero3_enabled()
"""),
}  # fmt: skip


def edited(text):
    lines = text.split("\n")
    findings = read_script_text(text).findings(versions_of(2026), with_edits=True)
    for edit in {edit for each in findings for edit in each.edits}:
        lines[edit.line - 1] = edit.new
    return "\n".join(lines)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Each audit's outcome on one year's libraries. One process runs them all, to import once."""

    @cache
    def on(year, with_edits=False):
        chosen = {name: START + e[1] for name, e in AUDITS.items() if year in (e[0], 2026)}
        texts = [edited(each) if with_edits else each for each in chosen.values()]
        folder = tmp_path_factory.mktemp("audit")
        command = [python_of(year), "-c", RUN_ALL]
        subprocess.run(command, input=json.dumps(texts), text=True, cwd=folder, check=True)
        return dict(zip(chosen, json.loads((folder / "results.json").read_text()), strict=True))

    return on


def test_every_edit_that_may_be_offered_is_audited():
    renames = load_renames()
    offered = {(name, kind) for name, each in renames.names.items() for kind in each.edit}
    assert offered | {(name, "override") for name in renames.overrides.edit} <= AUDITS.keys()


@pytest.mark.stack
@pytest.mark.parametrize("audit", AUDITS, ids=" ".join)
def test_the_edited_code_gives_what_the_old_code_gave(outcomes, audit):
    before = outcomes(AUDITS[audit][0])[audit]
    assert "result" in before
    assert "error" in outcomes(2026)[audit]
    assert outcomes(2026, with_edits=True)[audit] == before
