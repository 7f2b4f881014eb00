"""LoRA with peft: train, generate, then save, reload and merge the adapter."""

from __future__ import annotations

from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from .case import Case, expect
from .checks import expect_close, expect_only_adapters
from .fixtures import architectures, own
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS
from .inference import expect_generation
from .training import fit


def lora_config(checkpoint: Checkpoint, task: str | None = "CAUSAL_LM") -> Any:
    targets = checkpoint.case.fixture.get("lora_targets", ["q_proj", "v_proj"])
    if "own" in checkpoint.case.fixture and task == "CAUSAL_LM":
        targets = own.lora_targets(checkpoint.built)
    elif checkpoint.is_shrunken:
        targets = architectures.lora_targets(checkpoint.built)
    return LoraConfig(r=4, lora_alpha=8, lora_dropout=0.0, target_modules=targets, task_type=task)


def lora(case: Case) -> None:
    checkpoint = Checkpoint(case)
    model = get_peft_model(checkpoint.load(), lora_config(checkpoint))
    expect_only_adapters(fit(case, model))

    def logits(source: Any, row: Any) -> Any:
        with torch.no_grad():
            return source.eval()(input_ids=row[None].to(case.device), use_cache=False).logits[0]

    row = torch.tensor(ROWS[0])
    trained = logits(model, row)
    effect = (trained.cpu() - checkpoint.expected_logits(row)).abs().max()
    expect(effect > 1e-2, "the trained adapter has no effect")
    expect_generation(model, lambda tokens: logits(model, tokens), use_cache=True)

    model.save_pretrained("adapter")
    reloaded = PeftModel.from_pretrained(checkpoint.load(), "adapter")
    expect_close(logits(reloaded, row), trained, "wrong logits from the reloaded adapter")
    expect_close(logits(reloaded.merge_and_unload(), row), trained, "wrong logits after merging")
