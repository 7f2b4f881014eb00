"""Chameleon loaded as sharded trainers do: weights on rank 0, only the config on the others."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from .case import Case, expect
from .fixtures.checkpoints import Checkpoint, write_json


def _adapter_only_folder(checkpoint: Checkpoint) -> Path:
    config = LoraConfig(r=2, lora_alpha=8, lora_dropout=0.0, target_modules=["q_proj"])
    get_peft_model(checkpoint.load(), config).save_pretrained("adapter")
    return Path("adapter").absolute()


def _as_rank_zero(checkpoint: Checkpoint, folder: Path) -> Any:
    return type(checkpoint.built).from_pretrained(str(folder))


def _as_other_rank(checkpoint: Checkpoint, folder: Path) -> Any:
    model_class = type(checkpoint.built)
    config = model_class.config_class.from_pretrained(str(folder))
    with torch.device("meta"):  # a default config describes a 7B model
        return model_class(config)


def _expect_vocabulary_map(checkpoint: Checkpoint, model: Any) -> None:
    found = model.config.vocabulary_map
    expect(found == checkpoint.config["vocabulary_map"], "wrong vocabulary_map", found)


def config_from_base_model(case: Case) -> None:
    checkpoint = Checkpoint(case)
    adapter = _adapter_only_folder(checkpoint)
    _expect_vocabulary_map(checkpoint, _as_rank_zero(checkpoint, adapter))
    _expect_vocabulary_map(checkpoint, _as_other_rank(checkpoint, checkpoint.folder))


def config_from_adapter_folder(case: Case) -> None:
    checkpoint = Checkpoint(case)
    adapter = _adapter_only_folder(checkpoint)
    _expect_vocabulary_map(checkpoint, _as_other_rank(checkpoint, adapter))


def config_without_vocabulary_map(case: Case) -> None:
    checkpoint = Checkpoint(case)
    config = {key: value for key, value in checkpoint.config.items() if key != "vocabulary_map"}
    write_json(checkpoint.folder / "config.json", config)
    _expect_vocabulary_map(checkpoint, _as_rank_zero(checkpoint, checkpoint.folder))
