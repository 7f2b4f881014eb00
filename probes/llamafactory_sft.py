"""Two LoRA steps through LLaMA-Factory's own entry point, with images for a vision model."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from llamafactory.data import get_dataset, get_template_and_fix_tokenizer
from llamafactory.hparams import get_train_args
from llamafactory.model import load_tokenizer
from llamafactory.train.tuner import run_exp
from safetensors.torch import load_file

from .case import Case, expect
from .fixtures.checkpoints import Checkpoint, write_config, write_json
from .fixtures.processors import noise_images, write_processor
from .fixtures.runs import SENTENCE, training_options
from .fixtures.tokenizers import write_tokenizer


def _write_inputs(case: Case, folder: Path) -> None:
    """Everything but the weights."""
    write_config(case, folder, {})
    row: dict[str, Any] = {"instruction": "where is the cat", "output": SENTENCE}
    columns = {"prompt": "instruction", "response": "output"}
    if "image_token" in case.fixture:
        write_processor(case, folder)
        image = Path("image.png").absolute()
        noise_images(1)[0].save(image)
        row.update(instruction="<image>where is the cat", images=[str(image)])
        columns["images"] = "images"
    else:
        write_tokenizer(case, folder)
    write_json(Path("data/rows.json"), [row, row])
    info = {"rows": {"file_name": "rows.json", "columns": columns}}
    write_json(Path("data/dataset_info.json"), info)


def _expect_prepared_rows(case: Case, options: dict[str, Any]) -> None:
    """The steps that a run takes before it loads the model, so their errors come first here too."""
    model_args, data_args, training_args, *_ = get_train_args(dict(options))
    loaded = load_tokenizer(model_args)
    tokenizer = loaded["tokenizer"]
    template = get_template_and_fix_tokenizer(tokenizer, data_args)
    prepared = get_dataset(template, model_args, data_args, training_args, "sft", **loaded)
    row = prepared["train_dataset"][0]
    answer = tokenizer.decode([token for token in row["labels"] if token != -100])
    expect(answer.startswith(SENTENCE), "the labels are not the answer", answer)
    text = tokenizer.decode(row["input_ids"])
    expect(case.fixture.get("image_token", "") in text, "the row lost its image tokens", text)


def lora(case: Case) -> None:
    folder = Path("checkpoint").absolute()
    _write_inputs(case, folder)
    options = training_options(
        case,
        max_steps=2,
        model_name_or_path=str(folder),
        template=case.fixture.get("llamafactory_template", "default"),
        stage="sft",
        do_train=True,
        finetuning_type="lora",
        lora_target="all",
        dataset="rows",
        dataset_dir="data",
        cutoff_len=200,
    )
    _expect_prepared_rows(case, options)
    Checkpoint(case, folder.name)
    run_exp(options)

    state = json.loads(Path("run/trainer_state.json").read_text(encoding="utf-8"))
    losses = [entry["loss"] for entry in state["log_history"] if "loss" in entry]
    expect(len(losses) == 2 and 0 < losses[1] < losses[0], "the loss did not fall", losses)
    adapter = load_file("run/adapter_model.safetensors")
    trained = [weight for name, weight in adapter.items() if "lora_B" in name and weight.any()]
    expect(trained and all(w.isfinite().all() for w in trained), "the saved adapter is untrained")
