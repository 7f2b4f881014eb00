"""A batch as the rows that the model sees, with the tokens that carry loss."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

IGNORED = -100


def rows_in(batch: Any) -> Iterator[tuple[list[int], list[int] | None]]:
    """Without padding. A pair of a preference gives two rows."""
    if not isinstance(batch, Mapping):
        return
    if "input_ids" in batch:
        yield from _of(batch, "{}")
        return
    for side in ("chosen", "rejected", "completion"):
        rows = list(_of(batch, f"{side}_{{}}")) or list(_of(batch, f"{{}}_{side}"))
        prompts = list(_of(batch, "prompt_{}"))
        if prompts and rows and rows[0][1] is None:  # the answers alone, which follow the prompt
            for (prompt, _), (answer, _) in zip(prompts, rows):
                yield prompt + answer, [IGNORED] * len(prompt) + answer
        else:
            yield from rows


def _of(batch: Mapping[str, Any], key: str) -> Iterator[tuple[list[int], list[int] | None]]:
    names = ("input_ids", "attention_mask", "labels", "completion_mask")
    ids, seen, labels, completion = (_lists(batch.get(key.format(each))) for each in names)
    for at, row in enumerate(ids):
        label = labels[at] if at < len(labels) else None
        if label is None and completion:
            label = [each if counts else IGNORED for each, counts in zip(row, completion[at])]
        is_aligned = isinstance(label, list) and len(label) == len(row)
        shown = seen[at] if seen and isinstance(seen[at][0], int) else [1] * len(row)
        kept = [i for i in range(len(row)) if shown[i]]
        if label is not None and not isinstance(label, list):
            label = [label]
        yield [row[i] for i in kept], [label[i] for i in kept] if label and is_aligned else label


def labelled_padding(batch: Mapping[str, Any]) -> int:
    masks, labels = (_lists(batch.get(each)) for each in ("attention_mask", "labels"))
    pairs = (e for e in zip(masks, labels) if isinstance(e[1], list) and len(e[0]) == len(e[1]))
    return sum(seen == 0 and label != IGNORED for pair in pairs for seen, label in zip(*pair))


def _lists(value: Any) -> list[Any]:
    found = value.tolist() if hasattr(value, "tolist") else value
    return list(found) if isinstance(found, (list, tuple)) else []


def described(ids: list[int], labels: list[int] | None, tokenizer: Any) -> dict[str, Any]:
    """With its text, in pieces that do and do not carry loss."""
    is_aligned = labels is not None and len(labels) == len(ids)
    pieces: list[tuple[bool, list[int]]] = []
    for at, each in enumerate(ids):
        counts = bool(labels and is_aligned and labels[at] != IGNORED)
        if not pieces or pieces[-1][0] != counts:
            pieces.append((counts, []))
        pieces[-1][1].append(each)
    if labels and not is_aligned:
        pieces.append((True, [each for each in labels if each != IGNORED]))
    texts = [(counts, _text(each, tokenizer)) for counts, each in pieces]
    return {"ids": ids, "labels": labels, "text": texts}


def _text(ids: list[int], tokenizer: Any) -> str:
    try:
        if len(ids) > 1 or ids[0] >= 0:
            return str(tokenizer.decode([each for each in ids if each >= 0]))
    except Exception:  # no tokenizer, or ids that are not its own, such as a class's number
        pass
    return " ".join(map(str, ids))
