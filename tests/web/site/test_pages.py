"""What holds for every page: its size, its width, its links, and what a checker says of it."""

import json
import posixpath
import re
from html import unescape
from urllib.parse import unquote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import hf_compat


def settled(page, address):
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_the_first_page_loads_under_300_kb(either, page):
    responses = []
    page.on("response", lambda each: responses.append(each))
    page.goto(either)
    expect(page.locator("#install")).to_be_visible()
    size = sum(len(each.body()) for each in responses)
    print(f"the first page takes {size} bytes in {len(responses)} requests")
    assert 20_000 < size < 300_000


def test_on_a_phone_nothing_overflows_and_axe_finds_nothing_serious(static, service, page):
    rule = hf_compat.list_breakages()[0]
    small_pages = [
        "symbols.html#name=evaluation_strategy",
        "nothing.html",
        "changes.html#package=peft",
    ]
    small_pages += [f"errors/{rule.id}.html", f"stacks/{rule.stacks[0]}.html"]
    addresses = [
        f"{static}#models=llava&error=AdamW",
        f"{static}errors.html#package=fsspec",
        f"{static}models/magma.html#transformers=4.48.3&task=lora",
        f"{static}pairs/torch--numpy.html#torch=2.1&numpy=2.0",
        *(static + each for each in small_pages),
        f"{service}paste.html",
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    for number, address in enumerate(addresses):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        settled(page, address)
        if "paste" in address:
            page.locator("#text").fill("transformers==4.48.3\ntokenizers==0.19.1")
            page.get_by_role("button", name="Answer").click()
            expect(page.locator("#verdict")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        found = Axe().run(page).response["violations"]
        serious = [e for e in found if e["impact"] in ("serious", "critical")]
        assert [(e["id"], e["nodes"][0]["html"]) for e in serious] == [], address


@pytest.mark.parametrize("path", ["nothing", "errors/nothing.html", "models/a/b.html"])
def test_an_unknown_page_is_a_404_that_leads_home(either, page, path):
    assert page.goto(either + path).status == 404
    page.get_by_role("link", name="Look up an error").click()
    expect(page).to_have_url(f"{either}index.html")


def test_every_link_leads_somewhere(site, file_of):
    grids = ["models/internlm2.html", "pairs/torch--numpy.html"]
    stacks = [each for each in site.files if each.startswith("stacks/")][::40]
    pages = [each for each in site.files if re.fullmatch(r"[^/]+\.html", each)]
    pages += [each for each in site.files if each.startswith("errors/")][::5]
    links = set()
    for name in (*pages, *grids, *stacks, "data.js", "answers/internlm2.js"):
        text = file_of(name).decode()
        folder = posixpath.dirname(name) * name.endswith(".html")
        for link in re.findall(r'(?:href|src)=\\?"(?!https://|data:|#)([^"#\\]*)', text):
            links.add(posixpath.normpath(posixpath.join(folder, unquote(unescape(link)))))
        links.update(re.findall(r'"((?:errors|stacks)/[^"\\]+)"', text) if name in grids else ())
    assert len(links) > 500
    assert links - site.files.keys() == set()


def test_badges_are_in_shields_format(file_of):
    badge = json.loads(file_of("badges/internlm2/lora.json"))
    assert (badge["schemaVersion"], badge["message"]) == (1, "verified on transformers 4.48.3")
