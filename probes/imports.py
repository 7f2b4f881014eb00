"""Each library's everyday names. Many import lazily, so the names must really be fetched."""

from __future__ import annotations

import importlib

from .case import Case, expect


def _fetch(module: str, *names: str) -> None:
    library = importlib.import_module(module)
    for name in names:
        expect(callable(getattr(library, name)), f"{module}.{name} is not callable")


def torch(case: Case) -> None:
    tensor = importlib.import_module("torch").arange(3.0, device=case.device)
    expect(float(tensor @ tensor) == 5, "a dot product is wrong")


def transformers(case: Case) -> None:
    _fetch("transformers", "AutoConfig", "AutoTokenizer", "AutoModelForCausalLM", "PreTrainedModel")
    usable = importlib.import_module("transformers.utils").is_torch_available()
    expect(usable, "transformers has turned off its torch support")


def accelerate(case: Case) -> None:
    _fetch("accelerate", "Accelerator", "PartialState")


def peft(case: Case) -> None:
    _fetch("peft", "LoraConfig", "PeftModel", "get_peft_model")


def trl(case: Case) -> None:
    _fetch("trl", "SFTTrainer", "DPOTrainer")


def datasets(case: Case) -> None:
    _fetch("datasets", "Dataset", "load_dataset")


def deepspeed(case: Case) -> None:
    _fetch("deepspeed", "initialize", "DeepSpeedEngine")


def bitsandbytes(case: Case) -> None:
    _fetch("bitsandbytes.nn", "Linear4bit", "Linear8bitLt")
