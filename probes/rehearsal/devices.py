"""Maps GPUs, half precision and process groups to what a CPU can run."""

from __future__ import annotations

import contextlib
import os
from types import SimpleNamespace
from typing import Any, Callable
from unittest import mock

from .journal import called_by_user, replaced
from .patching import around, on_import

_MEMORY = 80 * 2**30
# What torch.cuda answers. Only the user's own code is told that there is a GPU.
_ANSWERS = {
    **dict.fromkeys(("set_device", "synchronize", "empty_cache", "reset_peak_memory_stats")),
    **dict.fromkeys(("memory_allocated", "max_memory_allocated", "current_device"), 0),
    **dict.fromkeys(("memory_reserved", "max_memory_reserved"), 0),
    **dict.fromkeys(("is_available", "is_bf16_supported"), True),
    "device_count": 1,
    "get_device_capability": (8, 0),
    "get_device_name": "a CPU",
    "mem_get_info": (_MEMORY, _MEMORY),
    "get_device_properties": SimpleNamespace(name="a CPU", total_memory=_MEMORY, major=8, minor=0),
}
_entered = contextlib.ExitStack()
_loaded_as: dict[int, str] = {}  # by id, the dtype of each weight that was widened


def dtype_of(weight: Any) -> str:
    """As the user's code had it."""
    return _loaded_as.get(id(weight)) or str(weight.dtype).replace("torch.", "")


def widen(tensors: Any) -> None:
    """Half precision is slow on a CPU, and some releases lack it. What was asked for is kept."""
    import torch

    for each in tensors:
        if each.dtype in (torch.float16, torch.bfloat16):
            replaced("weights in half precision", "float32, once their dtype was recorded")
            _loaded_as[id(each)] = dtype_of(each)
            each.data = each.data.float()


@on_import("torch")
def _torch(torch: Any) -> None:
    torch.manual_seed(0)
    for name, answer in _ANSWERS.items():
        around(torch.cuda, name)(_answering(answer, is_always=answer is None))
    # torch 1.12 makes the mode itself. A context that nothing holds would be closed.
    mode, push = _on_cpu(torch), getattr(torch.overrides, "push_torch_function_mode", None)
    _entered.enter_context(push(mode) if push else mode())

    @around(torch, "compile")
    def uncompiled(original: Callable[..., Any], model: Any = None, **options: Any) -> Any:
        if called_by_user():
            replaced("torch.compile", "its eager backend")
            return original(model, backend="eager")
        return model or (lambda function: function)

    @around(torch, "load")
    def load(
        original: Callable[..., Any], file: Any, map_location: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        return original(file, "meta" if str(map_location) == "meta" else "cpu", *args, **kwargs)

    @around(torch.autocast, "__init__")
    def autocast(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> None:
        if called_by_user():
            replaced("autocast", "float32")
        original(self, "cpu", enabled=False)

    @around(torch.utils.data.DataLoader, "__init__")
    def loader(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if kwargs.get("num_workers"):
            replaced("data loaders' workers", "the main process")
        unwanted = ("num_workers", "pin_memory", "prefetch_factor", "persistent_workers", "timeout")
        original(*args, **{name: each for name, each in kwargs.items() if name not in unwanted})

    _distributed(torch)


def _answering(answer: Any, is_always: bool) -> Callable[..., Any]:
    def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if called_by_user():
            replaced("CUDA", "the CPU")
            return answer
        return answer if is_always else original(*args, **kwargs)

    return wrapper


def _on_cpu(torch: Any) -> Any:
    halves = (torch.float16, torch.bfloat16)
    placing = (torch.Tensor.to, torch._C._nn._parse_to)

    def mapped(value: Any) -> Any:
        is_named = isinstance(value, (str, torch.device)) and str(value).startswith("cuda")
        if is_named or type(value) is int:
            replaced("CUDA", "the CPU")
            return "cpu"
        return torch.float32 if _loaded_as and any(value is e for e in halves) else value

    class OnCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, original: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if original is torch.Tensor.cuda or original is torch.Tensor.pin_memory:
                replaced("CUDA", "the CPU")
                return args[0]
            if _loaded_as and (original is torch.Tensor.half or original is torch.Tensor.bfloat16):
                return args[0].float()
            if original in placing:
                args = tuple(map(mapped, args))
            if kwargs and original is not torch.device:
                kwargs = {
                    k: mapped(e) if k in ("device", "dtype") else e for k, e in kwargs.items()
                }
                kwargs.pop("pin_memory", None)
            return original(*args, **(kwargs or {}))

    return OnCpu


def _distributed(torch: Any) -> None:
    @around(torch.distributed, "init_process_group")
    def init(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if "nccl" in str((args[:1], kwargs.pop("backend", None))):
            replaced("NCCL", "gloo")
        kwargs.pop("device_id", None)
        os.environ.setdefault("MASTER_ADDR", "127.0.0.1")
        return original("gloo", *args[1:], **kwargs)

    @around(torch.distributed, "barrier", "new_group")
    def on_gloo(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(
            *args, **{k: e for k, e in kwargs.items() if k not in ("device_ids", "backend")}
        )

    @around(torch.nn.parallel.DistributedDataParallel, "__init__")
    def ddp(
        original: Callable[..., Any], self: Any, module: Any, *args: Any, **kwargs: Any
    ) -> None:
        widen((*module.parameters(), *module.buffers()))  # gloo may lack half precision
        original(self, module, **{**kwargs, "device_ids": None, "output_device": None})


@on_import("torch.distributed.fsdp")
def _fsdp(module: Any) -> None:
    """FSDP needs an accelerator. Its wrapper stays, and holds the whole model."""
    import torch

    sharded = module.FullyShardedDataParallel

    def wrap(self: Any, module: Any, *args: Any, **kwargs: Any) -> None:
        replaced("FSDP", "the whole model on each rank")
        torch.nn.Module.__init__(self)
        self._fsdp_wrapped_module = module
        if any(each.is_meta for each in module.parameters()):  # the first rank alone loaded it
            module.to_empty(device="cpu")
        widen((*module.parameters(), *module.buffers()))
        if kwargs.get("sync_module_states"):
            for each in (*module.parameters(), *module.buffers()):
                torch.distributed.broadcast(each.data, 0)

    for name in list(vars(sharded)):
        if hasattr(torch.nn.Module, name) and not name.startswith("__"):
            delattr(sharded, name)
    sharded.__init__ = wrap
    sharded.forward = lambda self, *args, **kwargs: self.module(*args, **kwargs)
    sharded.state_dict = lambda self, *args, **kwargs: self.module.state_dict(*args, **kwargs)
    sharded.named_parameters = lambda self, *args, **kwargs: self.module.named_parameters()
    sharded.optim_state_dict = staticmethod(
        lambda model, optim, *args, **kwargs: optim.state_dict()
    )
    sharded.clip_grad_norm_ = lambda self, *args, **kwargs: torch.nn.utils.clip_grad_norm_(
        self.parameters(), *args, **kwargs
    )
    for name in ("state_dict_type", "summon_full_params", "no_sync"):
        setattr(sharded, name, staticmethod(lambda *args, **kwargs: contextlib.nullcontext()))


@on_import("accelerate.accelerator")
def _accelerate(module: Any) -> None:
    @around(module.Accelerator, "__init__")
    def init(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if kwargs.get("mixed_precision") not in (None, "no"):
            replaced(f"mixed precision ({kwargs['mixed_precision']})", "float32")
            kwargs["mixed_precision"] = "no"
        for name, words in (("deepspeed_plugin", "DeepSpeed"), ("fsdp_plugin", "FSDP")):
            if kwargs.pop(name, None):
                replaced(words, "the whole model on each rank")
                os.environ["COMPAT_SHARDING"] = words.upper()
        if kwargs.pop("log_with", None):
            replaced("trackers", "nothing")
        for name in ("ACCELERATE_USE_DEEPSPEED", "ACCELERATE_USE_FSDP"):
            os.environ.pop(name, None)
        original(*args, **kwargs)

    @around(module.Accelerator, "get_tracker")
    def tracker(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return mock.MagicMock()

    config = {"gradient_accumulation_steps": 1, "zero_optimization": {"stage": 0}}
    plugins = {
        "deepspeed": SimpleNamespace(
            deepspeed_config=config, zero_stage=0, is_zero3_init_enabled=lambda: False
        ),
        "fsdp": SimpleNamespace(),
    }
    for name, plugin in plugins.items():
        _show_user(module.AcceleratorState, f"{name}_plugin", name, plugin)
    _show_user(module.Accelerator, "deepspeed_config", "deepspeed", config)


def _show_user(owner: type, name: str, sharding: str, stand_in: Any) -> None:
    """The user's own code reads and sets what the launcher's config would have put there."""
    original = owner.__getattribute__

    def get(self: Any, asked: str) -> Any:
        if (
            asked == name
            and os.environ.get("COMPAT_SHARDING") == sharding.upper()
            and called_by_user()
        ):
            return stand_in
        return original(self, asked)  # type: ignore[call-arg]

    owner.__getattribute__ = get  # type: ignore[method-assign,assignment]
