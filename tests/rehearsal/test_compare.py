"""Comparing two records, and judging one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import compat

from hf_compat.rehearsal.compare import compare
from hf_compat.rehearsal.outcome import outcome_of
from hf_compat.rehearsal.record import IGNORED, Error, Record, Row, Step

STEP = Step(5.0, 1.0, 0.1, (1.0, 0.0), 1e-3, 2, 400)
ids = st.lists(st.lists(st.integers(3, 99), min_size=3, max_size=9), min_size=1, max_size=6)


def record(rows=(), steps=(STEP,), **more):
    found = [Row(tuple(a), tuple(b), ((True, str(a)),)) for a, b in rows]
    return Record(exit_code=0, rows=found, trained_rows=len(found), steps=list(steps), **more)


def kinds(old, new):
    return [each.kind for each in compare(old, new) if each.matters]


@given(ids, st.randoms())
def test_another_order_is_no_change(rows, draw):
    shuffled = draw.sample(rows, len(rows))
    assert compare(record(zip(rows, rows, strict=True)), record((e, e) for e in shuffled)) == []


@given(ids)
def test_a_lost_token_and_a_lost_label_are_told_apart(rows):
    whole = record(([*e, 2], [*e, 2]) for e in rows)
    assert "tokens" in kinds(whole, record((e, e) for e in rows))
    assert kinds(whole, record(([*e, 2], [*e, IGNORED]) for e in rows)) == ["labels"]


@pytest.mark.parametrize(("loss", "found"), [(5.02, []), (5.5, ["loss"]), (40.0, ["loss"])])
def test_only_a_loss_that_really_differs_matters(loss, found):
    other = Step(loss, 1.0, 0.1, (1.0, 0.0), 1e-3, 2, 400)
    assert kinds(record(), record(steps=[other])) == found


def test_loss_on_padding_is_a_change_of_labels():
    assert kinds(record(), record(steps=[Step(5.5, 1.0, 0.1, (1.0, 0.0), 1e-3, 2, 400, 9)])) == [
        "labels"
    ]


def test_a_renamed_setting_is_compared_under_both_names():
    old = record(settings={"max_seq_length": 512, "optim": "adamw_torch"})
    assert kinds(old, record(settings={"max_length": 512, "optim": "adamw_torch_fused"})) == []
    assert kinds(old, record(settings={"max_length": 1024})) == ["setting"]


@pytest.mark.parametrize(
    ("error", "obstacle", "verdict"),
    [
        ("TypeError: f() got an unexpected keyword argument 'x'", "", "broken"),
        ("AssertionError: Torch not compiled with CUDA enabled", "", "untested"),
        ("ImportError: cannot import name 'Model'", "the rehearsal's own code raised", "untested"),
    ],
)
def test_what_the_rehearsal_caused_is_never_broken(error, obstacle, verdict):
    crashed = record(error=Error(error, error), obstacle=obstacle)
    assert outcome_of(crashed, lambda _: ("", ())).verdict == verdict


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give the command"),
        (["--bisect", "--", "python", "a.py"], "--bisect needs"),
        (["--data=none.json", "--", "python", "a.py"], "no file or folder none.json"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause, tmp_path):
    done = compat("rehearse", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
