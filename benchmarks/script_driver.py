"""Runs scripts inside a stack: imports once, then forks for each. Prints how each ended as JSON."""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

TIMEOUT = 600
WORDS = ["<pad>", "<eos>", "<unk>", "the", "kettle", "tea", "is", "warm", "cold"]
PRELOADED = (
    *("torch", "torch._dynamo", "datasets", "transformers.trainer", "peft"),
    *("transformers.models.llama.modeling_llama", "trl.trainer.sft_trainer"),
    *("trl.trainer.dpo_trainer", "trl.trainer.grpo_trainer"),
    *("transformers.models.auto.modeling_auto", "transformers.models.auto.tokenization_auto"),
)


def save_tiny_checkpoint(folder: Path) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        eos_token="<eos>",
        bos_token="<eos>",
        unk_token="<unk>",
        model_input_names=["input_ids", "attention_mask"],
        chat_template="{% for each in messages %}{{ each['content'] }} {% endfor %}",
    ).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)


def run_script(path: Path, checkpoint: Path) -> None:
    os.chdir(tempfile.mkdtemp(dir=checkpoint.parent))
    Path(checkpoint.name).symlink_to(checkpoint)
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    runpy.run_path(str(path), run_name="__main__")


def forked(work: Callable[[], None]) -> dict[str, Any]:
    with tempfile.TemporaryFile("w+") as report:
        if not (child := os.fork()):
            signal.alarm(TIMEOUT)
            os.dup2(2, 1)
            ending: dict[str, Any] = {"error": "", "frames": []}
            try:
                work()
            except BaseException as error:
                frames = traceback.extract_tb(error.__traceback__)
                ending["error"] = f"{type(error).__name__}: {error}"
                ending["frames"] = [(each.filename, each.lineno, each.name) for each in frames]
            json.dump(ending, report)
            report.flush()
            os._exit(0)
        status = os.waitpid(child, 0)[1]
        report.seek(0)
        return {"error": f"killed: {status}", "frames": []} if status else json.load(report)


def main(bytecode: str, *scripts: str) -> None:
    sys.path[0] = str(Path(__file__).parents[1])
    importlib.import_module("probes.bytecode").keep_in(Path(bytecode))
    gc.disable()  # a collection would copy all that the forks share
    with contextlib.redirect_stdout(sys.stderr):
        for module in PRELOADED:
            with contextlib.suppress(Exception):
                importlib.import_module(module)
    checkpoint = Path("tiny").absolute()
    forked(partial(save_tiny_checkpoint, checkpoint))
    json.dump({e: forked(partial(run_script, Path(e), checkpoint)) for e in scripts}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
