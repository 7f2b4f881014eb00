"""`likely` and `unknown`, on made-up passes around real releases."""

import pytest
from support import THIS_PYTHON, WHOLE, compat, pins_file, run_of, save, stack

import hf_compat

TOUCHED = "transformers torch peft accelerate"
BETWEEN = {"transformers": "4.48.2"}


def ran(transformers, outcome="pass"):
    on = stack(**{**WHOLE, "transformers": transformers})
    return run_of(on, outcomes={"lora": outcome}, touched=TOUCHED)


@pytest.fixture
def check(tmp_path):
    def check(runs, versions, **options):
        store, file = save(tmp_path / "store", *runs), pins_file(tmp_path / "pins", **versions)
        return hf_compat.check(file, tasks="lora", results=store, **options)

    return check


def test_between_two_passes_is_likely_and_never_verified(check):
    answer = check([ran("4.47.1"), ran("4.49.0")], BETWEEN)
    assert (answer.verdict, answer.outlook, answer.exit_code) == ("untested", "likely", 3)


def test_past_the_last_pass_is_unknown_and_names_the_release(check):
    answer = check([ran("4.47.1"), ran("4.48.3")], {"transformers": "4.49.0"}, accept="likely")
    assert (answer.outlook, answer.exit_code) == ("unknown", 3)
    assert "transformers 4.49.0" in answer.outlook_reason


def test_beside_a_failure_is_unknown_until_a_pass_lies_between(check):
    runs = [ran("4.47.1"), ran("4.48.3", "fail"), ran("4.49.0")]
    answer = check(runs, {"transformers": "4.48.1"})
    assert answer.outlook == "unknown"
    assert "may reach here" in answer.outlook_reason
    assert check([ran("4.48.2")], {"transformers": "4.48.1"}).outlook == "likely"


def test_a_python_that_was_never_run_is_unknown(check):
    other = "3.12" if THIS_PYTHON != "3.12" else "3.11"
    answer = check([ran("4.47.1"), ran("4.49.0")], BETWEEN, python=other)
    assert (answer.outlook, other in answer.outlook_reason) == ("unknown", True)


def test_accept_changes_the_exit_code_and_not_the_verdict(tmp_path):
    store = save(tmp_path / "store", ran("4.47.1"), ran("4.49.0"))
    arguments = ("check", "-r", pins_file(tmp_path / "pins", **BETWEEN), "--task=lora")
    done = compat(*arguments, "--results", store, "--accept=likely")
    assert done.returncode == 0
    assert done.stdout.startswith("untested (likely to work): ")
