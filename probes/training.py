"""transformers' Trainer: plain steps, resuming, and gradient accumulation."""

from __future__ import annotations

from typing import Any

import torch
from transformers import Trainer, TrainingArguments

from .case import Case, expect
from .checks import expect_close, expect_learning, flat, logged, moved, next_token_loss, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS, STEPS, labelled, plain_sgd, training_options


def fit(case: Case, model: Any, **changes: Any) -> set[str]:
    """Train on one batch, check the logged losses, and name the weights that moved."""
    ids = torch.tensor(ROWS[:2])
    first_loss, before = next_token_loss(model, ids, ids), weights_of(model)
    arguments = TrainingArguments(**training_options(case, **changes))
    trainer = Trainer(model=model, args=arguments, train_dataset=labelled(ROWS[:2]))
    trainer.train()
    expect_learning(logged(trainer, "loss"), STEPS, first_loss)
    return moved(before, weights_of(model))


def train(case: Case) -> None:
    model = Checkpoint(case).load()
    changed = fit(case, model)
    embedding = model.get_input_embeddings().weight
    name = next(name for name, weight in model.named_parameters() if weight is embedding)
    expect(name in changed, "gradients did not reach the embeddings")


def resume(case: Case) -> None:
    checkpoint = Checkpoint(case)

    def finish(folder: str, start: str | None) -> Any:
        options = training_options(
            case, output_dir=folder, max_steps=4, save_strategy="steps", save_steps=2
        )
        model = checkpoint.load()
        arguments = TrainingArguments(**options)
        trainer = Trainer(model=model, args=arguments, train_dataset=labelled(ROWS))
        trainer.train(resume_from_checkpoint=start)
        return flat(weights_of(model))

    unbroken = finish("unbroken", None)
    resumed = finish("resumed", "unbroken/checkpoint-2")
    expect_close(resumed, unbroken, "a resumed run ends with other weights than an unbroken one")


def grad_accum(case: Case) -> None:
    checkpoint = Checkpoint(case)

    def update(rows: list[dict[str, list[int]]], batch: int, accumulation: int) -> Any:
        model = checkpoint.load()
        before = flat(weights_of(model))
        arguments = TrainingArguments(**plain_sgd(case, batch, accumulation))
        Trainer(model=model, args=arguments, train_dataset=rows).train()
        return flat(weights_of(model)) - before

    even = labelled(ROWS[:2])
    uneven = [even[0], {**even[1], "labels": [-100] * 10 + ROWS[1][10:]}]
    for rows, kind in ((even, "equal"), (uneven, "uneven")):
        full, accumulated = update(rows, 2, 1), update(rows, 1, 2)
        expect(full.norm() > 0, "the full batch gave no finite update")
        gap = float((accumulated - full).norm() / full.norm())
        fault = f"the accumulated update differs from the full batch's on {kind} rows"
        expect(gap < 1e-3, fault, f"by {gap:.0%}")
