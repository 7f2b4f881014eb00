"""Has transformers' Trainer, those built on it, and Lightning's take a few small steps."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import json
import os
import re
import zlib
from typing import Any, Callable

from . import rows, steps
from .containment import skip_push
from .journal import STEPS, called_by_user, place, replaced, write
from .patching import around, on_import

MOST_SURVEYED = 200
_SHORT = 512  # tokens; the steps take such rows first
_NEEDS_A_GPU = {
    **dict.fromkeys(("fp16", "bf16", "fp16_full_eval", "bf16_full_eval"), (False, "float32")),
    **dict.fromkeys(("tf32", "torch_compile_backend", "torch_compile_mode"), (None, "plain torch")),
    **dict.fromkeys(("torch_compile", "use_liger_kernel", "use_liger"), (False, "plain torch")),
    **dict.fromkeys(("deepspeed", "fsdp_config"), (None, "the whole model on each rank")),
    **dict.fromkeys(
        ("use_vllm", "use_transformers_paged", "use_transformers_continuous_batching"),
        (False, "the model's own generate"),
    ),
    "ddp_backend": (None, "gloo"),
    "activation_offloading": (False, "nothing"),
    "push_to_hub": (False, "nothing"),
}
_AT_MOST = {
    **dict.fromkeys(("per_device_train_batch_size", "per_device_eval_batch_size"), 2),
    **dict.fromkeys(("gradient_accumulation_steps", "num_generations", "num_generations_eval"), 2),
    **dict.fromkeys(("max_new_tokens", "response_length", "generation_max_length"), 8),
    "total_episodes": 8,
    **dict.fromkeys(("eval_steps", "save_steps", "logging_steps"), STEPS),
}
_GPU_OPTIMIZERS = re.compile("paged|8bit|4bit|32bit|bnb|apex|fused|xla")


def _overrule(args: Any, name: str, value: Any, by: str = "") -> None:
    """What was asked for is kept, since that is what two stacks are compared on."""
    if name in vars(args) and vars(args)[name] != value:
        asked = vars(args).setdefault("_asked", {}).setdefault(name, vars(args)[name])
        vars(args)[name] = value
        if by and asked:
            replaced(f"{name}={_plain(asked)}", by)


def _for_a_cpu(args: Any) -> None:
    if isinstance(config := getattr(args, "deepspeed", None), str) and not config.startswith("{"):
        with open(
            config, encoding="utf-8"
        ) as file:  # a missing or spoilt one stops the real run too
            json.load(file)
    for name, (value, by) in _NEEDS_A_GPU.items():
        if getattr(args, name, None):
            _overrule(args, name, value, by)
    if getattr(args, "fsdp", None):
        default = next(each.default for each in dataclasses.fields(args) if each.name == "fsdp")
        _overrule(args, "fsdp", default, "the whole model on each rank")
        for name in ("fsdp_transformer_layer_cls_to_wrap", "fsdp_min_num_params"):
            _overrule(args, name, 0 if name.endswith("params") else None)
    _overrule(args, "use_cpu" if "use_cpu" in vars(args) else "no_cuda", True)
    if "LOCAL_RANK" in os.environ:
        _overrule(args, "xpu_backend", "gloo" if "ddp_backend" not in vars(args) else None)
    for name in ("dataloader_num_workers", "dataloader_persistent_workers"):
        _overrule(args, name, 0)
    for name in ("dataloader_prefetch_factor", "generation_batch_size", "steps_per_generation"):
        if "_asked" not in vars(args) or not vars(args).get("_is_shortened"):
            _overrule(args, name, None)
    _shorten(args)


def _shorten(args: Any) -> None:
    most = dict(_AT_MOST)
    if hasattr(args, "num_generations"):
        most["max_completion_length"] = 8
    for name, limit in most.items():
        if isinstance(value := vars(args).get(name), (int, float)) and value > limit:
            _overrule(
                args,
                name,
                limit,
                "" if name.endswith("_steps") and "accum" not in name else str(limit),
            )
    _overrule(args, "max_steps", STEPS)
    vars(args)["_is_shortened"] = True
    replaced("the length of training", f"{STEPS} optimizer steps with no warm-up")


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return value if isinstance(value, (str, int, float, type(None))) else type(value).__name__


def _settings(args: Any) -> dict[str, Any]:
    asked = {**vars(args), **vars(args).get("_asked", {})}
    names = (each.name for each in dataclasses.fields(args) if not each.name.startswith("_"))
    return {name: _plain(asked[name]) for name in names if name in asked}


@on_import("transformers.training_args")
def _arguments(module: Any) -> None:
    @around(module.TrainingArguments, "__post_init__")
    def validate(original: Callable[..., Any], self: Any) -> None:
        vars(self)["_place"] = place()
        _for_a_cpu(self)
        original(self)

    def as_asked(self: Any, name: str) -> Any:
        """The user's own code picks a dtype by these, or insists on one of them."""
        if name in ("fp16", "bf16") and called_by_user() and vars(self).get("_asked", {}).get(name):
            return True
        return object.__getattribute__(self, name)

    def set_later(self: Any, name: str, value: Any) -> None:
        original(self, name, value)
        if value and name in _NEEDS_A_GPU and "_is_shortened" in vars(self) and called_by_user():
            vars(self).get("_asked", {}).pop(name, None)
            _overrule(self, name, *_NEEDS_A_GPU[name])

    original = module.TrainingArguments.__setattr__
    module.TrainingArguments.__getattribute__ = as_asked
    module.TrainingArguments.__setattr__ = set_later


@on_import("transformers.trainer")
def _trainer(module: Any) -> None:
    around(module.Trainer, "push_to_hub", "init_hf_repo", "init_git_repo")(skip_push)

    @around(module.Trainer, "__init__")
    def init(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        for each in list(self.callback_handler.callbacks):
            if type(each).__module__.startswith("transformers.integrations"):
                replaced(f"the tracker of {type(each).__name__}", "nothing")
                self.remove_callback(each)

    @around(module.Trainer, "train")
    def train(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
        _prepare(self)
        checkpoint = (*args[:1], kwargs.get("resume_from_checkpoint"))[0]
        if checkpoint and not steps.state.steps:
            replaced("resuming from a checkpoint", "a start from the stand-in")
            args, kwargs = (
                (None, *args[1:]) if args else (),
                {k: e for k, e in kwargs.items() if k != "resume_from_checkpoint"},
            )
        return original(self, *args, **kwargs)

    @around(module.Trainer, "_prepare_inputs")
    def prepare(original: Callable[..., Any], self: Any, inputs: Any) -> Any:
        return _cropped(self, original(self, inputs))

    @around(module.Trainer, "get_batch_samples")
    def gather(
        original: Callable[..., Any], self: Any, batches: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """It counts the labels by which the loss is divided."""
        return original(self, (_cropped(self, each) for each in batches), *args, **kwargs)


def _cropped(trainer: Any, batch: Any) -> Any:
    vocabulary = getattr(getattr(trainer.model, "config", None), "vocab_size", 0)
    return steps.cropped(batch, vocabulary) if vocabulary and hasattr(batch, "get") else batch


def _prepare(trainer: Any) -> None:
    args = trainer.args
    write("settings", values=_settings(args), place=vars(args).get("_place") or place())
    _shorten(args)
    for name in ("warmup_steps", "warmup_ratio"):
        if getattr(args, name, 0):
            _overrule(args, name, 0)
    if _plain(args.lr_scheduler_type) == "inverse_sqrt":  # it divides by the warm-up
        _overrule(args, "warmup_steps", 1)
    if _GPU_OPTIMIZERS.search(str(_plain(args.optim))):
        by = "" if "fused" in str(_plain(args.optim)) else "adamw_torch"
        _overrule(args, "optim", type(args.optim)("adamw_torch"), by)
    order: list[int] = []

    @around(trainer, "_get_train_sampler")
    def sampler(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        found = original(trainer, *args, **kwargs)
        if found is None or hasattr(trainer.args, "num_generations"):  # it repeats each prompt
            return found
        order[:] = (
            sorted(set(found)) if not hasattr(found, "num_replicas") else range(len(found.dataset))
        )
        ranks = getattr(found, "rank", 0), getattr(found, "num_replicas", 1)
        return _listed(order, trainer.args.per_device_train_batch_size, *ranks)

    @around(trainer, "get_train_dataloader")
    def loader(original: Callable[..., Any]) -> Any:
        found = original(trainer)
        if not steps.state.steps:
            _survey(found, order)
        return found


def _listed(order: list[int], size: int, rank: int, ranks: int) -> Any:
    """Where the sampler was the one to share rows out, the ranks take batches in turn."""
    import torch

    def own() -> list[int]:
        whole = order if ranks == 1 else order + order[: -len(order) % (size * ranks)]
        return [each for at, each in enumerate(whole) if at // size % ranks == rank]

    class Listed(torch.utils.data.Sampler):  # type: ignore[misc]
        def __init__(self) -> None:
            pass

        def __iter__(self) -> Any:
            return iter(own())

        def __len__(self) -> int:
            return len(own())

    return Listed()


def _survey(loader: Any, order: list[int]) -> None:
    """Records each row as the collator gives it, and orders them by their tokens."""
    import torch

    dataset = loader.dataset
    while type(dataset).__module__.startswith("accelerate"):
        dataset = dataset.dataset
    torch.manual_seed(0)
    if order:
        examples = ((at, dataset[at]) for at in order[:MOST_SURVEYED])
    elif isinstance(dataset, torch.utils.data.IterableDataset):
        examples = ((at, each) for at, each in enumerate(itertools.islice(dataset, 32)))
    else:
        return
    found = {at: list(rows.rows_in(loader.collate_fn([each]))) for at, each in examples}
    if not any(found.values()):
        return

    def rank(at: int) -> tuple[bool, int, int]:
        own = found.get(at) or [([0] * 10**6, None)]
        has_no_label = all(each is not None and max(each, default=-1) < 0 for _, each in own)
        return has_no_label, max(len(own[0][0]), _SHORT), zlib.crc32(str(own[0][0]).encode())

    order[:MOST_SURVEYED] = sorted(order[:MOST_SURVEYED], key=rank)
    steps.state.is_surveyed = True
    steps.write_rows(
        [row for at in sorted(found, key=rank) for row in found[at]], len(order) or len(found)
    )


@on_import("lightning.pytorch.trainer.trainer", "pytorch_lightning.trainer.trainer")
def _lightning(module: Any) -> None:
    @around(module.Trainer, "__init__")
    def init(original: Callable[..., Any], self: Any, *args: Any, **asked: Any) -> None:
        write(
            "settings", values={name: _plain(each) for name, each in asked.items()}, place=place()
        )
        replaced("Lightning's devices, precision, loggers and length", f"{STEPS} steps on a CPU")
        kept = {
            k: e
            for k, e in asked.items()
            if k not in ("strategy", "precision", "num_nodes", "val_check_interval")
        }
        accumulated = min(asked.get("accumulate_grad_batches") or 1, 2)
        logger = bool(asked.get("logger", True))  # its default one only writes files
        kept.update(
            accelerator="cpu", devices=1, max_steps=STEPS, limit_val_batches=2, logger=logger
        )
        original(self, *args, **{**kept, "accumulate_grad_batches": accumulated})
