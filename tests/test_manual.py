"""The README and docs/: their commands work, their output is today's, and their links hold."""

import re
import shlex

import pytest
from manual import PAGES, ROOT, ExampleError, refreshed
from support import LINUX

import hf_compat
from hf_compat.cli.main import COMMANDS, parse
from hf_compat.inputs.host import current_platform

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text_of(page)))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@each_page
def test_the_output_shown_is_what_the_commands_print(page, tmp_path):
    if current_platform() != LINUX:
        pytest.skip("the examples show the answers for Linux")
    assert text_of(page) == refreshed(page, tmp_path), "run `nox -s readme`"


def test_an_example_is_rerun_and_one_that_fails_is_refused(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ echo a \\\n  b > f\n$ cat f\nold\n```\n```sh\n$ false\n```\n")
    assert refreshed(page, tmp_path / "one") == page.read_text().replace("old", "a b")
    page.write_text("```console\n$ compat resolve --no-such-flag | head -1\n```\n")
    with pytest.raises(ExampleError, match="no-such-flag"):
        refreshed(page, tmp_path / "two")


@each_page
def test_the_commands_that_are_not_run_are_well_formed(page):
    blocks = (body for kind, body in FENCED.findall(text_of(page)) if kind == "sh")
    for line in "".join(blocks).replace("\\\n", " ").splitlines():
        for typed in re.findall(r"(?<![\w-])compat ((?:'[^']*'|[^|&>#'])+)", line):
            parse(shlex.split(typed))  # exits on an unknown command, flag or choice


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", text_of(page)))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_page_can_be_found():
    readme = text_of(ROOT / "README.md")
    assert [e.name for e in PAGES[1:] if f"({e.relative_to(ROOT)})" not in readme] == []


def test_every_flag_and_function_that_the_manual_shows_exists(capsys):
    prose = "\n".join(map(text_of, PAGES))
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            parse([command, "--help"])
    flags = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    in_tables = set(re.findall(r"(?m)^\| `(--[\w-]+)", prose))
    assert len(in_tables) > 20
    assert in_tables - flags - {"--version"} == set()
    for name in set(re.findall(r"\bhf_compat\.(\w+)", prose)):
        assert callable(getattr(hf_compat, name))
