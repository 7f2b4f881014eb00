"""A vision-language batch that is cut to a `max_length`, as trainers' collators cut it."""

from __future__ import annotations

from .case import Case
from .fixtures.checkpoints import Checkpoint
from .fixtures.processors import load_processor, noise_images, write_processor

QUESTION = "what is the cat on "


def image_tokens_cut(case: Case) -> None:
    """Every row has its placeholder, and the limit falls on the image's last token."""
    checkpoint = Checkpoint(case)
    write_processor(case, checkpoint.folder)
    processor = load_processor(case, checkpoint.folder)
    texts = [QUESTION + case.fixture["placeholder"]] * 2
    batch = dict(processor(text=texts, images=noise_images(2), return_tensors="pt").to(case.device))
    tokens = batch["input_ids"]
    image = processor.tokenizer.convert_tokens_to_ids(case.fixture["image_token"])
    max_length = int((tokens[0] == image).nonzero().max())
    cut = {name: e[:, :max_length] if e.shape == tokens.shape else e for name, e in batch.items()}
    checkpoint.load()(**cut, labels=cut["input_ids"]).loss.backward()
