"""The page that checks pasted versions."""

import pytest
from playwright.sync_api import expect
from support import LINUX, WHOLE

import hf_compat


def pinned(**changes):
    return "".join(f"{name}=={each}\n" for name, each in {**WHOLE, **changes}.items() if each)


def check(page, text, script="", **choices):
    page.locator("#text").fill(text)
    page.locator("#script").fill(script)
    for name, value in choices.items():
        page.locator(f"#{name}").select_option(value)
    with page.expect_response("**/v1/check"):
        page.get_by_role("button", name="Check versions").click()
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


def test_a_script_is_checked_by_its_lines(paste):
    script = "import torch\nfrom transformers import top_k_top_p_filtering  # <b>\n"
    said = check(paste, pinned(), script, task="lora")
    assert "broken" in said
    assert "Script, line 2" in said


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
        ("torch>=2", "llama", "Versions, line 1: torch is not pinned"),
        ("requests==2.32.0", "llama", "The Versions box has none"),
        (pinned(accelerate="1.2.0"), "llama", "this page runs nothing"),
        (pinned(transformers="4.49.0"), "internlm2", "Choose yours under Variant"),
        (pinned(), "magma", "stand-in"),
    ],
    ids=["range", "untracked", "untested", "variant", "stand-in"],
)
def test_messages_name_the_pages_controls(paste, text, model, said):
    shown = check(paste, text, model=model, task="generate")
    assert said in shown
    assert "--" not in shown
    assert "stdin" not in shown
    assert paste.locator("#variant").is_visible() == (model == "internlm2")


def test_an_error_is_diagnosed(paste):
    paste.locator("#text").fill(log := "ValueError: Schema and number of arrays unequal <b>")
    paste.get_by_role("button", name="Diagnose error").click()
    first = hf_compat.diagnose(log).matches[0]
    expect(paste.locator(".match").first).to_have_attribute("data-id", first.id)
