"""Where two rehearsals of one command part, and whether that matters."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal

from msgspec import Struct

from hf_compat.answers import Location
from hf_compat.catalog.comparing import load_comparing
from hf_compat.rehearsal.record import IGNORED, Record, Row, Step

Kind = Literal[
    "rows", "tokens", "labels", "setting", "dtype", "trainable", "loss", "update", "saved"
]
LOSS_TOLERANCE = 0.02
UPDATE_TOLERANCE = 0.15
LEAST_COSINE = 0.7  # of two updates; folding them into a few numbers blurs it by about 0.1
_SHOWN = 60  # characters of a row


class Difference(Struct, frozen=True):
    kind: Kind
    matters: bool
    old: str
    new: str
    location: Location | None = None


def compare(old: Record, new: Record) -> list[Difference]:
    """In the order in which training meets them. Numbers are compared only if all else is alike."""
    found = [*_of_rows(old, new), *_of_settings(old, new), *_of_weights(old, new)]
    if not any(each.matters for each in found):
        found += _of_steps(old.steps, new.steps, new.places.get("step"))
    return sorted([*found, *_of_saved(old, new)], key=lambda each: not each.matters)


def _of_rows(old: Record, new: Record) -> Iterator[Difference]:
    place = new.places.get("rows")
    counts = [each.trained_rows for each in (old, new)]
    if None not in counts and counts[0] != counts[1]:
        words = (
            f"{e.trained_rows} rows, from a sample of {e.loaded_rows or '?'}" for e in (old, new)
        )
        yield Difference("rows", True, next(words), next(words), place)
    padded = [any(step.padding for step in each.steps) for each in (old, new)]
    if padded[0] != padded[1]:
        words = (f"padding carries {'' if each else 'no '}loss" for each in padded)
        yield Difference("labels", True, next(words), next(words), place)
    pairs = _paired(old.rows, new.rows)
    if changed := [(a, b) for a, b in pairs if a.ids != b.ids]:
        before, after = _around_the_change(*changed[0])
        yield Difference(
            "tokens", True, before, f"{after}, in {len(changed)} of {len(pairs)} rows", place
        )
    if relabelled := [(a, b) for a, b in pairs if _has_other_labels(a, b)]:
        before, after = map(_loss_in_words, relabelled[0])
        yield Difference(
            "labels", True, before, f"{after}, in {len(relabelled)} of {len(pairs)} rows", place
        )


def _paired(old: Sequence[Row], new: Sequence[Row]) -> list[tuple[Row, Row]]:
    """Each row with the same one of the other side, or else with the one most like it."""
    left, pairs, unmatched = list(old), [], []
    for row in new:
        same = [each for each in left if each.ids == row.ids]
        if same:
            pairs.append((left.pop(left.index(row if row in same else same[0])), row))
        else:
            unmatched.append(row)
    bags = {each: Counter(each.ids) for each in (*left, *unmatched)}

    def distance(one: Row, other: Row) -> int:
        return (bags[one] - bags[other]).total() + (bags[other] - bags[one]).total()

    for row in unmatched[: len(left)]:
        nearest = min(left, key=lambda each: distance(each, row))
        pairs.append((left.pop(left.index(nearest)), row))
    return pairs


def _has_other_labels(old: Row, new: Row) -> bool:
    """On the tokens that both have. Nothing predicts the first token, so its label is moot."""
    if old.labels is None or new.labels is None:
        return False
    if len(old.labels) != len(old.ids) or len(new.labels) != len(new.ids):
        return old.labels != new.labels
    blocks = (
        SequenceMatcher(None, old.ids, new.ids, autojunk=False).get_matching_blocks()
        if old.ids != new.ids
        else [(0, 0, len(old.ids))]
    )
    shared = ((a + at, b + at) for a, b, size in blocks for at in range(size))
    return any(old.labels[a] != new.labels[b] for a, b in shared if a and b)


def _around_the_change(old: Row, new: Row) -> tuple[str, str]:
    texts = ["".join(piece for _, piece in each.text) for each in (old, new)]
    first = next(
        (at for at, pair in enumerate(zip(*texts, strict=False)) if pair[0] != pair[1]),
        min(map(len, texts)),
    )
    start = max(first - _SHOWN // 3, 0)
    before, after = (
        f"{len(row.ids)} tokens: {'...' if start else ''}{text[start : start + _SHOWN]!r}"
        for row, text in zip((old, new), texts, strict=True)
    )
    return before, after


def _loss_in_words(row: Row) -> str:
    is_shifted = any(a not in (b, IGNORED) for a, b in zip(row.labels or (), row.ids, strict=False))
    other = (
        ", with labels that are not its tokens"
        if is_shifted and len(row.labels or ()) == len(row.ids)
        else ""
    )
    return f"the loss is on {row.labelled} of {len(row.ids)} tokens{other}"


def _of_settings(old: Record, new: Record) -> Iterator[Difference]:
    known = load_comparing()
    before, after = (known.normalised(each.settings) for each in (old, new))
    for name in sorted(before.keys() & after.keys()):
        if before[name] != after[name] and not known.is_unimportant(name):
            words = (f"{name} = {each[name]!r}" for each in (before, after))
            matters = known.matters(name, before[name], after[name])
            yield Difference(
                "setting", matters, next(words), next(words), new.places.get("settings")
            )


def _of_weights(old: Record, new: Record) -> Iterator[Difference]:
    place = new.places.get("weights")
    if changed := [e for e in old.dtypes if new.dtypes.get(e, old.dtypes[e]) != old.dtypes[e]]:
        words = (
            ", ".join(f"{e} weights are {each.dtypes[e]}" for e in changed) for each in (old, new)
        )
        yield Difference("dtype", True, next(words), next(words), place)
    # Releases rename and fuse weights, so only their number tells.
    if (
        old.trainable
        and new.trainable
        and sum(old.trainable.values()) != sum(new.trainable.values())
    ):
        yield Difference("trainable", True, _trained(old, new), _trained(new, old), place)


def _trained(record: Record, other: Record) -> str:
    own = [name for name, size in record.trainable.items() if other.trainable.get(name) != size]
    among = f", among them {', '.join(own[:3])}" if own else ""
    return f"{sum(record.trainable.values()):,} weights train{among}"


def _of_steps(
    old: Sequence[Step], new: Sequence[Step], place: Location | None
) -> Iterator[Difference]:
    small: list[Difference] = []
    for number, (before, after) in enumerate(zip(old, new, strict=False), 1):
        values: dict[str, tuple[Kind, Any, Any, float]] = {
            "the loss": ("loss", before.loss, after.loss, LOSS_TOLERANCE),
            "the gradient's norm": ("update", before.gradient, after.gradient, UPDATE_TOLERANCE),
            "the update's norm": ("update", before.update, after.update, UPDATE_TOLERANCE),
        }
        for name, (kind, one, other, tolerance) in values.items():
            if one is None or other is None or math.isclose(one, other, rel_tol=1e-3, abs_tol=1e-7):
                continue
            words = (f"at step {number}, {name} is {each:.4g}" for each in (one, other))
            matters = not any(
                math.isclose(one * e, other, rel_tol=tolerance) for e in _harmless(before)
            )
            difference = Difference(kind, matters, next(words), next(words), place)
            if matters:
                yield difference
                return
            small.append(difference)
        if (cosine := _cosine(before.direction, after.direction)) < LEAST_COSINE:
            moved = f"they move another way (a cosine of {cosine:.2f})"
            yield Difference("update", True, f"at step {number}, the weights move", moved, place)
            return
    yield from small[:1]


def _harmless(step: Step) -> list[float]:
    """A mean over labelled tokens and one over predicted tokens differ by one token a row."""
    if not step.labelled or step.labelled <= step.rows:
        return [1.0]
    ratio = step.labelled / (step.labelled - step.rows)
    return [1.0, ratio, 1 / ratio]


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    size = math.hypot(*one) * math.hypot(*other)
    return sum(a * b for a, b in zip(one, other, strict=True)) / size if size else 1.0


def _of_saved(old: Record, new: Record) -> Iterator[Difference]:
    def kinds(record: Record) -> list[str]:
        files = {name for each in record.saved for name in each.files}
        patterns = load_comparing().saved.items()
        return [kind for kind, pattern in patterns if any(re.match(pattern, e) for e in files)]

    place = next((each.place for each in (*new.saved, *old.saved)), None)
    before, after = kinds(old), kinds(new)
    if before != after:
        words = (f"it saves {', '.join(each) or 'nothing'}" for each in (before, after))
        yield Difference("saved", not set(before) <= set(after), next(words), next(words), place)
    elif old.saved and (files := set(old.saved[-1].files) ^ set(new.saved[-1].files)):
        own = (sorted(files.intersection(each.saved[-1].files)) for each in (old, new))
        words = (f"it saves {', '.join(each) or 'no other file'}" for each in own)
        yield Difference("saved", False, next(words), next(words), place)
