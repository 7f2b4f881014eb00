"""Errors and symbols: the site says what the commands say, or that it does not know."""

import random
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import hf_compat
from hf_compat.commands import symbol as symbols
from hf_compat.diagnosis import api as diagnosing
from hf_compat.index.lookup import Index
from hf_compat.rules.identity import without_number
from hf_compat.web.site.settings import load_settings
from hf_compat.web.site.symbols import SHARDS, Shards, strip_of

LOG_ERROR = "TypeError: DPOTrainer.log() takes 2 positional arguments but 3 were given"
SITE_PACKAGES = "/env/lib/python3.11/site-packages"


def traceback(error, *files):
    frames = "".join(f'  File "{each}", line 3, in run\n    step()\n' for each in files)
    return f"Traceback (most recent call last):\n{frames}{error}\n"


def ids(page):
    return page.locator("#found > .match").evaluate_all("all => all.map(e => e.dataset.id)")


def stored_tracebacks(library):
    """One of each rule that raises, under a user's paths."""
    known = library.evidence()
    for rule in known.breakages:
        results = known.stacks[rule.stacks[0]].results.values()
        for seen in [e for e in results if e.traceback and rule.is_shown_by(e)][:1]:
            yield re.sub(r'File "(?!probes)(?=\w)', f'File "{SITE_PACKAGES}/', seen.traceback)


def test_the_static_site_names_no_cause_that_diagnose_does_not(static, page, library):
    logs, index = list(stored_tracebacks(library)), Index()
    page.goto(static)
    look_up = """logs => Promise.all(logs.map(async log => (await lookUp(log))
        .flatMap(e => e instanceof DocumentFragment ? [e.firstElementChild.dataset.id] : [])))"""
    culprits = {each.id: {*each.packages} for each in library.evidence().breakages}
    wrong, named, first = [], 0, 0
    for log, found in zip(logs, page.evaluate(look_up, logs), strict=True):
        told = diagnosing.answer(library, index, log).matches
        # Where the frames show that the user's own line asks for a name, diagnose names that
        # symbol in place of the run that missed it in the same package.
        read = {each.packages[0] for each in told if each.basis == "source"}
        causes = {without_number(each.id) for each in told}
        others = {each for each in found if without_number(each) not in causes}
        wrong += [
            (e, [one.id for one in told]) for e in others if read.isdisjoint(culprits.get(e, ()))
        ]
        named += bool(told)
        first += bool(found and told) and found[0] == told[0].id
    print(f"{first} of {named} tracebacks get diagnose's first cause")
    assert wrong == []
    assert first > named / 2 > 30


def test_the_service_gives_the_causes_of_diagnose(service, page, library):
    page.goto(service)
    logs = random.Random(1).sample(list(stored_tracebacks(library)), 4)
    logs.append(traceback("ImportError: cannot import name 'AdamW' from 'transformers'", "a.py"))
    for log in logs:
        with page.expect_response("**/v1/diagnose"):
            page.locator("#error").fill(log)
        expect(page.locator("#found")).to_have_attribute("aria-busy", "false")
        assert ids(page) == [each.id for each in hf_compat.diagnose(log).matches]


@pytest.mark.parametrize(
    "log",
    [
        traceback("AttributeError: 'NoneType' object has no attribute 'shape'", "/home/me/a.py"),
        traceback("KeyError: 'labels'", "a.py", f"{SITE_PACKAGES}/transformers/trainer.py"),
    ],
    ids=["commonplace", "unknown"],
)
def test_a_users_own_mistake_gets_no_cause(either, page, log):
    page.goto(either)
    page.locator("#error").fill(log)
    expect(page.locator("#found")).to_contain_text("No known error matches")
    assert ids(page) == [] == list(hf_compat.diagnose(log).matches)


def test_back_from_a_result_keeps_a_long_traceback_and_its_answer(either, page):
    log = traceback(LOG_ERROR, "train.py", *[f"{SITE_PACKAGES}/transformers/trainer.py"] * 5)
    log = "".join(f"[rank1]: {each}\n" for each in log.splitlines())
    page.goto(either)
    page.locator("#error").fill(log)
    page.locator("#found .match a").first.click()
    expect(page).to_have_title(f"{LOG_ERROR} · compat")
    page.go_back()
    expect(page.locator("#error")).to_have_value(log)
    expect(page.locator("#found .match").first).to_contain_text("log()")
    assert "rank1" not in page.url


def test_each_declared_message_gets_the_answer_of_diagnose(static, page):
    page.goto(static)
    for message in load_settings().messages:
        page.evaluate("error => address.set({ error })", message.error)
        expect(page.locator("#found")).to_have_attribute("aria-busy", "false")
        answer = hf_compat.diagnose(message.error)
        assert ids(page) == [each.id for each in answer.matches]
        assert answer.matches or answer.notes[0] in page.locator("#found").inner_text()


def test_every_listed_error_has_a_sentence_and_a_fix_and_filters_show_all_hits(static, page):
    page.goto(f"{static}errors.html")
    every, shown = page.locator("#listed > li"), page.locator("#listed > li:not([hidden])")
    for part in (".cause", ".fix"):
        texts = every.locator(part).all_text_contents()
        assert len(texts) == every.count() > 100
        assert [e for e in texts if len(re.findall(r"\b[a-z]{2,}\b", e)) < 3] == []
    page.locator("#error").fill("cannot import")
    expect(page.locator("#count")).to_contain_text(re.compile(r"\d of \d"))
    importing = shown.count()
    page.get_by_label("Package").select_option("peft")
    assert 0 < shown.count() < importing > 8
    assert all("peft" in each.get_attribute("data-packages").split() for each in shown.all())
    page.go_back()
    expect(shown).to_have_count(importing)
    expect(page.get_by_label("Package")).to_have_value("")


def test_a_symbol_gets_a_strip_of_releases(either, page):
    page.goto(f"{either}symbols.html")
    page.get_by_label("Name").fill("from transformers import AdamW")
    expect(page.locator(".strip li:not(.failed)")).to_contain_text("to 4.49.0 ✓")
    expect(page.locator(".strip .failed").last).to_contain_text("4.50.0 to")
    page.goto(f"{either}symbols.html#name=evaluation_strategy")
    expect(page.locator(".symbol").first).to_contain_text("evaluation_strategy")
    page.goto(f"{either}symbols.html#name=transformers.NoSuchThing")
    expect(page.locator(".no-match")).to_contain_text("transformers.NoSuchThing")


def test_an_error_about_a_name_shows_its_releases_on_the_static_site(static, page):
    error = "ImportError: cannot import name 'AdamW' from 'transformers' (/env/__init__.py)"
    page.goto(f"{static}#{urlencode({'error': error})}")
    expect(page.locator("#found .symbol")).to_contain_text("transformers.AdamW")


def test_the_carried_strips_are_those_of_compat_symbol():
    index = Index()
    shards = Shards(index, load_settings().symbols)
    strips = [each for shard in SHARDS for each in shards[shard]]
    changing = [each for each in strips if "d" in each.states]
    for strip in (*random.Random(1).sample(strips, 60), *random.Random(1).sample(changing, 20)):
        assert strip[:2] == strip_of(index, symbols.answer(index, strip.name))[:2]
