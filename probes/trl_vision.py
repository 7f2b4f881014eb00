"""SFT and DPO with trl on conversations that hold an image."""

from __future__ import annotations

import math
from typing import Any

import torch
import trl
from datasets import Dataset

from .case import Case, expect
from .checks import expect_learning, logged, moved, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.processors import load_processor, noise_images, write_processor
from .fixtures.runs import STEPS, training_options
from .spelling import tokenizer_option, trl_config, trl_options

ANSWER = "the cat sat down"
TEMPLATE = (
    "{% for turn in messages %}{{ turn['role'] + ':' }}{% for part in turn['content'] %}"
    "{% if part['type'] == 'image' %}PLACEHOLDER{% else %}{{ part['text'] }}{% endif %}"
    "{% endfor %}</s>{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)
QUESTION = {
    "role": "user",
    "content": [{"type": "image", "text": None}, {"type": "text", "text": "what is this"}],
}


def _reply(text: str) -> dict[str, Any]:
    return {"role": "assistant", "content": [{"type": "text", "text": text}]}


def _prepare(case: Case) -> tuple[Checkpoint, Any]:
    checkpoint = Checkpoint(case)
    write_processor(case, checkpoint.folder)
    processor = load_processor(case, checkpoint.folder)
    if not getattr(processor, "chat_template", None):
        processor.chat_template = TEMPLATE.replace("PLACEHOLDER", case.fixture["placeholder"])
    return checkpoint, processor


def _dataset(**columns: Any) -> Any:
    return Dataset.from_list([{**columns, "images": [image]} for image in noise_images(2)])


def _expect_images_were_seen(before: dict[str, Any], model: Any) -> None:
    """Without weight decay, only a gradient moves a weight."""
    changed = moved(before, weights_of(model))
    expect(any("vis" in name for name in changed), "the images did not reach the vision model")


def _own_collator(processor: Any) -> dict[str, Any]:
    """What trl's examples did before it had a collator for images."""
    from trl.trainer import sft_trainer

    if hasattr(sft_trainer, "DataCollatorForVisionLanguageModeling"):
        return {}

    def collate(rows: list[dict[str, Any]]) -> Any:
        texts = [processor.apply_chat_template(row["messages"], tokenize=False) for row in rows]
        images = [row["images"][0] for row in rows]
        batch = processor(text=texts, images=images, return_tensors="pt", padding=True)
        return {**batch, "labels": batch["input_ids"].clone()}

    return {"data_collator": collate}


def sft(case: Case) -> None:
    from trl import SFTTrainer

    checkpoint, processor = _prepare(case)
    model, collator = checkpoint.load(), _own_collator(processor)
    before = weights_of(model)
    unprepared = {"dataset_text_field": "", "dataset_kwargs": {"skip_prepare_dataset": True}}
    trainer = SFTTrainer(
        model=model,
        train_dataset=_dataset(messages=[QUESTION, _reply(ANSWER)]),
        **collator,
        **tokenizer_option(SFTTrainer, processor.tokenizer if collator else processor),
        **trl_options(
            SFTTrainer,
            trl_config(trl, "SFTConfig"),
            training_options(case, remove_unused_columns=False),
            **(unprepared if collator else {}),
        ),
    )
    trainer.train()

    batch = dict(next(iter(trainer.get_train_dataloader())))
    labels = batch.pop("labels").cpu()
    learnt = processor.tokenizer.decode(labels[0][labels[0] != -100])
    expect(ANSWER in learnt, "the labels do not hold the answer", learnt)
    with torch.no_grad():
        logits = checkpoint.load()(**batch, use_cache=False).logits.cpu()
    loss = float(
        torch.nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten())
    )
    # Some releases also count each row's first label in the mean, which matters only on tiny rows.
    share = float((labels[:, 1:] != -100).sum() / (labels != -100).sum())
    expect_learning(logged(trainer, "loss"), STEPS, loss, loss * share)
    _expect_images_were_seen(before, model)


def dpo(case: Case) -> None:
    from trl import DPOTrainer

    checkpoint, processor = _prepare(case)
    model = checkpoint.load()
    before = weights_of(model)
    trainer = DPOTrainer(
        model=model,
        ref_model=checkpoint.load(),
        train_dataset=_dataset(
            prompt=[QUESTION], chosen=[_reply(ANSWER)], rejected=[_reply("it flew away")]
        ),
        **tokenizer_option(DPOTrainer, processor),
        **trl_options(
            DPOTrainer,
            trl_config(trl, "DPOConfig"),
            training_options(case, remove_unused_columns=False),
        ),
    )
    trainer.train()

    expect_learning(logged(trainer, "loss"), STEPS, math.log(2))
    _expect_images_were_seen(before, model)
