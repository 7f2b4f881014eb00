"""Unions of boxes against the plain sets of stacks that they stand for."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from hf_compat.linker.boxes import Space
from hf_compat.linker.releases import Releases, Source

PACKAGES = "abc"
MASKS = st.tuples(*[st.integers(1, 15)] * len(PACKAGES))  # three releases, and absence


def space():
    return Space(Releases({each: Source(["1", "2", "3"], None, None) for each in PACKAGES}, {}, {}))


def box(space, masks):
    return sum(map(space.box, PACKAGES, masks))


def stacks(space, boxes):
    return {
        stack
        for masks in map(space.masks, boxes)
        for stack in product(range(4), repeat=len(PACKAGES))
        if all(masks.get(name, 15) >> at & 1 for name, at in zip(PACKAGES, stack, strict=True))
    }


@given(st.lists(MASKS, max_size=8))
def test_tidying_keeps_exactly_the_same_stacks(union):
    it = space()
    boxes = [box(it, each) for each in union]
    assert stacks(it, it.tidy(boxes)) == stacks(it, boxes)


@given(st.lists(MASKS, min_size=1, max_size=8), MASKS)
def test_a_box_is_said_to_be_held_or_empty_only_if_it_is(union, masks):
    it = space()
    boxes, one = [box(it, each) for each in union], box(it, masks)
    assert it.holds([*boxes, one], one)
    assert not it.holds(boxes, one) or stacks(it, [one]) <= stacks(it, boxes)
    assert it.is_empty(one | boxes[0]) == (not stacks(it, [one]) & stacks(it, boxes[:1]))
