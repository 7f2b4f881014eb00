"""Forward passes, generation and saving, compared with the logits that the weights imply."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

import torch

from .case import Case, expect
from .checks import expect_close
from .fixtures.checkpoints import Checkpoint
from .fixtures.runs import ROWS

NEW_TOKENS = 4


def _checkpoints(case: Case) -> Iterator[Checkpoint]:
    yield Checkpoint(case)
    for index, changes in enumerate(case.fixture.get("other_configs", [])):
        yield Checkpoint(case, f"checkpoint{index}", **changes)


def forward(case: Case) -> None:
    for checkpoint in _checkpoints(case):
        model = checkpoint.load()
        ids = torch.tensor(ROWS[:2])
        expected = torch.stack([checkpoint.expected_logits(row) for row in ids])
        ids = ids.to(case.device)
        mask = torch.ones_like(ids)
        for use_cache in (False, True):
            logits = model(input_ids=ids, attention_mask=mask, use_cache=use_cache).logits
            expect_close(logits, expected, f"wrong logits with use_cache={use_cache}")
        prefix = model(input_ids=ids[:, :5], use_cache=False).logits
        expect_close(prefix, expected[:, :5], "logits depend on later tokens")


def expect_generation(model: Any, logits_of: Callable[[Any], Any], use_cache: bool) -> None:
    """Scores are compared, not tokens: a damaged cache often still picks the same token."""
    prompt = torch.tensor([ROWS[0][:7]], device=model.device)
    output = model.generate(
        input_ids=prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        use_cache=use_cache,
        output_scores=True,
        return_dict_in_generate=True,
    )
    scores, row = torch.cat(output.scores).cpu(), output.sequences[0].cpu()
    expect(len(row) == 7 + NEW_TOKENS, "generate gave the wrong number of tokens", row)
    expected = logits_of(row)[6:-1].cpu()
    allowed = ~scores.isneginf()  # min_new_tokens bars the end token
    expect(allowed.float().mean() > 0.9, "generate barred most of the vocabulary")
    fault = f"wrong scores from generate with use_cache={use_cache}"
    expect_close(scores[allowed], expected[allowed], fault)
    # Through NumPy, as decoding and metrics code does.
    greedy = row[7:].numpy() == scores.argmax(-1).numpy()
    expect(greedy.all(), "greedy generation did not pick the best token")


def generate(case: Case) -> None:
    for checkpoint in _checkpoints(case):
        model = checkpoint.load()
        for use_cache in (True, False):
            expect_generation(model, checkpoint.expected_logits, use_cache)


def save_and_reload(case: Case) -> None:
    checkpoint = Checkpoint(case)
    model = checkpoint.load()
    model.save_pretrained("saved")
    reloaded = checkpoint.load("saved")
    before, after = model.state_dict(), reloaded.state_dict()
    expect(before.keys() == after.keys(), "reloading changed the tensors' names")
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    expect(not changed, "reloading changed weights", changed)
    ids = torch.tensor(ROWS[:1], device=case.device)
    logits = [each(input_ids=ids, use_cache=False).logits for each in (reloaded, model)]
    expect_close(logits[0], logits[1], "wrong logits after reloading")
