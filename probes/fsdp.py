"""torch's FSDP2 on a transformers model. The runner starts this once for each of two ranks."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from .case import Case, expect
from .checks import flat, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS
from .parallel import expect_update, join_ranks, plain_update


def _mean_of_ones(case: Case) -> float:
    """FSDP asks the backend for a mean. Some releases of gloo, the CPU's backend, give a sum."""
    mean, ones = torch.zeros(1, device=case.device), torch.ones(2, device=case.device)
    torch.distributed.reduce_scatter_tensor(mean, ones, torch.distributed.ReduceOp.AVG)
    return float(mean) if case.device == "cpu" else 1.0


def fsdp(case: Case) -> None:
    from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

    checkpoint = Checkpoint(case)
    plain, ids = checkpoint.load(), torch.tensor(ROWS[:4])
    before = flat(weights_of(plain))
    expected = plain_update(plain, ids, learning_rate=0.1)

    rank = join_ranks(case)
    if case.device == "cuda":
        torch.cuda.set_device(rank)
    model, mesh = checkpoint.load(), init_device_mesh(case.device, (2,))
    # The layers that accelerate's transformer_based_wrap picks.
    layers = [e for e in model.modules() if type(e).__name__ in (model._no_split_modules or ())]
    for module in (*layers, model):
        fully_shard(module, mesh=mesh)
    held = sum(weight.to_local().numel() for weight in model.parameters())
    expect(held < 0.6 * len(before), "the weights were not sharded")

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    share = 1 / (2 * _mean_of_ones(case))
    for row in ids[rank::2, None].to(case.device):  # two steps of accumulation
        (model(input_ids=row, labels=row, use_cache=False).loss * share).backward()
    optimizer.step()

    whole: Any = get_model_state_dict(model, options=StateDictOptions(full_state_dict=True))
    plain.load_state_dict(whole)
    expect_update(before, flat(weights_of(plain)), expected)
