"""All that a release offered still works. What has been added since is no concern here."""

import json
from pathlib import Path

import pytest
from released import surface

import hf_compat
from hf_compat.questions.browse.explain import rule_named
from hf_compat.questions.options import open_library

RELEASED = json.loads((Path(__file__).parent / "release-0.1.json").read_text())


def lost(then, now):
    return sorted(set(then) - set(now))


def changed(then, now):
    """Of replies, each a status and its JSON keys."""
    return {
        asked: (now[asked][0], lost(keys, now[asked][1]))
        for asked, (status, keys) in then.items()
        if now[asked][0] != status or lost(keys, now[asked][1])
    }


@pytest.mark.parametrize("command", RELEASED["options"])
def test_a_command_takes_its_flags_and_choices(command):
    now = surface.options_of(command)
    for flag, choices in RELEASED["options"][command].items():
        assert bool(now[flag]) == bool(choices), flag
        assert now[flag] == ["VALUE"] or not lost(choices, now[flag]), flag


def test_commands_keep_their_exit_codes_and_json_keys_and_read_a_store_of_then(
    tmp_path, monkeypatch
):
    surface.write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    assert changed(RELEASED["calls"], {e: surface.call(e) for e in RELEASED["calls"]}) == {}


@pytest.mark.parametrize("name", RELEASED["api"])
def test_a_function_keeps_its_parameters_and_an_answer_its_fields(name):
    then, now = RELEASED["api"][name].split(), surface.public(name)
    assert name in hf_compat.__all__
    # A keyword may since have gained a position.
    assert lost(then, [*now, *(each.partition(":")[2] for each in now if each[0].isdigit())]) == []
    paths = {each.partition(":")[0] for each in then}
    retyped = [each for each in lost(now, then) if each.partition(":")[0] in paths]
    assert retyped == []


def test_routes_and_links_to_errors_keep_their_replies():
    links = {f"/errors/{each}.html": (200, []) for each in list(RELEASED["rules"])[::15]}
    then = RELEASED["routes"] | links
    with surface.service() as url:
        assert changed(then, {route: surface.ask(url, route) for route in then}) == {}


@pytest.mark.parametrize("kind", RELEASED["ids"])
def test_what_was_listed_still_is(kind):
    now = (each.id for each in getattr(hf_compat, f"list_{kind}")())
    assert lost(RELEASED["ids"][kind].split(), now) == []


def test_a_rules_id_still_leads_to_its_failure():
    known = open_library(None, "cpu").evidence()
    astray = []
    for name, witness in RELEASED["rules"].items():
        # Ranges are drawn anew, so the stack may now lie in another range of the same cause.
        if rule := rule_named(known, name):
            seen = {e for each in known.breakages if each.answers_to(name) for e in each.stacks}
        if not rule or witness not in seen:
            seen = {each.stack for each in hf_compat.explain(name).observations}
        astray += [name] * (witness not in seen)
    assert astray == []


def test_an_ignore_list_still_sets_its_findings_aside():
    unheeded = {}
    for stack, ids in RELEASED["findings"].items():
        lock = "\n".join(hf_compat.explain(stack).lock)
        if left := [e.id for e in surface.findings_for(lock, ignore=ids) if e.basis == "observed"]:
            unheeded[stack] = left
    assert unheeded == {}
