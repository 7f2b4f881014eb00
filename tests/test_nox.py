"""The reference path from end to end: nox, uv, real libraries, a new store, the resolver."""

import subprocess
import sys

import pytest
from support import CATALOG, ROOT

import hf_compat
from hf_compat.catalog.checklist import checklist
from hf_compat.catalog.loading import load_stacks
from hf_compat.store.files import read_runs


def nox(*arguments):
    command = [sys.executable, "-m", "nox", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def selected(*arguments):
    lines = nox("--list", *arguments).stdout.splitlines()
    return [line.split()[1] for line in lines if line.startswith("* ")]


def test_each_stack_is_a_session_selectable_by_id_and_tag():
    everything = selected("-s", "probe")
    assert {f"probe({name})" for name in load_stacks(CATALOG)} <= set(everything)
    assert "probe(release-day-transformers-4.57.2)" in everything
    assert selected("-s", "probe(xtuner-0.1.17)") == ["probe(xtuner-0.1.17)"]
    assert selected("-t", "xtuner") == ["probe(xtuner-0.1.17)", "probe(xtuner-0.1.23)"]


@pytest.mark.stack
def test_a_stack_that_passes_is_verified(tmp_path):
    required = {check.probe for check in checklist(CATALOG, "internlm2", ["lora"]).required}
    only = [f"--probe={probe}" for probe in required]
    nox("-s", "probe(internlm2-py3.11)", "--", "--results", tmp_path, *only)
    answer = hf_compat.resolve("internlm2", "lora", results=tmp_path)
    assert (answer.verdict, answer.pins["transformers"]) == ("verified", "4.48.3")


@pytest.mark.stack
def test_a_stack_that_fails_keeps_its_real_error(tmp_path):
    only = ["--model=internlm2", "--task=lora", "--probe=generate"]
    nox("-s", "probe(transformers-4.49.0)", "--", "--results", tmp_path, *only)
    (run,) = read_runs([tmp_path])
    outcomes = {each.variant: each.outcome for each in run.observations}
    assert outcomes == {"A": "pass", "B": "fail", "C": "pass"}
    answer = hf_compat.resolve("internlm2", "lora", results=tmp_path)
    assert answer.verdict == "untested"
    assert "has no attribute 'get_max_length'" in answer.findings[0].error


@pytest.mark.stack
def test_pip_accepts_the_recommended_pins():
    assert "pip accepts them" in nox("-s", "pip-tools").stderr
