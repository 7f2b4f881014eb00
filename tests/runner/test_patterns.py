"""Forks share compiled regular expressions, through the real server."""

import shutil
import sys
from pathlib import Path

from hf_compat import locations
from hf_compat.runner.processes import Launcher

SCRIPT = """
import re
from .case import expect
from .patterns import compiled

def first(case):
    for number in range(1000):
        re.compile(f"layer{number}", re.I)

def second(case):
    expect({(f"layer{number}", re.I) for number in range(1000)} <= compiled(), "not shared")
    expect(re.match("layer7", "LAYER7", re.I) and not re.match("layer7", "LAYER7"), "wrong flags")
"""


def test_a_later_fork_has_the_patterns_of_an_earlier_one(tmp_path):
    probes = shutil.copytree(locations.PROBES, tmp_path / "probes")
    (probes / "script.py").write_text(SCRIPT)
    launcher = Launcher(Path(sys.executable), probes, tmp_path / "work", "cpu", {})
    request = {"fixture": {}, "assets": {}, "kind": "text"}
    try:
        errors = [
            launcher.forked({**request, "entry": f"script:{name}"}, 60, ("json",)).report.error
            for name in ("second", "first", "second")
        ]
    finally:
        launcher.close()
    assert errors == ["WrongValue: not shared", "", ""]
