"""What an installer would refuse, and what matters only to an installer."""

import shlex

import pytest
from support import LINUX

import hf_compat

WHERE = {"python": "3.11", "platform": LINUX}


def versions(**changes):
    lock = hf_compat.resolve(tasks="sft", holds="transformers==4.48.3", **WHERE).lock
    return dict(each.split("==") for each in lock) | changes


def as_listed(pins):
    return "Package Version\n------- -------\n" + "".join(f"{k} {v}\n" for k, v in pins.items())


def test_a_missed_bound_only_warns_once_it_is_installed():
    pins = versions(fsspec="2025.9.0")
    installed = hf_compat.check(text=as_listed(pins), tasks="sft", **WHERE)
    assert installed.verdict != "broken"
    assert "declared-conflict" in [each.id for each in installed.warnings]
    file = "".join(f"{name}=={each}\n" for name, each in pins.items())
    (finding,) = hf_compat.check(text=file, tasks="sft", **WHERE).findings
    assert "pip will refuse" in finding.summary


def test_a_bound_that_the_library_enforces_breaks_an_installed_environment():
    answer = hf_compat.check(text=as_listed(versions(tokenizers="0.22.1")), tasks="sft", **WHERE)
    assert (answer.verdict, answer.fix.changes.keys()) == ("broken", {"tokenizers"})


@pytest.mark.parametrize("pin", ["torch==2.1.2", "numpy==1.24.4", "tokenizers==0.13.3"])
def test_a_release_without_a_wheel_is_broken_offline(pin):
    where = {"python": "3.12", "platform": LINUX, "sealed": True}
    checked = hf_compat.check(text=pin, tasks="import", **where)
    assert "no wheel for Python 3.12" in checked.findings[0].error
    assert hf_compat.resolve(holds=pin, **where).verdict == "broken"


def test_the_install_line_is_the_whole_lock():
    answer = hf_compat.resolve("internlm2", "lora", **WHERE)
    assert sorted(shlex.split(answer.install)[2:]) == sorted(answer.lock)


def test_a_text_job_gets_no_advice_about_media():
    advice = [each.id for each in hf_compat.resolve(tasks="datasets", **WHERE).advice]
    assert advice == ["map-returns-no-columns"]
