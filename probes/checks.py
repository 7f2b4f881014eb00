"""Value checks that several probes share."""

from __future__ import annotations

import math
from typing import Any

import torch

from .case import expect

Weights = dict[str, Any]


def expect_close(actual: Any, expected: Any, fault: str, tolerance: float = 2e-4) -> None:
    actual, expected = actual.detach().float().cpu(), expected.detach().float().cpu()
    expect(actual.shape == expected.shape, fault, f"shape {actual.shape}, not {expected.shape}")
    expect(not actual.isnan().any(), f"{fault} (NaN)")
    close = torch.allclose(actual, expected, atol=tolerance, rtol=tolerance)
    expect(close, fault, f"largest gap {(actual - expected).abs().max():.3g}")


def weights_of(model: Any) -> Weights:
    return {name: weight.detach().cpu().clone() for name, weight in model.named_parameters()}


def flat(weights: Weights) -> Any:
    return torch.cat([weights[name].flatten() for name in sorted(weights)])


def moved(before: Weights, after: Weights) -> set[str]:
    expect(flat(after).isfinite().all(), "training left weights that are not finite")
    return {name for name in before if not torch.equal(before[name], after[name])}


def expect_only_adapters(changed: set[str]) -> None:
    expect(changed, "no adapter weight moved")
    frozen = sorted(name for name in changed if "lora_" not in name)
    expect(not frozen, "base weights moved", frozen)


def next_token_loss(model: Any, input_ids: Any, labels: Any) -> float:
    """Cross-entropy worked out from the logits, apart from the library's own loss code."""
    with torch.no_grad():
        logits = model(input_ids=input_ids.to(model.device), use_cache=False).logits.cpu()
    targets = labels.cpu()[:, 1:].flatten()
    return float(torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), targets))


def logged(trainer: Any, key: str) -> list[float]:
    return [float(entry[key]) for entry in trainer.state.log_history if key in entry]


def expect_learning(losses: list[float], steps: int, *first: float) -> None:
    """`first` holds each value that the first loss may have."""
    expect(len(losses) == steps, "a step's loss was not logged", losses)
    expect(all(map(math.isfinite, losses)), "the loss is not finite", losses)
    gap = min(abs(losses[0] - value) for value in first)
    expect(gap < 2e-3, "the first loss is wrong", f"{losses[0]}, not {first[0]}")
    expect(losses[-1] < losses[0], "the loss did not fall", losses)
