"""The site as a folder, in headless Chromium."""

import json
import re
from html import unescape
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect
from support import LINUX, WHOLE, compat, run_of, save, stack

import hf_compat
from hf_compat.locations import SHIPPED_RESULTS

MARKUP = "TypeError: <img src=x onerror=\"document.title='run'\"></script> is not callable here"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert compat("site", "-o", folder, "--results", SHIPPED_RESULTS).returncode == 0
    return folder


def test_choose_with_the_keyboard_copy_and_share(site, page):
    page.goto((site / "index.html").as_uri())
    page.get_by_label("Model", exact=False).first.focus()
    page.keyboard.type("internlm2")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button")).to_have_text("Copied")
    install = hf_compat.resolve("internlm2", python="3.11", platform=LINUX).install
    assert page.evaluate("navigator.clipboard.readText()") == install
    shared = page.url
    page.goto("about:blank")
    page.goto(shared)
    expect(page.locator("#install")).to_have_text(install)


def test_a_cell_leads_to_its_lock_error_date_and_command(site, page):
    page.goto((site / "models" / "internlm2.html").as_uri())
    page.get_by_label("transformers 4.49.0, task lora").click()
    for words in ("get_max_length", "transformers==4.49.0", "compat audit --stack", "on cpu, 20"):
        expect(page.locator("main")).to_contain_text(words)


def test_states_differ_by_more_than_colour(site, page):
    page.goto((site / "pairs" / "transformers--peft.html").as_uri())
    states = ("passed", "failed", "inferred", "untested")
    marks = {page.locator(f"td .{each}").first.text_content() for each in states}
    assert len(marks) == len(states)


def test_a_pasted_traceback_finds_the_page_titled_with_its_error(site, page):
    page.goto((site / "index.html").as_uri())
    error = "TypeError: DPOTrainer.log() takes 2 positional arguments but 3 were given"
    page.locator("#error").fill(f'[rank1]:   File "train.py", line 3\n[rank1]: {error}')
    page.locator("#found a").first.click()
    expect(page).to_have_title(f"{error} · compat")
    page.go_back()
    page.locator("#error").fill("MemoryError: nothing like it")
    expect(page.locator("#found")).to_contain_text("No known error")


def test_no_page_is_wider_than_a_phone(site, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for pattern in ("*.html", "models/*", "pairs/*", "errors/*", "stacks/*"):
        for path in sorted(site.glob(pattern))[:2]:
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path.name


def test_every_link_leads_somewhere_and_badges_are_in_shields_format(site):
    targets = {
        path.parent / unquote(unescape(link).partition("#")[0] or path.name)
        for path in site.rglob("*.html")
        for link in re.findall(r'(?:href|src)="(?!https://github|data:)([^"]*)"', path.read_text())
    }
    assert [each for each in targets if not each.is_file()] == []
    badge = json.loads((site / "badges" / "internlm2" / "lora.json").read_text())
    assert (badge["schemaVersion"], badge["message"]) == (1, "verified on transformers 4.48.3")


def test_markup_in_an_error_stays_text_and_old_evidence_says_so(tmp_path, page):
    newer = run_of(stack("3.11", transformers="4.49.0"), outcomes={"lora": "fail"}, error=MARKUP)
    store = save(tmp_path / "store", run_of(stack("3.11")), newer)
    assert compat("site", "-o", tmp_path / "site", "--results", store).returncode == 0
    page.goto((tmp_path / "site" / "index.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("days old")
    page.locator("#error").fill(MARKUP)
    for link in ("#found a", "ul a", None):
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        if link:
            page.locator(link).first.click()


def test_only_an_earlier_sites_files_are_replaced(tmp_path):
    first, second = (save(tmp_path / e, run_of(stack(peft=f"0.1{e}.0"))) for e in "34")
    assert compat("site", "-o", tmp_path, "--results", first).returncode == 2
    compat("site", "-o", tmp_path / "site", "--results", first)
    (tmp_path / "site" / "CNAME").touch()
    assert compat("site", "-o", tmp_path / "site", "--results", second).returncode == 0
    assert [each.stem for each in tmp_path.glob("site/stacks/*")] == [stack(peft="0.14.0").id]
    assert (tmp_path / "site" / "CNAME").exists()


def test_the_served_page_checks_pasted_versions_and_errors(service, page):
    page.goto(service)
    page.get_by_role("link", name="Paste").click()
    page.locator("#text").fill(
        "".join(f"{e}=={v}\n" for e, v in {**WHOLE, "tokenizers": "0.19.1"}.items())
    )
    page.get_by_role("button", name="Check versions").click()
    expect(page.locator("#answer")).to_contain_text("requires tokenizers", timeout=30_000)
    page.locator("#text").fill("ValueError: Schema and number of arrays unequal <b>")
    page.get_by_role("button", name="Diagnose error").click()
    expect(page.locator("#answer")).to_contain_text("unequal <b>", timeout=30_000)
