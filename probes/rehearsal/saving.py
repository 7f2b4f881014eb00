"""Loads what the command saved, once it has ended."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Callable

from . import loading
from .journal import is_first_rank, obstacle_in, place, write
from .patching import around, on_import

_saved: dict[Path, tuple[Any, Any]] = {}  # by folder: the model, and the line that saved it


@on_import("transformers.modeling_utils", "peft.peft_model")
def _models(module: Any) -> None:
    @around(
        getattr(module, "PeftModel", None) if "peft" in module.__name__ else module.PreTrainedModel,
        "save_pretrained",
    )
    def save(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(model, *args, **kwargs)
        if loading.is_recording:
            _saved[Path(args[0] if args else kwargs["save_directory"]).absolute()] = model, place()
        return result


def check_all() -> None:
    os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"  # no thread may start as Python exits
    for folder, (model, where) in _saved.items() if is_first_rank() else ():
        if folder.is_dir():
            tensors, problem = 0, ""
            try:
                files = (
                    each
                    for each in folder.rglob("*model*")
                    if "checkpoint-" not in str(each.relative_to(folder))
                )
                tensors = sum(_count(each) for each in files)
                problem = _reloaded(folder, model) if tensors else "it holds no weights"
            except Exception as error:
                problem = f"it does not load: {type(error).__name__}: {error}"
                if obstacle := obstacle_in(error):
                    write("obstacle", text=obstacle)
                    write("error", error=problem, traceback="", place=where)
            names = sorted(
                each for each in os.listdir(folder) if not each.startswith("checkpoint-")
            )
            write(
                "saved",
                folder=str(folder),
                files=names,
                tensors=tensors,
                problem=problem,
                place=where,
            )


def _count(file: Path) -> int:
    """The tensors that have any values. ZeRO-3 and FSDP may leave empty ones."""
    import torch

    if file.suffix == ".safetensors":
        from safetensors.torch import load_file

        return sum(each.numel() > 0 for each in load_file(file).values())
    return (
        sum(each.numel() > 0 for each in torch.load(file).values()) if file.suffix == ".bin" else 0
    )


def _reloaded(folder: Path, model: Any) -> str:
    """What is wrong with it, if anything."""
    if (folder / "adapter_config.json").exists():
        import peft

        file = next(folder.glob("adapter_model.*"))
        saved = (
            peft.utils.load_peft_weights(str(folder), "cpu")
            if hasattr(peft.utils, "load_peft_weights")
            else _load(file)
        )
        tensors = type(model).state_dict(model)  # the code may have replaced the model's own
        names = model.peft_config if isinstance(model.peft_config, dict) else ()
        own = {_without(name, names) for name in tensors}
        adapters = (_without(e, names) for e in saved if "lora_" in e)
        strays = [each for each in adapters if not any(map(each.endswith, own))]
        return f"its weights have names that the model lacks, such as {strays[0]}" if strays else ""
    if not (folder / "config.json").exists() or hasattr(model, "peft_config"):
        return ""
    with loading.unrecorded():
        _, report = type(model).from_pretrained(str(folder), output_loading_info=True)
    missing = sorted(model.state_dict().keys() & report["missing_keys"])  # the code may drop a part
    return f"{len(missing)} weights are missing from it, such as {missing[0]}" if missing else ""


def _load(file: Path) -> Any:
    import torch

    return torch.load(file)


def _without(name: str, adapters: Iterable[str]) -> str:
    """A saved name leaves out its adapter's, and some leave out "weight"."""
    return ".".join(e for e in name.split(".") if e not in (*adapters, "weight", "bias"))
