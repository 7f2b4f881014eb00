"""Hazards: calls that tutorials, scripts and remote code still make."""

from __future__ import annotations

from typing import Any

import torch
from transformers import DynamicCache, Trainer, TrainingArguments

from .case import Case, expect
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS, labelled, training_options
from .fixtures.tokenizers import load_tokenizer


def tokenizer_keyword(case: Case) -> None:
    tokenizer = load_tokenizer(case)
    arguments = TrainingArguments(**training_options(case))
    trainer = Trainer(model=Checkpoint(case).load(), args=arguments, tokenizer=tokenizer)
    batch = trainer.data_collator([{"input_ids": ROWS[0]}, {"input_ids": ROWS[1][:3]}])
    expect(batch["input_ids"][1, -1] == tokenizer.pad_token_id, "the tokenizer does not pad")


def evaluation_strategy(case: Case) -> None:
    options = training_options(case, max_steps=1, evaluation_strategy="steps", eval_steps=1)
    trainer = Trainer(
        model=Checkpoint(case).load(),
        args=TrainingArguments(**options),
        train_dataset=labelled(ROWS[:2]),
        eval_dataset=labelled(ROWS[2:4]),
    )
    trainer.train()
    evaluated = any("eval_loss" in entry for entry in trainer.state.log_history)
    expect(evaluated, "evaluation_strategy was ignored")


def _filled_cache(case: Case) -> Any:
    ids = torch.tensor(ROWS[:1], device=case.device)
    cache = DynamicCache()
    Checkpoint(case).load()(input_ids=ids, past_key_values=cache, use_cache=True)
    return cache


def cache_get_max_length(case: Case) -> None:
    expect(_filled_cache(case).get_max_length() is None, "a growing cache reports a limit")


def cache_get_usable_length(case: Case) -> None:
    expect(_filled_cache(case).get_usable_length(1) == len(ROWS[0]), "wrong usable length")


def cache_from_legacy(case: Case) -> None:
    keys = torch.ones(1, 2, 5, 8)
    cache = DynamicCache.from_legacy_cache(((keys, keys),))
    expect(cache.get_seq_length() == 5, "wrong length of a converted cache")
