"""Loads a model without the options that need a GPU, and watches it from then on."""

from __future__ import annotations

import importlib.metadata
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable
from unittest import mock

from . import steps
from .journal import place, replaced
from .patching import around, on_import

_BITS = ("load_in_4bit", "load_in_8bit")
_PLACING = ("device_map", "max_memory", "offload_folder", "tp_plan")
is_recording = True


@contextmanager
def unrecorded() -> Iterator[None]:
    """For what the rehearsal itself loads and saves."""
    global is_recording
    before, is_recording = is_recording, False
    try:
        # One rank does it alone, where a library would leave it to the first or wait for all.
        with mock.patch("torch.distributed.is_initialized", lambda: False):
            yield
    finally:
        is_recording = before


def release_of(package: str) -> tuple[int, ...]:
    """Empty if it is not installed."""
    try:
        return tuple(map(int, re.findall(r"\d+", importlib.metadata.version(package))[:2]))
    except importlib.metadata.PackageNotFoundError:
        return ()


def load(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    for name in _PLACING:
        if kwargs.pop(name, None) not in (None, "cpu"):
            replaced(name, "the CPU")
    _plain_attention(kwargs)
    is_dequantised = _dequantised(kwargs)
    loaded = original(*args, **kwargs)
    model = loaded[0] if isinstance(loaded, tuple) else loaded
    if is_dequantised:
        _mark_linear_layers(model)
    if is_recording:
        steps.loaded_at.setdefault("place", place())
        steps.checkpoint_keys.update(model.state_dict())
    return loaded


def _plain_attention(options: dict[str, Any]) -> None:
    config = options.get("config")
    asked = options.get("attn_implementation") or getattr(config, "_attn_implementation", None)
    if options.get("use_flash_attention_2"):  # left in place, for a release that refuses it
        options["use_flash_attention_2"], asked = False, "flash_attention_2"
        replaced(asked, "the model's default attention")
    elif re.search("flash|flex|/", str(asked)):
        replaced(str(asked), "the model's default attention")
        options.pop("attn_implementation", None)
        if hasattr(config, "_attn_implementation"):
            config._attn_implementation = None  # type: ignore[union-attr]


def _dequantised(options: dict[str, Any]) -> bool:
    """bitsandbytes runs on a CPU from 0.46 on. If it is absent, the library says so itself."""
    config = options.get("quantization_config")
    if not (config or any(options.get(each) for each in _BITS)):
        return False
    installed, is_theirs = release_of("bitsandbytes"), config is None or hasattr(config, _BITS[1])
    if is_theirs and (
        not installed or (installed >= (0, 46) and release_of("transformers") >= (4, 56))
    ):
        replaced("bitsandbytes' CUDA kernels", "its CPU backend")
        options["device_map"] = {"": "cpu"}
        return False
    replaced("quantised weights", "weights in full precision")
    options.pop("quantization_config", None)
    options.update({each: False for each in _BITS if each in options})
    return is_theirs


def _mark_linear_layers(model: Any) -> None:
    """Code finds the layers to adapt by their being bitsandbytes'."""
    import bitsandbytes
    import torch

    if not getattr(bitsandbytes.nn.Linear8bitLt, "is_stand_in", False):
        marked = type("Linear", (torch.nn.Linear,), {"is_stand_in": True})
        bitsandbytes.nn.Linear4bit = bitsandbytes.nn.Linear8bitLt = marked
    model.is_dequantised = True
    for each in model.modules():
        if type(each) is torch.nn.Linear and each is not model.get_output_embeddings():
            each.__class__ = bitsandbytes.nn.Linear8bitLt
            each.requires_grad_(False)


@on_import("peft.utils.other")
def _peft(module: Any) -> None:
    @around(module, "prepare_model_for_kbit_training", "prepare_model_for_int8_training")
    def prepare(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        """It prepares only a quantised model, while peft's layers must take this for plain."""
        if not getattr(model, "is_dequantised", False):
            return original(model, *args, **kwargs)
        model.is_loaded_in_8bit = True
        try:
            return original(model, *args, **kwargs)
        finally:
            model.is_loaded_in_8bit = False
