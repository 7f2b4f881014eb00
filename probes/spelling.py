"""How releases spell the same request. Chosen by what a class accepts, never by its version."""

from __future__ import annotations

import inspect
from typing import Any

import transformers


def accepted(function: Any, **options: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in parameters}


def cpu_option(wanted: bool) -> dict[str, Any]:
    return accepted(transformers.TrainingArguments, use_cpu=wanted) or {"no_cuda": wanted}


def configured_state_option() -> dict[str, Any]:
    """Asks Trainer to keep the process group that exists, where it has a way to be asked."""
    from transformers import trainer_pt_utils

    config_class = getattr(trainer_pt_utils, "AcceleratorConfig", None)
    option = config_class and accepted(config_class, use_configured_state=True)
    return {"accelerator_config": option} if option else {}


def image_text_class(config: Any) -> Any:
    """The Auto class was renamed, and a few releases list a new model under neither name."""
    for name in ("AutoModelForImageTextToText", "AutoModelForVision2Seq"):
        auto = getattr(transformers, name, None)
        if auto and type(config) in auto._model_mapping:
            return auto
    return getattr(transformers, config.architectures[0])


def tokenizer_option(trainer_class: Any, tokenizer: Any) -> dict[str, Any]:
    return accepted(trainer_class.__init__, processing_class=tokenizer) or {"tokenizer": tokenizer}


def trl_options(
    trainer_class: Any, config_class: Any, training: dict[str, Any], **options: Any
) -> dict[str, Any]:
    """trl moved its options from the trainers into config classes, and dropped or renamed some."""
    in_config = accepted(config_class, **options)
    rest = {name: value for name, value in options.items() if name not in in_config}
    return {"args": config_class(**training, **in_config), **accepted(trainer_class, **rest)}


def trl_config(trl: Any, name: str) -> Any:
    """Before a trainer had a config class of its own, it took plain TrainingArguments."""
    return getattr(trl, name) if name in dir(trl) else transformers.TrainingArguments


def chosen_tokens(batch: dict[str, Any]) -> list[int]:
    """The first preferred sequence of a DPO batch, without padding."""
    prefix = "chosen_" if "chosen_input_ids" in batch else ""
    ids, mask = batch[f"{prefix}input_ids"][0], batch[f"{prefix}attention_mask"][0]
    return [int(token) for token, real in zip(ids, mask) if real]
