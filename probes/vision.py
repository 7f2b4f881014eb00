"""Vision-language models: the processor, and the merge of image features into the text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .case import Case, expect
from .checks import expect_close
from .fixtures.checkpoints import Checkpoint, write_config, write_json
from .fixtures.processors import load_processor, noise_images, write_processor

IMAGES = 4
QUESTION = " what is the cat on"


def _expect_processor(case: Case, loaded: Any) -> None:
    wanted = case.fixture["files"]["preprocessor_config.json"]["processor_class"]
    found = type(loaded).__name__
    expect(found == wanted, f"AutoProcessor gave a {found}, not a {wanted}")


def _encode(case: Case, loaded: Any, images: list[Any]) -> dict[str, Any]:
    texts = [case.fixture["placeholder"] + QUESTION] * len(images)
    return dict(loaded(text=texts, images=images, return_tensors="pt").to(case.device))


def processor(case: Case) -> None:
    folder = Path("checkpoint").absolute()
    write_config(case, folder, {})
    # Full size, because tokenizer loading takes other paths for large vocabularies.
    write_processor(case, folder, size=case.fixture["published_vocabulary"])
    loaded = load_processor(case, folder)
    _expect_processor(case, loaded)
    batch = _encode(case, loaded, noise_images(2))
    text = loaded.tokenizer.decode(batch["input_ids"][0], skip_special_tokens=True)
    expect(text.strip() == QUESTION.strip(), "the text does not survive encoding", text)
    first, second = batch["pixel_values"].reshape(2, -1)
    expect(first.isfinite().all() and not first.equal(second), "wrong pixel values")


def processor_with_newer_keys(case: Case) -> None:
    folder = Path("checkpoint").absolute()
    write_config(case, folder, {})
    write_processor(case, folder)
    keys = {"image_token": "<image>", **case.fixture["processor_attributes"]}
    write_json(folder / "processor_config.json", keys)
    _expect_processor(case, load_processor(case, folder))


def _prepare(case: Case) -> tuple[Any, Any, dict[str, Any]]:
    checkpoint = Checkpoint(case)
    write_processor(case, checkpoint.folder)
    loaded = load_processor(case, checkpoint.folder)
    _expect_processor(case, loaded)
    return checkpoint.load(), loaded, _encode(case, loaded, noise_images(IMAGES))


def _expect_gradients(model: Any, batch: dict[str, Any]) -> None:
    pixels = batch["pixel_values"].clone().requires_grad_()
    labels = batch["input_ids"].clone()
    labels[:, :-5] = -100
    loss = model(**{**batch, "pixel_values": pixels}, labels=labels).loss
    expect(loss.isfinite(), "the loss is not finite")
    loss.backward()
    expect(pixels.grad is not None, "gradients reach no image")
    reached = pixels.grad.reshape(IMAGES, -1).abs().sum(1) > 0
    expect(reached.all(), "gradients do not reach every image", reached.tolist())


def multimodal(case: Case) -> None:
    model, loaded, batch = _prepare(case)
    alone = _encode(case, loaded, noise_images(IMAGES)[-1:])
    expected = model(**alone).logits[0, -1]
    expect_close(model(**alone).logits[0, -1], expected, "a second pass gives other logits")
    _expect_gradients(model, batch)
    expect_close(model(**batch).logits[-1, -1], expected, "a row got another row's image")

    output = model.generate(
        **alone, max_new_tokens=2, do_sample=False, output_scores=True, return_dict_in_generate=True
    )
    expect_close(output.scores[0][0], expected, "wrong scores from generate with an image")


def _without_placeholders(case: Case, rows_kept: int) -> None:
    model, loaded, batch = _prepare(case)
    image, word = loaded.tokenizer.convert_tokens_to_ids([case.fixture["image_token"], "cat"])
    rest = batch["input_ids"][rows_kept:]
    rest[rest == image] = word
    _expect_gradients(model, batch)


def placeholders_missing(case: Case) -> None:
    _without_placeholders(case, rows_kept=0)


def placeholders_partly_missing(case: Case) -> None:
    _without_placeholders(case, rows_kept=1)
