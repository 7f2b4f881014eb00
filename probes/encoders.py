"""The everyday probes, for masked language models and for encoder-decoder models."""

from __future__ import annotations

from typing import Any

import torch

from .case import Case, expect
from .checks import expect_close, expect_learning, expect_only_adapters, logged, moved, weights_of
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS, STEPS, training_options

NEW_TOKENS = 4
Batch = dict[str, Any]


def _source(model: Any) -> Batch:
    """Two rows of tokens, or of a spectrogram."""
    config = model.config
    if hasattr(config, "num_mel_bins"):
        shape = (2, config.num_mel_bins, 2 * config.max_source_positions)
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
        return {"input_features": noise.to(model.device)}
    ids = torch.tensor(ROWS[:2], device=model.device)
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def _batch(model: Any) -> Batch:
    labels = torch.tensor([row[1:] for row in ROWS[2:4]], device=model.device)
    if "SequenceClassification" in type(model).__name__:
        labels = torch.tensor([0, 1], device=model.device)
    elif not model.config.is_encoder_decoder:
        labels = torch.cat([torch.full_like(labels[:, :1], -100), labels], 1)
    return {**_source(model), "labels": labels}


def _logits(model: Any, batch: Batch) -> Any:
    with torch.no_grad():
        return model.eval()(**batch).logits


def _on_cpu(batch: Batch) -> Batch:
    return {name: value.cpu() for name, value in batch.items()}


def forward(case: Case) -> None:
    checkpoint = Checkpoint(case)
    model = checkpoint.load()
    batch = _batch(model)
    logits = _logits(model, batch)
    expect_close(logits, _logits(checkpoint.built, _on_cpu(batch)), "wrong logits after loading")
    alone = _logits(model, {name: value[1:] for name, value in batch.items()})
    expect_close(alone, logits[1:], "logits depend on the other rows", 1e-3)
    swapped = _logits(model, {**batch, **{k: v.flip(0) for k, v in _source(model).items()}})
    expect((swapped - logits).abs().max() > 1e-3, "logits do not depend on the input")


def _expect_generation(model: Any, use_cache: bool) -> None:
    from transformers import GenerationMixin

    source = {name: value[:1] for name, value in _source(model).items()}
    # Whisper's own generate adds language and task prompts, which need a trained model's tables.
    is_speech = "input_features" in source
    generate = GenerationMixin.generate.__get__(model) if is_speech else model.generate
    output = generate(
        **source,
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        num_beams=1,
        use_cache=use_cache,
        output_scores=True,
        return_dict_in_generate=True,
    )
    scores = torch.cat(output.scores)
    expect(len(scores) == NEW_TOKENS, "generate gave the wrong number of tokens")
    expected = _logits(model, {**source, "decoder_input_ids": output.sequences[:, :-1]})[0]
    allowed = ~scores.isneginf()  # min_new_tokens bars the end token
    expect(allowed.float().mean() > 0.9, "generate barred most of the vocabulary")
    fault = f"wrong scores from generate with use_cache={use_cache}"
    expect_close(scores[allowed], expected[allowed], fault, 1e-3)


def generate(case: Case) -> None:
    model = Checkpoint(case).load()
    for use_cache in (True, False):
        _expect_generation(model, use_cache)


def save_and_reload(case: Case) -> None:
    checkpoint = Checkpoint(case)
    model = checkpoint.load()
    model.save_pretrained("saved")
    reloaded = checkpoint.load("saved")
    changed = moved(weights_of(model), weights_of(reloaded))
    expect(not changed, "reloading changed weights", changed)
    batch = _batch(model)
    expect_close(_logits(reloaded, batch), _logits(model, batch), "wrong logits after reloading")


def _fit(case: Case, model: Any, batch: Batch) -> set[str]:
    from transformers import Trainer, TrainingArguments

    logits, before = _logits(model, batch), weights_of(model)
    first = torch.nn.functional.cross_entropy(logits.flatten(0, -2), batch["labels"].flatten())
    rows = [{name: value[index] for name, value in _on_cpu(batch).items()} for index in (0, 1)]
    arguments = TrainingArguments(**training_options(case, learning_rate=1e-3))
    trainer = Trainer(model=model, args=arguments, train_dataset=rows)
    trainer.train()
    expect_learning(logged(trainer, "loss"), STEPS, float(first))
    return moved(before, weights_of(model))


def train(case: Case) -> None:
    model = Checkpoint(case).load()
    changed = _fit(case, model, _batch(model))
    expect(len(changed) > len(weights_of(model)) / 2, "most weights did not move", changed)


def lora(case: Case) -> None:
    """An encoder gets a classifier, which is saved with the adapter."""
    from peft import PeftModel, get_peft_model
    from transformers import AutoModelForSequenceClassification

    from .lora import lora_config

    checkpoint = Checkpoint(case)
    task = None if "input_features" in _source(checkpoint.built) else "SEQ_2_SEQ_LM"
    if not checkpoint.built.config.is_encoder_decoder:
        checkpoint.auto, task = AutoModelForSequenceClassification, "SEQ_CLS"

    def base() -> Any:
        torch.manual_seed(0)  # for the layers that the checkpoint lacks
        return checkpoint.load()

    plain = base()
    batch = _batch(plain)
    untrained = _logits(plain, batch)
    model = get_peft_model(plain, lora_config(checkpoint, task))
    expect_only_adapters({e for e in _fit(case, model, batch) if "modules_to_save" not in e})
    trained = _logits(model, batch)
    expect((trained - untrained).abs().max() > 1e-3, "the trained adapter has no effect")
    if task == "SEQ_2_SEQ_LM":
        _expect_generation(model, use_cache=True)

    model.save_pretrained("adapter")
    reloaded = PeftModel.from_pretrained(base(), "adapter")
    expect_close(_logits(reloaded, batch), trained, "wrong logits from the reloaded adapter")
    merged = _logits(reloaded.merge_and_unload(), batch)
    expect_close(merged, trained, "wrong logits after merging", 1e-3)
