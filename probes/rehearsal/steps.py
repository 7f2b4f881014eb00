"""Records training where every trainer and loop must pass: forward, backward and the optimizer."""

from __future__ import annotations

import math
import os
import zlib
from collections import Counter
from typing import Any, Callable

from . import devices, rows
from .journal import REQUEST, STEPS, is_first_rank, place, replaced, write
from .patching import around, on_import

MOST_LOGITS = 60_000_000  # in one forward pass, which takes about 1 GB with their gradients
_SKETCH = 64
loaded_at: dict[str, Any] = {}
checkpoint_keys: set[str] = set()
after_last: list[Callable[[], None]] = []  # called once the last step is taken


class _Training:
    def __init__(self) -> None:
        self.model: Any = None  # the outermost module that has run
        self.depth = self.steps = self.passes = self.padding = 0
        self.has_begun = self.is_surveyed = False
        self.has_labels = True
        self.losses: list[float] = []
        self.rows: list[tuple[list[int], list[int] | None]] = []
        self.gradient: float | None = None
        self.seen: list[tuple[list[int], list[int] | None]] = []


state = _Training()


def write_rows(found: list[tuple[list[int], list[int] | None]], count: int) -> None:
    from .stand_ins import tokenizers

    tokenizer = tokenizers[-1] if tokenizers else None
    write(
        "rows",
        rows=[rows.described(*each, tokenizer) for each in found],
        count=count,
        is_all=state.is_surveyed,
        place=place(),
    )


@on_import("torch")
def _torch(torch: Any) -> None:
    @around(torch.nn.Module, "__call__")
    def forward(original: Callable[..., Any], module: Any, *args: Any, **kwargs: Any) -> Any:
        if not state.depth and next(module.parameters(), None) is not None:
            devices.widen((*module.parameters(), *module.buffers()))
            if torch.is_grad_enabled() and state.steps < STEPS:
                _before_forward(module, _batch_of(args, kwargs))
        state.depth += 1
        try:
            return original(module, *args, **kwargs)
        finally:
            state.depth -= 1

    @around(torch.Tensor, "backward")
    def backward(original: Callable[..., Any], loss: Any, *args: Any, **kwargs: Any) -> Any:
        # torch's function modes call it a second time.
        if loss.numel() == 1 and not state.depth and (state.has_labels or loss.isfinite()):
            state.losses.append(float(loss.detach()))
        state.depth += 1
        try:
            return original(loss, *args, **kwargs)
        finally:
            state.depth -= 1

    @around(torch.nn.utils, "clip_grad_norm_")
    def clip(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        norm = original(*args, **kwargs)
        if state.gradient is None:  # a second call only measures what the first has clipped
            state.gradient = float(norm)
        return norm

    @around(torch.nn.utils, "clip_grads_with_norm_")
    def clip_by(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if state.gradient is None:
            state.gradient = float(args[2] if len(args) > 2 else kwargs["total_norm"])
        return original(*args, **kwargs)

    @around(torch.optim.Optimizer, "__init__")
    def optimizer(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        devices.widen(_weights(self))
        if not vars(type(self)).get("is_rehearsed"):
            type(self).is_rehearsed = True
            around(type(self), "step")(_step)

    @around(torch.utils.data.RandomSampler, "__iter__")
    def in_order(original: Callable[..., Any], self: Any) -> Any:
        return iter([at % len(self.data_source) for at in range(len(self))])


def _weights(optimizer: Any) -> list[Any]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def _batch_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if args and hasattr(args[0], "keys"):
        return {**args[0], **kwargs}
    return {"input_ids": args[0], **kwargs} if args else kwargs


def _before_forward(module: Any, batch: dict[str, Any]) -> None:
    import torch

    if not any(each.requires_grad for each in module.parameters()):
        return
    if not state.has_begun:
        state.has_begun, state.model = True, module
        _start_alike(module)
    ids: Any = batch.get("input_ids")
    is_listed = isinstance(ids, (list, tuple)) and bool(ids) and isinstance(ids[0], list)
    if is_listed or (torch.is_tensor(ids) and ids.dim() == 2 and not ids.is_floating_point()):
        found = list(rows.rows_in(batch))
        state.rows += found
        state.padding += rows.labelled_padding(batch)
        # Batches are made smaller here, so one may lack the labels that a real one would have.
        state.has_labels = any(e is None or max(e, default=-1) >= 0 for _, e in found)
    state.passes += 1
    torch.manual_seed(state.passes)  # so that dropout is the same on every stack


def _plain_name(name: str) -> str:
    """Without the wrappers, whose names differ between releases and launchers."""
    wrappers = ("module", "_orig_mod", "base_model", "model", "base_layer", "_fsdp_wrapped_module")
    return ".".join(each for each in name.split(".") if each not in wrappers)


def _start_alike(model: Any) -> None:
    """Weights that no checkpoint held, such as LoRA's, start as they did on the other stack."""
    import torch

    loaded = set(map(_plain_name, checkpoint_keys))
    fresh = {
        _plain_name(name): each for name, each in model.named_parameters() if each.requires_grad
    }
    fresh = {
        e: each for e, each in fresh.items() if e not in loaded or "score" in e or "classifier" in e
    }
    path = os.path.join(REQUEST["stand_ins"], "start.pt")
    if not REQUEST["follows"]:
        if is_first_rank():
            with open(path, "wb") as file:
                torch.save({name: each.detach().clone() for name, each in fresh.items()}, file)
    elif os.path.exists(path):
        for name, value in torch.load(path).items():
            own = fresh.get(name)
            # Another scale is another way to initialise it, which should show.
            if (
                own is not None
                and own.shape == value.shape
                and 0.5 * value.norm() <= own.norm() <= 2 * value.norm()
            ):
                own.data.copy_(value)


def _step(original: Callable[..., Any], optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    if state.steps >= STEPS or getattr(optimizer, "is_stepping", False):
        return original(optimizer, *args, **kwargs)
    weights = _weights(optimizer)
    before = [each.detach().clone() for each in weights]
    optimizer.is_stepping = True
    try:
        result = original(optimizer, *args, **kwargs)
    finally:
        optimizer.is_stepping = False
    _record(optimizer, weights, before)
    return result


def _record(optimizer: Any, weights: list[Any], before: list[Any]) -> None:
    import torch

    names = (
        {id(e): _plain_name(name) for name, e in state.model.named_parameters()}
        if state.model is not None
        else {}
    )
    if not state.steps:
        _describe(optimizer, names)
    sketch, moved, squares = torch.zeros(_SKETCH), 0.0, 0.0
    for at, (weight, old) in enumerate(zip(weights, before)):
        change = (weight.detach() - old).flatten().float()
        moved += float(change.square().sum())
        squares += float(weight.grad.square().sum()) if weight.grad is not None else 0
        # Folded with random signs, so that two updates can be compared without keeping them.
        seed = torch.Generator().manual_seed(zlib.crc32(names.get(id(weight), str(at)).encode()))
        change = change * (torch.randint(2, change.shape, generator=seed, dtype=torch.int8) * 2 - 1)
        sketch += (
            torch.nn.functional.pad(change, (0, -len(change) % _SKETCH)).view(-1, _SKETCH).sum(0)
        )
    labels = [each for _, each in state.rows if each is not None]
    loss = torch.tensor(float(sum(state.losses)))
    if torch.distributed.is_initialized():  # each rank may hold only its share of it
        torch.distributed.all_reduce(loss)
        loss /= torch.distributed.get_world_size()
    write(
        "step",
        loss=_finite(float(loss)),
        gradient=_finite(math.sqrt(squares) if state.gradient is None else state.gradient),
        update=_finite(math.sqrt(moved)),
        direction=[_finite(each) or 0 for each in sketch.tolist()],
        rate=max(float(group.get("lr") or 0) for group in optimizer.param_groups),
        rows=len(state.rows),
        padding=state.padding,
        labelled=sum(e != rows.IGNORED for each in labels for e in each) if labels else None,
        place=place(),
    )
    state.seen += state.rows
    if not state.is_surveyed:
        write_rows(state.seen, len(state.seen))
    state.steps, state.losses, state.rows, state.gradient = state.steps + 1, [], [], None
    if state.steps == STEPS:
        for each in after_last:
            each()


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _describe(optimizer: Any, names: dict[int, str]) -> None:
    trained = [each for each in _weights(optimizer) if each.requires_grad]
    everything = list(state.model.parameters()) if state.model is not None else trained
    frozen = [each for each in everything if id(each) not in set(map(id, trained))]
    write(
        "weights",
        trainable={names.get(id(e), f"weight {at}"): e.numel() for at, e in enumerate(trained)},
        total=sum(each.numel() for each in everything),
        dtypes={
            kind: _commonest_dtype(e)
            for kind, e in (("trainable", trained), ("frozen", frozen))
            if e
        },
        place=loaded_at.get("place") or place(),
    )
    group = max(optimizer.param_groups, key=lambda each: sum(e.numel() for e in each["params"]))
    values = {
        key: group[key] for key in ("betas", "eps", "weight_decay", "momentum") if key in group
    }
    values["class"] = type(optimizer).__name__
    values["lr"] = group.get("initial_lr", group.get("lr"))
    write(
        "settings", values={f"optimizer.{key}": each for key, each in values.items()}, place=place()
    )
    for module in state.model.modules() if state.model is not None else ():
        if isinstance(configs := vars(module).get("peft_config"), dict):
            adapter = vars(next(iter(configs.values())))
            plain = {
                f"adapter.{k}": e
                for k, e in adapter.items()
                if isinstance(e, (int, float)) and k != "inference_mode"
            }
            write("settings", values=plain, place=place())
            break


def _commonest_dtype(weights: list[Any]) -> str:
    counts: Counter[str] = Counter()
    for each in weights:
        counts[devices.dtype_of(each)] += each.numel()
    return counts.most_common(1)[0][0]


def cropped(batch: Any, vocabulary: int) -> Any:
    """A window of rows whose logits would not fit in memory, around their first label."""
    ids, labels = batch.get("input_ids"), batch.get("labels")
    is_plain = getattr(labels, "shape", None) == getattr(ids, "shape", ()) and not any(
        "pixel" in e or "image" in e for e in batch
    )
    if not is_plain or ids.numel() * vocabulary <= MOST_LOGITS:
        return batch
    # A power of two, since some attention splits a row into equal groups.
    width = 2 ** int(math.log2(max(MOST_LOGITS // (vocabulary * len(ids)), 64)))
    replaced("very long rows", "a window of each, for the model. They were recorded whole")
    first = int((labels[0] != rows.IGNORED).int().argmax())
    start = max(min(first - width // 2, ids.shape[1] - width), 0)
    for name in list(batch):
        if getattr(batch.get(name), "shape", None) == ids.shape:
            batch[name] = batch[name][:, start : start + width].contiguous()
    return batch
