"""Whether a comparison names changes that were planted, and lets harmless ones be."""

import json
import os
import random
import shutil
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from hf_compat.rehearsal.compare import compare
from hf_compat.rehearsal.environments import Ready, install
from hf_compat.rehearsal.record import Record
from hf_compat.rehearsal.run import Size, Stage, run
from hf_compat.runner.uv_lock import resolve

SCRIPTS = Path(__file__).with_name("user_scripts") / "rehearsed"
STACK, DAY = ("transformers", "peft", "torch"), date(2025, 2, 10)
LLAMA_70B = {"hidden_size": 8192, "intermediate_size": 28672, "num_hidden_layers": 80}


class Variant(NamedTuple):
    script: str
    old: str
    new: str
    kind: str = ""  # of the change that must be named


def _set(kind: str, words: str) -> Variant:
    return Variant("train.py", '"report_to": []', f'"report_to": [], {words}', kind)


def _train(kind: str, old: str, new: str) -> Variant:
    return Variant("train.py", old, new, kind)


def _loop(kind: str, old: str, new: str) -> Variant:
    return Variant("loop.py", old, new, kind)


_LOSS, _STEP = "return super().compute_loss(*args, **kwargs)", "optimizer.step()"
PLANTED = (
    _train("tokens", ", tokenizer.eos_token_id]", "]"),
    _train("tokens", "tokenizer.eos_token_id]", "tokenizer.eos_token_id, tokenizer.eos_token_id]"),
    _train("tokens", "Question: ", "<s> Question: "),
    _train("tokens", " Answer:", ""),
    _train("tokens", '[:48], "labels": labels[:48]', '[:20], "labels": labels[:20]'),
    _train("labels", "[-100] * len(prompt) + answer", "prompt + answer"),
    _train("labels", "len(prompt) + answer", "(len(prompt) + 1) + answer[1:]"),
    _train("labels", "len(prompt) + answer", "(len(prompt) - 1) + answer + [-100]"),
    _train("labels", "len(prompt) + answer", "len(prompt) + answer[:-1] + [-100]"),
    _train("labels", "in rows], -100)", "in rows], tokenizer.pad_token_id)"),
    _train("rows", "json.load(file)]", "json.load(file) if len(each['answer']) > 20]"),
    _train("rows", "json.load(file)]", "json.load(file)] * 2"),
    _train("dtype", "torch.float32", "torch.bfloat16"),
    _train("trainable", '"q_proj", "v_proj"', '"q_proj"'),
    _train("trainable", "r=8,", "r=8, layers_to_transform=[1],"),
    _train("setting", "lora_alpha=16", "lora_alpha=8"),
    _train("setting", "1e-3", "2e-3"),
    _set("setting", '"weight_decay": 0.1'),
    _set("setting", '"max_grad_norm": 0.3'),
    _set("setting", '"lr_scheduler_type": "constant"'),
    _train("loss", _LOSS, f"{_LOSS} * 2"),
    _train("loss", _LOSS, f"{_LOSS} * 0.9"),
    _train("saved", '\ntokenizer.save_pretrained("adapter")', ""),
    _loop("tokens", " </s>", ""),
    _loop("labels", "ids.masked_fill(seen == 0, -100)", "ids"),
    _loop("labels", "0, -100)", "0, -100).roll(-1, 1)"),
    _loop("trainable", "model.train()", "model.train().model.layers[0].requires_grad_(False)"),
    _loop("loss", "loss.backward()", "(loss / 4).backward()"),
    _loop("update", "optimizer.zero_grad()", "pass"),
    _loop("update", _STEP, f"[e.grad.neg_() for e in model.parameters()]; {_STEP}"),
)
HARMLESS = (
    _train("", "import json", "import json  # the same"),
    _train("", '"seed": 1', '"seed": 2'),
    _train("", "json.load(file)]", "reversed(json.load(file))]"),
    _train("", "in rows)\n", "in rows) // 16 * 16 + 16\n"),
    _train("", "each + [value] * (width - len(each))", "[*each, *[value] * (width - len(each))]"),
    _train("", "torch.float32", 'torch.float32, attn_implementation="eager"'),
    _train("", "torch.float32", 'torch.float32, attn_implementation="flash_attention_2"'),
    _train("", "torch.float32", 'torch.float32, device_map="auto"'),
    _train("", "torch.float32", "torch.float32, use_cache=False"),
    _train("", '"q_proj", "v_proj"', '"v_proj", "q_proj"'),
    _train("", "\ntokenizer = ", "\ntorch.manual_seed(7)\ntokenizer = "),
    _train("", '"out"', '"elsewhere"'),
    _train("", 'pretrained("adapter")\nt', 'pretrained("adapter", safe_serialization=False)\nt'),
    _set("", '"optim": "adamw_torch_fused"'),
    _set("", '"logging_steps": 1'),
    _set("", '"dataloader_num_workers": 4'),
    _set("", '"data_seed": 5'),
    _set("", '"save_strategy": "no"'),
    _set("", '"torch_compile": True'),
    _set("", '"tf32": True'),
    _set(
        "",
        '"gradient_checkpointing": True, "gradient_checkpointing_kwargs": {"use_reentrant": False}',
    ),
    _loop("", "shuffle=True", "shuffle=False"),
    _loop("", "shuffle=True", "shuffle=True, num_workers=2, pin_memory=True"),
    _loop("", "padding=True", 'padding="max_length", max_length=64'),
    _loop("", "weight_decay=0.0", "weight_decay=0.0, fused=True"),
    _loop("", "weight_decay=0.0", "weight_decay=0.0, foreach=True"),
    _loop("", "zero_grad()", "zero_grad(set_to_none=False)"),
    _loop("", ".cuda()", '.to("cuda:0")'),
    _loop("", "model.train()", "model.train().gradient_checkpointing_enable()"),
    _loop("", "model.train()", "model = torch.compile(model.train())"),
)


def write_project(folder: Path, rows: int = 24, **sizes: int) -> Path:
    """Its model has a config and a tokenizer, and no weights."""
    shutil.copytree(SCRIPTS, folder, dirs_exist_ok=True)
    draw, words = random.Random(0), [f"w{each}" for each in range(300)]

    def text() -> str:
        return " ".join(draw.choices(words, k=draw.randint(2, 14)))

    names = ["<pad>", "<s>", "</s>", "<unk>", "Question:", "Answer:", *words]
    special = dict(zip(("pad_token", "bos_token", "eos_token", "unk_token"), names, strict=False))
    vocabulary = {name: at for at, name in enumerate(names)}
    documents = {
        "rows.json": [{"question": text(), "answer": text()} for _ in range(rows)],
        "model/tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", **special},
        "model/tokenizer.json": {
            "added_tokens": [],
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
        },
        "model/config.json": {
            "model_type": "llama",
            "architectures": ["LlamaForCausalLM"],
            "vocab_size": 320,
            "hidden_size": 4096,
            "intermediate_size": 11008,
            "num_hidden_layers": 32,
            "num_attention_heads": 32,
            "torch_dtype": "bfloat16",
            **sizes,
        },
    }
    (folder / "model").mkdir(exist_ok=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document), encoding="utf-8")
    return folder


def _rehearsed(ready: Ready, project: Path, script: str, shared: Path, follows: bool) -> Record:
    os.chdir(project)
    stage = Stage(["python", script], project, shared, {}, {}, 300, 8 * 10**9, lambda _: None)
    return run(stage, ready, Size(), follows=follows)


def named(ready: Ready, variants: Sequence[Variant]) -> Iterator[tuple[Variant, list[str], Record]]:
    """With the kinds of change that were said to matter."""
    for script in dict.fromkeys(each.script for each in variants):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as shared:
            project = write_project(Path(folder).resolve())
            text = (project / script).read_text(encoding="utf-8")
            before = _rehearsed(ready, project, script, Path(shared).resolve(), False)
            for each in (each for each in variants if each.script == script):
                if text.count(each.old) != 1:
                    raise ValueError(f"{script} does not have {each.old!r} once")
                (project / script).write_text(text.replace(each.old, each.new), encoding="utf-8")
                after = _rehearsed(ready, project, script, Path(shared).resolve(), True)
                kinds: list[str] = [e.kind for e in compare(before, after) if e.matters]
                yield each, ["a crash"] if before.exit_code or after.exit_code else kinds, after


def measure() -> Iterator[str]:
    ready, here = install(resolve(STACK, "3.11", until=DAY), "3.11", print), os.getcwd()
    found = list(named(ready, (*PLANTED, *HARMLESS)))
    wrong = [(e, kinds) for e, kinds, _ in found if (e.kind not in kinds if e.kind else kinds)]
    yield from (f"{each.new!r} is {each.kind or 'harmless'}, not {kinds}" for each, kinds in wrong)
    missed = sum(bool(each.kind) for each, _ in wrong)
    yield f"{len(PLANTED) - missed} of {len(PLANTED)} planted changes were named"
    yield f"{len(wrong) - missed} of {len(HARMLESS)} harmless ones were flagged"
    yield f"the median run took {statistics.median(e.seconds for _, _, e in found)} s"
    for label, rows, sizes in (("7B", 20_000, {}), ("70B", 20_000, LLAMA_70B), ("7B", 200_000, {})):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as shared:
            project = write_project(Path(folder).resolve(), rows, **sizes)
            record = _rehearsed(ready, project, "train.py", Path(shared).resolve(), False)
        yield f"{label} with {rows:,} rows: {record.seconds} s and {record.memory / 1e9:.1f} GB"
    os.chdir(here)
