"""Direct preference optimisation with trl."""

from __future__ import annotations

import math
from typing import Any

import trl
from datasets import Dataset
from trl import DPOTrainer

from .case import Case, expect
from .checks import expect_learning, flat, logged, moved, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import STEPS, training_options
from .fixtures.tokenizers import load_tokenizer
from .spelling import chosen_tokens, tokenizer_option, trl_config, trl_options

PREFERENCE = {"prompt": "the cat", "chosen": " sat down", "rejected": " flew away"}


def _train(case: Case, tokenizer: Any) -> None:
    checkpoint = Checkpoint(case)
    model, frozen = checkpoint.load(), checkpoint.load()
    before = weights_of(model)
    trainer = DPOTrainer(
        model=model,
        ref_model=frozen,
        train_dataset=Dataset.from_list([PREFERENCE] * 2),
        **tokenizer_option(DPOTrainer, tokenizer),
        **trl_options(
            DPOTrainer,
            trl_config(trl, "DPOConfig"),
            training_options(case, remove_unused_columns=False),
            max_length=64,
            max_prompt_length=32,
        ),
    )
    trainer.train()

    # The policy starts as the reference, so the first margin is 0 and the loss -log(1/2).
    expect_learning(logged(trainer, "loss"), STEPS, math.log(2))
    expect(moved(before, weights_of(model)), "no weight moved")
    expect(flat(weights_of(frozen)).equal(flat(before)), "the reference model moved")
    chosen = chosen_tokens(next(iter(trainer.get_train_dataloader())))
    expect(chosen[-1] == tokenizer.eos_token_id, "the chosen answer does not end in EOS", chosen)


def dpo(case: Case) -> None:
    _train(case, load_tokenizer(case))


def without_eos(case: Case) -> None:
    from .fixtures.qwen import load_qwen_tokenizer

    _train(case, load_qwen_tokenizer(case))
