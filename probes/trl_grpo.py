"""Group relative policy optimisation with trl, generating through transformers."""

from __future__ import annotations

from statistics import mean
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from .case import Case, expect
from .checks import logged, moved, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import training_options
from .fixtures.tokenizers import load_tokenizer

PROMPT = "the cat"
GROUP = 4


def grpo(case: Case) -> None:
    model = Checkpoint(case).load()
    before = weights_of(model)
    given: list[list[float]] = []

    def reward(prompts: list[str], completions: list[str], **columns: Any) -> list[float]:
        expect(set(prompts) == {PROMPT}, "the reward function got other prompts", prompts)
        expect(len(set(completions)) > 1, "every sampled completion is the same", completions)
        given.append([float(sum(map(ord, text)) % 7) for text in completions])
        return given[-1]

    options = training_options(case, max_steps=2, per_device_train_batch_size=GROUP)
    trainer = GRPOTrainer(
        model=model,
        reward_funcs=reward,
        args=GRPOConfig(**options, num_generations=GROUP, max_completion_length=4),
        train_dataset=Dataset.from_list([{"prompt": PROMPT}] * 2 * GROUP),
        processing_class=load_tokenizer(case),
    )
    trainer.train()

    rewards = logged(trainer, "reward")
    expect(len(rewards) == len(given) == 2, "a step was not rewarded and logged", (rewards, given))
    gap = max(abs(shown - mean(step)) for shown, step in zip(rewards, given))
    expect(gap < 1e-3, "the logged reward is not the mean of those given", (rewards, given))
    expect(moved(before, weights_of(model)), "no weight moved")
