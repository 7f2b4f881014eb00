"""QLoRA: load in 4 bits with bitsandbytes, train an adapter, then save and reload it."""

from __future__ import annotations

from typing import Any

import torch
from peft import PeftModel, get_peft_model, prepare_model_for_kbit_training
from transformers import BitsAndBytesConfig

from .case import Case, expect
from .checks import expect_close, expect_only_adapters
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS
from .lora import lora_config
from .training import fit

NF4_ERROR = 0.15  # rounding normal weights to NF4's 16 levels costs about 9%
# As in published models, each row of weights is a whole number of blocks of 64.
WHOLE_BLOCKS: dict[str, Any] = {"hidden_size": 64, "intermediate_size": 128}


def _load(checkpoint: Checkpoint) -> Any:
    config = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.float32
    )
    return checkpoint.auto.from_pretrained(
        str(checkpoint.folder),
        quantization_config=config,
        device_map={"": checkpoint.case.device},
        torch_dtype=torch.float32,
        **checkpoint.remote,
    )


def _rounded(checkpoint: Checkpoint, quantised: Any) -> Any:
    """A float model with the weights that the 4-bit one holds."""
    from bitsandbytes.functional import dequantize_4bit

    model = checkpoint.load()
    packed = {name: w for name, w in quantised.named_parameters() if w.dtype == torch.uint8}
    expect(packed, "no weight was quantised")
    for name, weight in packed.items():
        original = model.get_parameter(name)
        rounded = dequantize_4bit(weight.data, weight.quant_state).float()
        if type(model.get_submodule(name.rpartition(".")[0])).__name__ == "Conv1D":
            rounded = rounded.T
        gap = float((rounded - original.data).norm() / original.data.norm())
        expect(gap < NF4_ERROR, "a 4-bit weight is far from the checkpoint's", f"{name}: {gap:.0%}")
        original.data.copy_(rounded)
    return model


def qlora(case: Case) -> None:
    def logits(source: Any) -> Any:
        with torch.no_grad():
            ids = torch.tensor(ROWS[:2], device=case.device)
            return source.eval()(input_ids=ids, use_cache=False).logits

    checkpoint = Checkpoint(case, **WHOLE_BLOCKS)
    base = _load(checkpoint)
    untrained = logits(_rounded(checkpoint, base))
    expect_close(logits(base), untrained, "wrong logits from 4-bit weights", 2e-3)

    model = get_peft_model(prepare_model_for_kbit_training(base), lora_config(checkpoint))
    expect_only_adapters(fit(case, model))
    trained = logits(model)
    expect((trained - untrained).abs().max() > 1e-2, "the trained adapter has no effect")

    model.save_pretrained("adapter")
    reloaded = PeftModel.from_pretrained(_load(checkpoint), "adapter")
    expect_close(logits(reloaded), trained, "wrong logits from the reloaded adapter", 2e-3)
