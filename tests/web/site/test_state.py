"""Menus, answer and address agree, whatever the way there."""

import json
import re

import pytest
from playwright.sync_api import expect
from support import LINUX, compat

import hf_compat


def pins(model, task="lora"):
    return hf_compat.resolve(model, task, platform=LINUX, sealed=True).install


def copied(page):
    page.get_by_role("button", name=re.compile("Cop")).first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_back_keeps_menus_card_and_address_together(either, page):
    page.goto(either)
    for model in ("internlm2", "llama"):
        page.locator("#model").select_option(model)
    page.get_by_role("link", name="The run and its lock").click()
    expect(page.locator("h1")).to_contain_text("Stack")
    for model in ("llama", "internlm2"):
        page.go_back()
        expect(page.locator("#verdict")).to_contain_text(f" {model}, lora")
        expect(page.locator("#model")).to_have_value(model)
        assert page.url.endswith(f"#model={model}&task=lora")
        assert copied(page) == pins(model)
    assert pins("llama") != pins("internlm2")


def test_searching_and_moving_within_the_page_keep_the_choice(static, page):
    page.goto(f"{static}#model=internlm2&task=sft")
    page.locator("#error").fill("qwen3")
    expect(page.locator("#found .chips")).to_contain_text("qwen3-vl")
    page.get_by_role("link", name="Pairs", exact=True).click()
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("internlm2, sft")
    expect(page.locator("#error")).to_have_value("qwen3")


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("#model=lama<b>", "unknown model, “lama<b>”"),
        ("#model=llama&task=tune", "unknown task, “tune”"),
        ("#model=llama&with=torch==2.6.0", "this static site cannot"),
        ("errors.html#package=nothing", "unknown package"),
        ("models/magma.html#transformers=0.0&task=lora", "no transformers “0.0”"),
    ],
)
def test_an_unknown_name_in_the_address_gets_a_message_and_no_pins(static, page, address, said):
    page.goto(static + address)
    expect(page.locator("main")).to_contain_text(said)
    assert page.locator("[data-copy]").count() == 0


def test_the_card_gives_the_commands_answer(either, page):
    page.goto(either)
    for model, task in [("qwen3", "dpo"), ("magma", "lora"), ("falcon", "fsdp"), ("llava", "grpo")]:
        page.locator("#model").select_option(model)
        page.locator("#task").select_option(task)
        answer = hf_compat.resolve(model, task, platform=LINUX, sealed=True)
        said = "No probe covers" if answer.install is None else answer.verdict
        expect(page.locator("#answer")).to_contain_text(said)
        if answer.stack:
            expect(page.locator("#install")).to_have_text(answer.install)


def test_the_service_keeps_a_version_as_the_command_does(service, page):
    page.goto(service)
    page.locator("#with").fill("transformers<4.50, torch==2.6.0")
    held = ("--with=transformers<4.50", "--with=torch==2.6.0")
    answer = json.loads(compat("resolve", "--format=json", *held).stdout)
    expect(page.locator("#install")).to_have_text(answer["install"])
    page.locator("#with").fill("transformers>>4")
    expect(page.locator("#answer .notice")).to_contain_text("transformers>>4")
    assert "--" not in page.locator("#answer").inner_text()
