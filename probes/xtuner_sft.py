"""LoRA through xtuner's model wrapper, which replaces parts of the model with its own code."""

from __future__ import annotations

import torch
from mmengine.config import ConfigDict
from peft import LoraConfig
from transformers import AutoModelForCausalLM
from xtuner.model import SupervisedFinetune

from .case import Case, expect
from .checks import expect_learning, moved, next_token_loss, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS, STEPS
from .inference import expect_generation


def lora(case: Case) -> None:
    checkpoint = Checkpoint(case)
    ids = torch.tensor(ROWS[:2], device=case.device)
    first_loss = next_token_loss(checkpoint.load(), ids, ids)
    model = SupervisedFinetune(
        llm=ConfigDict(
            type=AutoModelForCausalLM.from_pretrained,
            pretrained_model_name_or_path=str(checkpoint.folder),
            trust_remote_code=True,
        ),
        lora=ConfigDict(type=LoraConfig, r=4, lora_alpha=8, task_type="CAUSAL_LM"),
    ).to(case.device)

    # xtuner's EvaluateChatHook generates like this before the first step.
    model.activation_checkpointing_disable()
    expect_generation(model.llm.eval(), checkpoint.expected_logits, use_cache=True)
    model.activation_checkpointing_enable()

    before, losses = weights_of(model), []
    optimizer = torch.optim.AdamW([w for w in model.parameters() if w.requires_grad], lr=3e-3)
    batch = {"input_ids": ids, "attention_mask": torch.ones_like(ids).bool(), "labels": ids}
    for _ in range(STEPS):
        loss = model.train()(batch, mode="loss")["loss"]
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(float(loss))
    expect_learning(losses, STEPS, first_loss)
    changed = moved(before, weights_of(model))
    expect(changed and all("lora_" in name for name in changed), "not only adapters moved")
