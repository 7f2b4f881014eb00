"""The page with one box for whatever is pasted."""

import json
from textwrap import indent

import pytest
from playwright.sync_api import expect
from support import LINUX, WHOLE

import hf_compat


def pinned(**changes):
    return "".join(f"{name}=={each}\n" for name, each in {**WHOLE, **changes}.items() if each)


def check(page, text, **choices):
    page.locator("#text").fill(text)
    for name, value in choices.items():
        page.locator(f"#{name}").select_option(value)
    with page.expect_response("**/v1/paste"):
        page.get_by_role("button", name="Answer").click()
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    return page.locator("#answer").text_content()


@pytest.fixture
def paste(service, page):
    page.goto(service)
    page.get_by_role("link", name="Paste", exact=True).click()
    page.wait_for_load_state()
    return page


def test_the_task_decides_the_verdict_and_back_brings_each_answer_again(paste, library):
    known = library.evidence()
    resume, lora = (
        known.stacks.column(case)
        for probe in ("resume", "lora")
        for case in known.stacks.cases
        if case[:2] == (probe, "llama")
    )
    stacks = resume.failed & lora.passed & known.stacks.on("3.11", LINUX)
    text = "\n".join(next(known.stacks.stacks(stacks)).stack.lock)
    check(paste, text, task="lora", python="3.11")
    expect(paste.locator("#verdict")).to_contain_text("verified llama, lora")
    paste.locator("#task").select_option("resume")
    expect(paste.locator("#verdict")).to_contain_text("broken llama, resume")
    paste.get_by_role("button", name="Copy").click()
    fix = hf_compat.check(text=text, tasks="resume", python="3.11", sealed=True).fix
    assert paste.evaluate("navigator.clipboard.readText()") == fix.install

    paste.locator(".finding a").first.click()
    expect(paste.locator("main")).to_contain_text("What to do")
    for verdict, task in (("broken", "resume"), ("verified", "lora")):
        paste.go_back()
        expect(paste.locator("#verdict")).to_contain_text(f"{verdict} llama, {task}")
        expect(paste.locator("#task")).to_have_value(task)
        expect(paste.locator("#text")).to_have_value(text)
    paste.locator("#text").fill("torch==2.6.0")
    expect(paste.locator("#answer")).to_be_empty()


SCRIPT = "from transformers import TrainingArguments  # <b>\nTrainingArguments(no_cuda=True)"
NEWEST = "transformers==5.27.1 torch==2.8.0"
CELL = {"cell_type": "code", "source": f"!pip install {NEWEST}\n{SCRIPT}"}


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (f"transformers==5.27.1\ntorch==2.8.0\n{SCRIPT}", "Line 4"),
        (f"!pip install -q {NEWEST}\n{SCRIPT}", "Line 3"),
        (
            f"I have\n```\npip install {NEWEST}\n```\nand\n```py\n{indent(SCRIPT, '  ')}\n```",
            "Line 8",
        ),
        (json.dumps({"cells": [CELL]}), "Cell 1, line 3"),
        ("transformers==5.27.1\n$ torchrun a.py --output_dir o --seed 1 \\\n  --no_cuda", "Line 3"),
    ],
    ids=["pins", "magic", "fences", "notebook", "launch-line"],
)
def test_code_is_told_from_its_versions_and_checked_by_its_lines(paste, text, place):
    said = check(paste, text, task="train")
    assert "broken" in said
    assert f"{place}: TrainingArguments takes no no_cuda" in said


def test_code_alone_gets_versions_and_the_diff_that_moves_it_on(paste):
    check(paste, indent(SCRIPT, "    "))
    expect(paste.locator("#verdict")).to_contain_text("untested")
    expect(paste.locator("#install")).to_contain_text("transformers==4.")
    expect(paste.locator("#diff")).to_contain_text("+TrainingArguments(use_cpu=True)")


def test_ranges_are_named_as_open_and_the_pins_are_checked(paste):
    said = check(paste, "transformers==4.48.3\ntokenizers==0.19.1\ntorch>=2\npeft\n", task="lora")
    assert "requires tokenizers" in said
    assert "Left open, and so not checked: torch>=2, peft." in said


def test_an_untested_answer_has_its_outlook(paste):
    text = pinned(accelerate="1.2.0")
    answer = hf_compat.check(text=text, tasks="lora", python="3.11", sealed=True)
    assert answer.verdict == "untested"
    assert answer.outlook_reason in check(paste, text, task="lora", python="3.11")


@pytest.mark.parametrize(
    ("text", "model", "said"),
    [
        ("torch>=2", "llama", "Line 1: torch is not pinned"),
        ("requests==2.32.0", "llama", "The text has none"),
        (pinned() + "trl=0.14,0", "llama", "A pin looks like"),
        (pinned() + "x = load(3)\nprint(x)", "llama", "nothing to check"),
        (pinned(accelerate="1.2.0"), "llama", "this page runs nothing"),
        (pinned(transformers="4.49.0"), "internlm2", "Choose yours under Variant"),
        (pinned(), "magma", "stand-in"),
    ],
    ids=["range", "untracked", "unreadable", "no-imports", "untested", "variant", "stand-in"],
)
def test_messages_name_the_pages_controls(paste, text, model, said):
    shown = check(paste, text, model=model, task="generate")
    assert said in shown
    assert "--" not in shown
    assert "stdin" not in shown
    assert paste.locator("#variant").is_visible() == (model == "internlm2")


@pytest.mark.parametrize("form", ["ValueError: {} <b>", "```\n  ValueError: {}\n```", "{}"])
def test_an_error_is_diagnosed(paste, form):
    check(paste, log := form.format("Schema and number of arrays unequal"))
    first = hf_compat.diagnose(log).matches[0]
    expect(paste.locator(".match").first).to_have_attribute("data-id", first.id)
