"""Stand-ins for packages that need a GPU, made only when the user's own code imports one."""

from __future__ import annotations

import contextlib
import importlib.machinery
import json
import os
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

from .journal import called_by_user, replaced
from .patching import around, on_import


def _attention(
    q: Any,
    k: Any,
    v: Any,
    dropout_p: float = 0.0,
    softmax_scale: Any = None,
    causal: bool = False,
    **_: Any,
) -> Any:
    """On (batch, length, heads, size), as flash-attn has it."""
    import torch

    q, k, v = (each.transpose(1, 2) for each in (q, k, v))
    k, v = (each.repeat_interleave(q.shape[1] // each.shape[1], 1) for each in (k, v))
    scores = q @ k.transpose(-1, -2) * (softmax_scale or q.shape[-1] ** -0.5)
    if causal:
        seen = torch.ones(scores.shape[-2:], dtype=torch.bool).tril(k.shape[2] - q.shape[2])
        scores = scores.masked_fill(~seen, float("-inf"))
    return (scores.softmax(-1) @ v).transpose(1, 2)


def _varlen(
    q: Any,
    k: Any,
    v: Any,
    cu_seqlens_q: Any,
    cu_seqlens_k: Any,
    max_seqlen_q: int = 0,
    max_seqlen_k: int = 0,
    *args: Any,
    **kwargs: Any,
) -> Any:
    import torch

    queries = q.split(cu_seqlens_q.diff().tolist())
    keys, values = (each.split(cu_seqlens_k.diff().tolist()) for each in (k, v))
    parts = zip(queries, keys, values)
    return torch.cat(
        [_attention(a[None], b[None], c[None], *args, **kwargs)[0] for a, b, c in parts]
    )


def _varlen_packed(qkv: Any, cu_seqlens: Any, max_seqlen: int, *args: Any, **kwargs: Any) -> Any:
    q, k, v = qkv.unbind(1)
    return _varlen(q, k, v, cu_seqlens, cu_seqlens, max_seqlen, max_seqlen, *args, **kwargs)


def _unpad(states: Any, mask: Any) -> tuple[Any, Any, Any, int]:
    import torch

    lengths, indices = mask.sum(-1, dtype=torch.int32), mask.flatten().nonzero().flatten()
    ends = torch.nn.functional.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0))
    return states.flatten(0, 1)[indices], indices, ends, int(lengths.max())


def _pad(states: Any, indices: Any, batch: int, length: int) -> Any:
    padded = states.new_zeros(batch * length, *states.shape[1:]).index_copy(0, indices, states)
    return padded.unflatten(0, (batch, length))


_FLASH = {
    "__version__": "2.5.0",
    "flash_attn_func": _attention,
    "flash_attn_varlen_func": _varlen,
    "flash_attn_varlen_qkvpacked_func": _varlen_packed,
    "flash_attn_unpadded_qkvpacked_func": _varlen_packed,
    "unpad_input": _unpad,
    "pad_input": _pad,
    "index_first_axis": lambda states, indices: states[indices],
}


def _initialize(args: Any = None, model: Any = None, optimizer: Any = None, **options: Any) -> Any:
    """DeepSpeed's engine, as a plain optimizer on the whole model."""
    import torch

    replaced("DeepSpeed's engine", "a plain optimizer on the whole model")
    config = options.get("config") or options.get("config_params") or args.deepspeed_config
    if not isinstance(config, dict):
        with open(config, encoding="utf-8") as file:
            config = json.load(file)
    rate = config.get("optimizer", {}).get("params", {}).get("lr", 1e-3)
    optimizer = optimizer or torch.optim.AdamW(
        options.get("model_parameters") or model.parameters(), rate
    )

    class Engine(torch.nn.Module):  # type: ignore[misc]
        device, local_rank, global_rank = torch.device("cpu"), 0, 0

        def forward(self, *args: Any, **kwargs: Any) -> Any:
            return self.module(*args, **kwargs)

        def backward(self, loss: Any) -> None:
            loss.backward()

        def step(self) -> None:
            optimizer.step()
            optimizer.zero_grad()

        def save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
            replaced("DeepSpeed's checkpoints", "nothing")

    engine = Engine()
    engine.module, engine.optimizer = model, optimizer
    rows, size = options.get("training_data"), config.get("train_micro_batch_size_per_gpu", 1)
    loader = rows and torch.utils.data.DataLoader(rows, size, collate_fn=options.get("collate_fn"))
    return engine, optimizer, loader, options.get("lr_scheduler")


def _init_distributed(*args: Any, **kwargs: Any) -> None:
    import torch

    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("nccl")


_DEEPSPEED = {
    "initialize": _initialize,
    "init_distributed": _init_distributed,
    "zero": SimpleNamespace(
        **dict.fromkeys(("Init", "GatheredParameters"), lambda *a, **k: contextlib.nullcontext())
    ),
    "ZeroParamStatus": SimpleNamespace(NOT_AVAILABLE=0, AVAILABLE=1),
}
_STAND_INS: dict[str, tuple[dict[str, Any], str]] = {
    "flash_attn": (_FLASH, "plain attention"),
    "deepspeed": (_DEEPSPEED, "a stand-in. It is not installed here, and the real run needs it"),
}


@on_import("deepspeed.accelerator.real_accelerator")
def _accelerator(module: Any) -> None:
    @around(module, "get_accelerator")
    def any_that_imports(original: Callable[..., Any]) -> Any:
        """Some releases have a CPU backend only beside Intel's extension."""
        try:
            return original()
        except ValueError:
            os.environ.pop("DS_ACCELERATOR", None)
            return original()


@on_import("deepspeed")
def _installed_deepspeed(module: Any) -> None:
    def instead(stand_in: Callable[..., Any]) -> Callable[..., Any]:
        return lambda original, *args, **kwargs: stand_in(*args, **kwargs)

    around(module, "initialize")(instead(_initialize))
    around(module, "init_distributed")(instead(_init_distributed))


class Finder:
    """It comes last, so it is asked only about what is not installed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.partition(".")[0] not in _STAND_INS or not called_by_user():
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        top = module.__name__.partition(".")[0]
        replaced(top, _STAND_INS[top][1])
        vars(module).update(_STAND_INS[top][0])
