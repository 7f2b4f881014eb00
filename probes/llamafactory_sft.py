"""Two LoRA steps through LLaMA-Factory's own entry point, with images for a vision model."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from llamafactory.train.tuner import run_exp
from safetensors.torch import load_file

from .case import Case, expect
from .fixtures.checkpoints import Checkpoint, write_json
from .fixtures.processors import noise_images, write_processor
from .fixtures.runs import SENTENCE, training_options
from .fixtures.tokenizers import write_tokenizer


def lora(case: Case) -> None:
    checkpoint = Checkpoint(case)
    row: dict[str, Any] = {"instruction": "where is the cat", "output": SENTENCE}
    columns = {"prompt": "instruction", "response": "output"}
    if "placeholder" in case.fixture:
        write_processor(case, checkpoint.folder)
        noise_images(1)[0].save("image.png")
        row.update(
            instruction="<image>where is the cat", images=[str(Path("image.png").absolute())]
        )
        columns["images"] = "images"
    else:
        write_tokenizer(case, checkpoint.folder)
    write_json(Path("data/rows.json"), [row, row])
    info = {"rows": {"file_name": "rows.json", "columns": columns}}
    write_json(Path("data/dataset_info.json"), info)

    run_exp(
        training_options(
            case,
            max_steps=2,
            model_name_or_path=str(checkpoint.folder),
            template=case.fixture.get("llamafactory_template", "default"),
            stage="sft",
            do_train=True,
            finetuning_type="lora",
            lora_target="all",
            dataset="rows",
            dataset_dir="data",
            cutoff_len=200,
        )
    )

    state = json.loads(Path("run/trainer_state.json").read_text(encoding="utf-8"))
    losses = [entry["loss"] for entry in state["log_history"] if "loss" in entry]
    expect(len(losses) == 2 and 0 < losses[1] < losses[0], "the loss did not fall", losses)
    adapter = load_file("run/adapter_model.safetensors")
    trained = [weight for name, weight in adapter.items() if "lora_B" in name and weight.any()]
    expect(trained and all(w.isfinite().all() for w in trained), "the saved adapter is untrained")
