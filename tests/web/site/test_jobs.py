"""The chooser's field, the error pages' fixes, and the page of changes."""

import json
import random
import re
import shlex
from pathlib import Path
from urllib.parse import urlencode

import pytest
import requests
from playwright.sync_api import expect

import hf_compat
from hf_compat.environment import Target
from hf_compat.runner.uv_lock import resolve
from hf_compat.versions import in_range


def keeping(page, service, typed):
    page.goto(f"{service}#{urlencode({'model': 'llama', 'task': 'lora', 'with': typed})}")
    return page.locator("#answer")


@pytest.mark.parametrize(
    "typed",
    [
        "pip install -U 'Torch == 2.6.0' and \u201cpeft>=0.14,<0.15\u201d, python==3.11",
        "PyTorch 2.6.0; peft >=0.14 , <0.15",
    ],
)
def test_keep_takes_what_people_type(service, page, typed):
    words = keeping(page, service, typed).locator("#install").text_content().split()
    assert {"torch==2.6.0", "peft==0.14.0"} <= {*words}
    assert all(re.fullmatch(r"(?!python=)[\w-]+==\d\S*", each) for each in words[2:])


def test_a_stray_word_is_refused(service, page):
    answer = keeping(page, service, "torch==2.6.0 please")
    expect(answer).to_contain_text("'please' is not a package")
    expect(answer.locator("#install")).to_have_count(0)


def test_what_cannot_work_links_the_nearest_stack_that_does(service, page):
    answer = keeping(page, service, "transformers==4.39.3 peft==0.14.0")
    expect(answer.locator("#verdict")).to_contain_text("broken")
    expect(answer.locator("#nearest")).to_contain_text(re.compile(r"transformers 4\.(38|40)"))


def test_a_task_that_never_ran_on_a_model_says_so(service, page):
    page.goto(f"{service}#model=doge&task=dpo")
    expect(page.locator("#answer")).to_contain_text("never run on this model")


def test_a_sample_of_the_install_lines_resolves_for_its_python(service):
    keeps = ["", "torch==2.6.0", "transformers<4.50", "python==3.10", "python 3.12", "trl<0.20"]
    draw, lines = random.Random(1), 0
    for keep in keeps * 2:
        model, task = draw.choice(["llama", "qwen2", "gemma2"]), draw.choice(["lora", "sft", "dpo"])
        query = {"model": model, "task": task, "keep": keep}
        answer = requests.get(f"{service}v1/resolve", query, timeout=60).json()
        if answer["install"]:
            pins = shlex.split(answer["install"])[2:]
            locked = resolve(pins, Target(answer["python"], answer["platform"]))
            assert locked.items() >= answer["pins"].items(), query
            lines += 1
    assert lines > len(keeps)


def test_every_error_has_a_cause_and_a_target(site):
    for name in site.errors.ids:
        entry = site.errors.entry(name)
        assert not entry.rule or entry.match.summary != entry.rule.error, name
        has_target = re.search(r"(up|down) to \d|^Install |^No release", entry.match.fix)
        assert has_target or not entry.rule or entry.rule.kind == "hazard", name


def test_each_recorded_error_gets_a_cause_and_a_fix_with_a_range_that_holds_it(service, page):
    page.goto(f"{service}errors.html")
    for line in Path(__file__).with_name("known_errors.jsonl").read_text().splitlines():
        case = json.loads(line)
        match = hf_compat.diagnose(case["log"]).matches[0]
        assert any(
            all(in_range(case["bad"].get(name), held) for name, held in each.items())
            for each in match.implies
        ), case["id"]
        page.locator("#error").fill(case["log"])
        expect(shown := page.locator(".match").first).to_have_attribute("data-id", match.id)
        expect(shown).to_contain_text(re.compile(r"(up|down) to \d"))


def test_a_fragment_finds_its_error_in_the_search_and_in_the_filter(either, page):
    page.goto(f"{either}#error=cannot import name 'AdamW'")
    expect(page.locator("#found")).to_contain_text("transformers.AdamW")
    page.goto(f"{either}errors.html#error=cannot import name `top_k_top_p_filtering`")
    expect(page.locator("#listed li:visible").first).to_contain_text("top_k_top_p_filtering")
    expect(page.locator("#count")).to_contain_text(" of ")


def test_two_releases_show_what_breaks_and_what_changes_silently(either, page):
    page.goto(f"{either}changes.html")
    page.locator("#package").select_option("trl")
    expect(page.locator("#old option").last).to_have_text(re.compile(r"^0\.[1-4]\."))
    older = page.locator("#old option", has_text=re.compile(r"^0\.1[4-9]\.")).last
    page.locator("#old").select_option(older.text_content())
    gone = page.locator("#breaking li", has_text="trl.SFTConfig.max_seq_length is gone")
    expect(gone).to_contain_text("Rewrite: use trl.SFTConfig.max_length")
    expect(page.locator("#silent")).to_contain_text(
        "gradient_checkpointing goes from False to True"
    )
    expect(page.locator("#get")).to_contain_text("uv tool install")


def test_a_symbol_shows_its_defaults(either, page):
    page.goto(f"{either}symbols.html#name=trl.GRPOConfig.beta")
    expect(page.locator(".defaults")).to_contain_text("0.04 from 0.14.0, 0.0 from")
