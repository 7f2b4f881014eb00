"""Runs inside a stack: each script in a fork, so that the libraries are imported once."""

import importlib
import json
import os
import runpy
import signal
import sys
import tempfile
from pathlib import Path

_WORDS = ["<pad>", "<s>", "</s>", "<unk>", *"abcdefghijkl"]
_PRELOADED = ("transformers.trainer", "transformers.models.llama.modeling_llama", "peft", "trl")


def write_model(folder: str) -> None:
    torch, tokenizers, library = map(
        importlib.import_module, ("torch", "tokenizers", "transformers")
    )
    raw = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({e: _WORDS.index(e) for e in _WORDS}, "<unk>")
    )
    raw.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    special = dict(zip(("pad_token", "bos_token", "eos_token"), _WORDS, strict=False))
    inputs = ["input_ids", "attention_mask"]
    tokenizer = library.PreTrainedTokenizerFast(
        tokenizer_object=raw, model_max_length=2048, model_input_names=inputs, **special
    )
    tokenizer.chat_template = "{% for each in messages %}{{ each.content }} {% endfor %}"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = library.LlamaConfig(
        len(_WORDS), num_attention_heads=2, initializer_range=0.5, pad_token_id=0, **sizes
    )
    library.LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)


def _outcome(script: Path) -> dict[str, str]:
    importlib.import_module("transformers").set_seed(0)
    try:
        return {"result": repr(runpy.run_path(str(script))["result"])}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:300]}


def run_all(folder: Path) -> None:
    """Each outcome is written beside its script."""
    for each in (*_PRELOADED, "trl.trainer.sft_trainer", "trl.trainer.dpo_trainer"):
        importlib.import_module(each)
    for script in sorted(folder.glob("*.py")):
        with tempfile.TemporaryDirectory() as scratch:
            if not os.fork():
                signal.alarm(60)
                os.chdir(scratch)
                script.with_suffix(".json").write_text(json.dumps(_outcome(script)))
                os._exit(0)
            os.wait()


if __name__ == "__main__":
    if not os.path.exists(os.environ["MODEL"]):
        write_model(os.environ["MODEL"])
    run_all(Path(sys.argv[1]))
