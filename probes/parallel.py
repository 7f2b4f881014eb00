"""What the probes that run on two ranks share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import torch

from .case import Case, expect
from .checks import flat


def backend(case: Case) -> str:
    return "gloo" if case.device == "cpu" else "nccl"


def join_ranks(case: Case) -> int:
    rank = int(os.environ["RANK"])
    # A file store opens no port. Ranks share the parent of their scratch folders.
    store = (Path.cwd().parent / "rendezvous").as_uri()
    torch.distributed.init_process_group(backend(case), init_method=store, rank=rank, world_size=2)
    return rank


def plain_update(model: Any, ids: Any, learning_rate: float) -> Any:
    model(input_ids=ids.to(model.device), labels=ids.to(model.device)).loss.backward()
    return -learning_rate * flat({name: w.grad.cpu() for name, w in model.named_parameters()})


def expect_update(before: Any, after: Any, expected: Any) -> None:
    expect(not after.equal(before), "no weight moved")
    on_ranks = [None, None]
    torch.distributed.all_gather_object(on_ranks, after)
    expect(torch.equal(*on_ranks), "the ranks ended with different weights")
    gap = float((after - before - expected).norm() / expected.norm())
    expect(gap < 1e-2, "the update differs from a plain full-batch step", f"by {gap:.0%}")
