"""A shipped pass, with one of its untracked packages changed."""

import pytest
from support import LINUX

import hf_compat
from hf_compat.locations import SHIPPED_RESULTS

WHERE = {"tasks": "sft", "python": "3.11", "platform": LINUX, "results": SHIPPED_RESULTS}


def changed(*pins, without=()):
    answer = hf_compat.resolve(holds="transformers==4.51.3", **WHERE)
    versions = dict(each.split("==") for each in (*answer.lock, *answer.left_to_torch, *pins))
    lines = (f"{name}=={each}" for name, each in versions.items() if name not in without)
    return hf_compat.check(text="\n".join(lines), **WHERE)


def test_the_lock_itself_is_verified_with_no_difference():
    answer = changed()
    assert (answer.verdict, answer.differences) == ("verified", {})


@pytest.mark.parametrize("pin", ["certifi==2024.8.30", "tqdm==4.67.0"])
def test_a_harmless_difference_verifies_and_is_listed(pin):
    name, version = pin.split("==")
    answer = changed(pin)
    assert answer.verdict == "verified"
    assert answer.differences[name].new == version
    assert any(name in note for note in answer.notes)


def test_a_package_that_nothing_imports_is_no_difference():
    answer = changed("our-private-tool==1.0")
    assert (answer.verdict, answer.differences) == ("verified", {})


@pytest.mark.parametrize(
    "pin",
    [
        "pandas==2.1.1",
        "typing-extensions==3.7.4",
        "vllm==0.4.0",
        "sympy==1.5",
        "jinja2==2.10",
        "dill==0.3.0",
        "tensorflow==2.16.1",
    ],
)
def test_a_difference_that_nothing_supports_is_neither_verified_nor_hidden(pin):
    answer = changed(pin)
    assert answer.verdict != "verified"
    told = (*answer.notes, *(each.error for each in (*answer.findings, *answer.warnings)))
    assert any(pin.partition("==")[0] in each for each in told)
