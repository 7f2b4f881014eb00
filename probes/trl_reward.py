"""Training a reward model with trl."""

from __future__ import annotations

from typing import Any

import torch
import trl
from datasets import Dataset
from transformers import AutoModelForSequenceClassification
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from trl import RewardTrainer

from .case import Case, expect
from .checks import expect_learning, logged, moved, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import STEPS, training_options
from .fixtures.tokenizers import load_tokenizer
from .spelling import tokenizer_option, trl_config, trl_options

PAIR = {"chosen": "the cat sat down", "rejected": "the cat flew far away"}


def _pair_loss(model: Any, tokenizer: Any, ending: list[int]) -> float:
    """Each text is scored alone, so the trainer's padding must make no difference."""
    rows = (torch.tensor([tokenizer(text)["input_ids"] + ending]) for text in PAIR.values())
    with torch.no_grad():
        chosen, rejected = (
            model(input_ids=row.to(model.device), use_cache=False).logits for row in rows
        )
    return float(-torch.nn.functional.logsigmoid(chosen - rejected))


def _trainer(case: Case, model: Any, tokenizer: Any, row: dict[str, Any]) -> Any:
    return RewardTrainer(
        model=model,
        train_dataset=Dataset.from_list([row] * 2),
        **tokenizer_option(RewardTrainer, tokenizer),
        **trl_options(
            RewardTrainer, trl_config(trl, "RewardConfig"), training_options(case), max_length=64
        ),
    )


def _load(checkpoint: Checkpoint, **options: Any) -> Any:
    folder = str(checkpoint.folder)
    try:
        return AutoModelForSequenceClassification.from_pretrained(
            folder, **checkpoint.remote, **options
        )
    except ValueError as error:
        if not checkpoint.remote or "Unrecognized configuration class" not in str(error):
            raise
    # Remote code often has the class while its config does not list it.
    causal = checkpoint.config["auto_map"]["AutoModelForCausalLM"]
    name = causal.replace("ForCausalLM", "ForSequenceClassification")
    return get_class_from_dynamic_module(name, folder).from_pretrained(folder, **options)


def reward(case: Case) -> None:
    checkpoint, tokenizer = Checkpoint(case), load_tokenizer(case)
    model = _load(checkpoint, num_labels=1, pad_token_id=tokenizer.pad_token_id).to(case.device)
    with torch.no_grad():  # the new head starts so small that any pair would score ln 2
        list(model.parameters())[-1].normal_(0.0, 0.2)
    before = weights_of(model)
    # Some releases end each text in EOS.
    first = [_pair_loss(model, tokenizer, ending) for ending in ([], [tokenizer.eos_token_id])]

    trainer = _trainer(case, model, tokenizer, PAIR)
    if set(trainer.train_dataset.column_names) == set(PAIR):  # it leaves tokenizing to the user
        row = {
            f"{key}_{side}": value
            for side, text in PAIR.items()
            for key, value in tokenizer(text).items()
        }
        trainer = _trainer(case, model, tokenizer, row)
    trainer.train()

    expect_learning(logged(trainer, "loss"), STEPS, *first)
    expect(len(moved(before, weights_of(model))) > 1, "nothing but the head moved")
