"""The grids: what a cell says, and how it is reached."""

import json
import random
import re
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from support import LINUX

from hf_compat.commands.resolve.api import ResolveRequest, answer
from hf_compat.versions import in_range
from hf_compat.web.site.cells import MARKS

VERDICTS = {
    **dict.fromkeys(MARKS, "untested"),
    **dict.fromkeys(("passed", "warned"), "verified"),
    **dict.fromkeys(("failed", "inferred", "declared"), "broken"),
}
PAIR = "pairs/torch--numpy.html"


def cells(html):
    """The state of each cell, by the values of its row and column."""
    html = html.decode()
    columns = re.findall(r'scope="col" data-values="([^"]+)"', html)
    return {
        (value, column): state
        for values, row in re.findall(r'scope="row" data-values="([^"]+)"(.*?)</tr>', html)
        for value in values.split()
        for column, state in zip(columns, re.findall(r'<td class="([\w-]+)', row), strict=True)
    }


def sample(found, each):
    by_state = {}
    for place, state in found.items():
        by_state.setdefault(state, []).append(place)
    for state, places in by_state.items():
        yield from ((state, e) for e in random.Random(1).sample(places, min(each, len(places))))


def resolved(library, model, task, *holds):
    return answer(library, ResolveRequest(model, task, holds=holds, platform=LINUX, sealed=True))


@pytest.mark.parametrize("model", ["internlm2", "qwen3"])
def test_a_models_cells_have_the_verdicts_of_resolve(library, file_of, model):
    found = cells(file_of(f"models/{model}.html"))
    assert {VERDICTS[each] for each in found.values()} == {"verified", "broken", "untested"}
    for state, (version, task) in sample(found, 5):
        told = resolved(library, model, task, f"transformers=={version}")
        assert told.verdict == VERDICTS[state], (version, task, state)
        assert state != "likely" or told.outlook == "likely", (version, task)


def test_the_first_pages_table_has_the_answers_of_resolve(library, file_of):
    html = file_of("index.html").decode()
    tasks = re.findall(r'<th scope="col" title="[^"]*">([\w-]+)', html)
    found = {
        (model, task, text): state
        for model, row in re.findall(r'<th scope="row"><a [^>]*>([^<]+)(.*?)</tr>', html)
        for task, (state, text) in zip(
            tasks, re.findall(r'<td(?: class="([\w-]+)")?>([^<]*)', row), strict=True
        )
        if state
    }
    assert len({model for model, _, _ in found}) > 100
    for state, (model, task, text) in sample(found, 15):
        told = resolved(library, model, task)
        assert told.verdict == VERDICTS[state], (model, task)
        assert state != "passed" or told.pins["transformers"] == text


def test_a_stand_in_gets_no_tick_and_nothing_past_its_cap(file_of):
    found = cells(file_of("models/magma.html"))
    past = {state for (version, _), state in found.items() if in_range(version, ">4.51.3")}
    assert past == {"declared"}
    assert "stand-in" in found.values()
    assert not any("✓" in MARKS[each] for each in found.values())


def questions(html):
    """The state of each cell of a pair's grid, with the tasks and pins that it asks about."""
    html = html.decode()
    reasons = json.loads(re.search(r'id="reasons">(.*?)</script>', html)[1])
    columns = re.findall(r'scope="col" data-values="([^"]+)"', html)
    for row, own in re.findall(r'scope="row" data-values="([^"]+)"(.*?)</tr>', html):
        found = re.findall(r'<td class="([\w-]+)" data-why="[^"]*?(\d+) "', own)
        for column, (state, last) in zip(columns, found, strict=True):
            words = reasons[int(last)][3].format(row=row, column=column).split()
            yield (words[5], *words[7::2]), state


@pytest.mark.parametrize("pair", ["transformers--peft", "datasets--numpy"])
def test_no_cell_of_a_pair_says_the_opposite_of_its_answer(library, file_of, pair):
    """Every cell of the small grid, and of the large one a sample with two that once did."""
    found = dict(questions(file_of(f"pairs/{pair}.html")))
    counts = Counter(found.values())
    assert counts["untested"] < len(found) / 2
    assert all(counts[each] for each in ("passed", "likely", "inferred"))
    named = [e for e in found if re.search(r"4\.39\..*=0\.8\.|4\.45\..*=0\.18\.", str(e))]
    for asked in [*named, *(e for _, e in sample(found, 8))] if named else found:
        verdict = resolved(library, "llama", *asked).verdict
        if found[asked] not in ("untested", "doubtful", "mixed"):
            assert (verdict == "broken") == (VERDICTS[found[asked]] == "broken"), asked


def test_a_chosen_cell_keeps_the_keyboards_focus(static, page):
    page.goto(static + PAIR)
    page.locator("#grid td").nth(3).click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#grid td").nth(4)).to_have_attribute("aria-selected", "true")
    expect(page.locator("#grid td").nth(4)).to_be_focused()


@pytest.mark.parametrize(
    ("address", "part"),
    [("#model=qwen3&task=sft", "#verdict"), (f"{PAIR}#torch=2.1&numpy=2.0", "#why h2")],
)
def test_on_a_phone_a_shared_link_opens_on_its_answer(static, page, address, part):
    page.set_viewport_size({"width": 360, "height": 560})
    page.goto(static + address)
    expect(page.locator(part)).to_be_in_viewport()


def test_each_state_has_its_own_mark_and_brackets_what_was_not_run():
    assert len(set(MARKS.values())) == len(MARKS)
    assert {e for e in MARKS if MARKS[e][0] == "("} == {"likely", "doubtful", "inferred"}


def test_a_cell_says_why_and_leads_to_its_run(static, page):
    page.goto(f"{static}models/qwen3.html#transformers=4.57.6&task=sft")
    why = page.locator("#why")
    expect(why).to_contain_text(re.compile("verified.*Hazard.*evaluation_strategy"))
    page.goto(f"{static}models/internlm2.html")
    page.locator("td.untested").first.click()
    expect(why).to_contain_text("Missing")
    page.get_by_label("transformers 4.48.3, task lora").click()
    expect(why).to_contain_text("Passed on")
    page.get_by_label("transformers 4.49.0, task lora").click()
    expect(why).to_contain_text("--task lora --with transformers==4.49.0")
    why.get_by_role("link", name=re.compile("^transformers 4.49.0")).click()
    for words in ("get_max_length", "transformers==4.49.0", "compat audit --stack", "on cpu, 20"):
        expect(page.locator("main")).to_contain_text(words)
    for version in ("4.49.0", "4.48.3"):
        page.go_back()
        expect(why.locator("h2")).to_have_text(f"transformers {version}, task lora")


def test_a_served_cell_leads_to_its_pins(service, page):
    page.goto(f"{service}models/magma.html#transformers=4.48.3&task=lora")
    page.get_by_role("link", name="Get the whole answer").click()
    expect(page.locator("#install")).to_contain_text("transformers==4.48.3")
    expect(page.locator("#model")).to_have_value("magma")


@pytest.mark.parametrize(("path", "name"), [("index.html", "model"), (PAIR, "numpy")])
def test_a_grid_is_one_tab_stop_and_the_arrows_move_in_it(static, page, path, name):
    page.goto(static + path)
    is_in_grid = "!!document.activeElement.closest('[role=grid]')"
    for _ in range(30):
        if page.evaluate(is_in_grid):
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert not page.evaluate(is_in_grid)
    for key in ("Shift+Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    chosen = page.locator("td[aria-selected]")
    assert chosen.evaluate("cell => cell.parentElement.rowIndex") == 2
    assert name in parse_qs(urlsplit(page.url).fragment)


def test_the_models_can_be_filtered(static, page):
    page.goto(static)
    page.get_by_label("Filter models").fill("InternLM")
    expect(page.locator("#overview tbody tr:visible").first).to_contain_text("internlm")
    assert page.locator("#overview tbody tr:visible").count() < 5
