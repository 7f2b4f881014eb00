"""Real environments of three years. All share one torch, which is most of a stack's size."""

import subprocess
import sys
from functools import cache

from filelock import FileLock
from uv import find_uv_bin

from hf_compat import locations

TORCH = "torch==2.6.0"
# The day of each, and its libraries.
YEARS = {
    2024: ("2024-03-05", "transformers==4.38.2 trl==0.7.11 peft==0.9.0 datasets==2.18.0 numpy<2"),
    2025: ("2025-02-10", "transformers==4.48.3 trl==0.14.0 peft==0.14.0 datasets==3.2.0"),
    2026: ("2026-12-28", "transformers==5.27.1 trl==1.20.0 peft==0.22.0 datasets==5.2.0"),
}
# Runs each piece of code in a JSON list on stdin, and writes what it left in `result`.
RUN_ALL = """
import json, sys
results = []
for code in json.load(sys.stdin):
    names = {}
    try:
        exec(code, names)
        results.append({"result": names["result"]})
    except Exception as error:
        results.append({"error": repr(error)})
json.dump(results, open("results.json", "w"))
"""


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@cache
def python_of(year):
    folder = locations.cache() / "test-stacks" / str(year)
    folder.parent.mkdir(parents=True, exist_ok=True)
    day, libraries = YEARS[year]
    with FileLock(f"{folder}.lock"):
        uv("venv", "--allow-existing", "--python", sys.executable, folder)
        uv("pip", "install", "--python", folder, TORCH, "setuptools<80")
        uv("pip", "install", "--python", folder, f"--exclude-newer={day}", *libraries.split())
    return folder / "bin/python"


def versions_of(year):
    return dict(e.split("==") for e in uv("pip", "freeze", "--python", python_of(year)).split())
