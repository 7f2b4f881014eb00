"""Supervised fine-tuning on plain text with trl."""

from __future__ import annotations

from typing import Any

import trl
from datasets import Dataset
from trl import SFTTrainer

from .case import Case, expect
from .checks import expect_learning, logged, moved, next_token_loss, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import SENTENCE, STEPS, training_options
from .fixtures.tokenizers import load_tokenizer
from .spelling import tokenizer_option, trl_config, trl_options


def _train(case: Case, tokenizer: Any, tokenizer_keyword: dict[str, Any]) -> None:
    checkpoint = Checkpoint(case)
    model = checkpoint.load()
    before = weights_of(model)
    trainer = SFTTrainer(
        model=model,
        train_dataset=Dataset.from_list([{"text": SENTENCE}] * 2),
        **tokenizer_keyword,
        **trl_options(
            SFTTrainer,
            trl_config(trl, "SFTConfig"),
            training_options(case),
            dataset_text_field="text",
            max_seq_length=64,
            max_length=64,
        ),
    )
    trainer.train()

    batch = next(iter(trainer.get_train_dataloader()))
    tokens = tokenizer(SENTENCE)["input_ids"]
    labels = batch["labels"][0, 1 : len(tokens)].tolist()
    expect(labels == tokens[1:], "the labels are not the text's tokens", labels)
    first_loss = next_token_loss(checkpoint.load(), batch["input_ids"], batch["labels"])
    # Some releases also count each row's first label in the mean, which matters only on tiny rows.
    counted = batch["labels"] != -100
    share = float(counted[:, 1:].sum() / counted.sum())
    expect_learning(logged(trainer, "loss"), STEPS, first_loss, first_loss * share)
    expect(moved(before, weights_of(model)), "no weight moved")


def sft(case: Case) -> None:
    tokenizer = load_tokenizer(case)
    _train(case, tokenizer, tokenizer_option(SFTTrainer, tokenizer))


def with_tokenizer_keyword(case: Case) -> None:
    tokenizer = load_tokenizer(case)
    _train(case, tokenizer, {"tokenizer": tokenizer})
