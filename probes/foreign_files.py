"""Hazards: checkpoint files in the format of an older or newer release."""

from __future__ import annotations

import json
from pathlib import Path

import torch
from transformers import AutoTokenizer

from .case import Case, expect
from .checks import expect_close
from .fixtures.checkpoints import Checkpoint, write_json
from .fixtures.runs import ROWS
from .fixtures.tokenizers import MERGES, write_tokenizer


def bin_weights(case: Case) -> None:
    checkpoint = Checkpoint(case)
    (checkpoint.folder / "model.safetensors").unlink()
    torch.save(checkpoint.weights, checkpoint.folder / "pytorch_model.bin")
    ids = torch.tensor(ROWS[:1], device=case.device)
    logits = checkpoint.load()(input_ids=ids).logits[0]
    expect_close(logits, checkpoint.expected_logits(ids[0]), "wrong logits from .bin weights")


def merges_as_pairs(case: Case) -> None:
    folder = Path("tokenizer").absolute()
    write_tokenizer(case, folder)
    content = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    content["model"]["merges"] = MERGES
    write_json(folder / "tokenizer.json", content)
    tokens = AutoTokenizer.from_pretrained(str(folder)).tokenize("cat")
    expect(tokens == ["cat"], "merges were not applied", tokens)


def adapter_with_newer_keys(case: Case) -> None:
    from peft import LoraConfig, PeftModel, get_peft_model

    checkpoint = Checkpoint(case)
    config = LoraConfig(
        r=2, lora_alpha=8, lora_dropout=0.0, target_modules=["q_proj"], task_type="CAUSAL_LM"
    )
    get_peft_model(checkpoint.load(), config).save_pretrained("adapter")
    path = Path("adapter/adapter_config.json")
    newer = {"eva_config": None, "exclude_modules": None, "lora_bias": False}
    write_json(path, {**newer, **json.loads(path.read_text(encoding="utf-8"))})
    loaded = PeftModel.from_pretrained(checkpoint.load(), "adapter")
    expect(loaded.peft_config["default"].r == 2, "the adapter's rank was lost")
