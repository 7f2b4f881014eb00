"""Runs the probes of matrix/behaviours.toml, which arrive on stdin, and writes down each value."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import sys
from typing import Any

CHAT = [{"role": "user", "content": "a b"}]


def config(**options: Any) -> Any:
    import transformers

    sizes = {"vocab_size": 8, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    return transformers.LlamaConfig(**sizes, num_attention_heads=2, **options)


def model() -> Any:
    import transformers

    return transformers.LlamaForCausalLM(config())


def tokenizer() -> Any:
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    raw = Tokenizer(models.WordLevel({e: at for at, e in enumerate("_abeu")}, unk_token="u"))
    raw.pre_tokenizer = pre_tokenizers.Whitespace()
    found = transformers.PreTrainedTokenizerFast(tokenizer_object=raw, pad_token="_", eos_token="e")
    found.chat_template = "{% for each in messages %}u {{ each['content'] }} {% endfor %}"
    return found


def byte_level(kind: str) -> str:
    """The folder of a byte-level tokenizer that names this class."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = ["<s>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    raw = Tokenizer(models.BPE({each: at for at, each in enumerate(letters)}, []))
    raw.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    raw.decoder = decoders.ByteLevel()
    os.makedirs(kind, exist_ok=True)
    raw.save(f"{kind}/tokenizer.json")
    with open(f"{kind}/tokenizer_config.json", "w", encoding="utf-8") as file:
        json.dump({"tokenizer_class": kind, "add_bos_token": False}, file)
    return kind


def sft(columns: dict[str, Any], packing: bool = False, **options: Any) -> Any:
    import datasets
    import trl

    names = inspect.signature(trl.SFTTrainer.__init__).parameters
    options["processing_class" if "processing_class" in names else "tokenizer"] = tokenizer()
    args = trl.SFTConfig("out", report_to=[], use_cpu=True, bf16=False)
    if "text" in columns:
        args.dataset_text_field = "text"
    if packing:
        args.packing, args.max_seq_length, args.max_length = True, 4, 4
    rows = datasets.Dataset.from_dict(columns)
    return trl.SFTTrainer(model(), args=args, train_dataset=rows, **options)


def rows_file() -> str:
    with open("rows.jsonl", "w", encoding="utf-8") as file:
        file.write('{"a": 1}\n')
    return file.name


def seeded(made: Any) -> Any:
    """With weights that do not depend on how a release draws them."""
    import torch

    for number, (_, weight) in enumerate(sorted(made.named_parameters())):
        weight.data = torch.randn(weight.shape, generator=torch.Generator().manual_seed(number))
    return made


def default(owner: Any, name: str) -> Any:
    options = {} if name == "bf16" else {"bf16": False}
    value = getattr(owner("out", report_to=[], use_cpu=True, **options), name)
    return getattr(value, "value", value)


def main(package: str, output: str) -> None:
    import torch

    names = {**globals(), "torch": torch, "IDS": torch.tensor([[1, 2, 3]])}
    names[package] = importlib.import_module(package)
    values = {}
    for name, code in json.load(sys.stdin).items():
        own = dict(names)
        try:
            exec(code, own)
            values[name] = repr(own["result"])
        except Exception as error:
            values[name] = f"raises {type(error).__name__}"
    with open(output, "w", encoding="utf-8") as file:
        json.dump(values, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
