"""Exit 1 means `broken`, so nothing else may end with it."""

import json
import os

import pytest
from support import LINUX, compat, pins_file

from hf_compat.cli import main, store


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_console_that_lacks_a_character_changes_no_answer(tmp_path, form):
    path = pins_file(tmp_path / "训练-\U0001f600.txt")
    arguments = ("check", "-r", path, f"--format={form}", "--python=3.11", f"--platform={LINUX}")
    usual = compat(*arguments)
    narrow = compat(*arguments, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (narrow.returncode, narrow.stderr) == (usual.returncode, "")
    if form == "json":
        assert json.loads(narrow.stdout) == json.loads(usual.stdout)
    else:
        assert narrow.stdout.splitlines()[0] == usual.stdout.splitlines()[0]


def test_a_crash_exits_with_2_and_shows_its_traceback_only_on_request(monkeypatch, capsys):
    monkeypatch.setattr(store, "merge_command", lambda options: 1 // 0)
    monkeypatch.setattr("hf_compat.log.show_steps", lambda tell: None)
    for flags in ([], ["-v"]):
        assert main.main([*flags, "merge", "x"]) == 2
        said = capsys.readouterr().err
        assert "internal error" in said
        assert ("Traceback" in said) == bool(flags)
