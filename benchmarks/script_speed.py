"""Time to read a project, made of the benchmark's scripts as modules that import each other."""

import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import environment
from benchmarks.scripts import SCRIPTS

STEPS = 7  # scripts in one module, which comes to about 200 lines
_TIMED = """
import resource, sys
from hf_compat.scripts.api import read_project
code = read_project(sys.argv[1])
found = code.findings({"transformers": "4.57.6", "trl": "0.24.0", "peft": "0.17.1",
    "datasets": "4.2.0", "accelerate": "1.10.1", "torch": "2.8.0"})
used = resource.getrusage(resource.RUSAGE_SELF)
print(f"{used.ru_utime + used.ru_stime:.1f} CPU-s, {used.ru_maxrss >> 10} MB, {len(found)} found")
"""


def write_project(folder: Path, files: int) -> int:
    """Returns the number of lines."""
    steps = [textwrap.indent(each.read_text(encoding="utf-8"), "    ") for each in SCRIPTS]
    lines = 0
    for number in range(files):
        parts = [f"from part{number // 100}.module{number // 100 * 100} import step0 as first\n"]
        parts += [f"def step{e}():\n{steps[(number + e) % len(steps)]}" for e in range(STEPS)]
        path = folder / f"part{number // 100}" / f"module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text := "\n\n".join(parts), encoding="utf-8")
        lines += text.count("\n")
    return lines


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        for files in (1, 500, 5000):  # the first only writes the bytecode
            project = Path(scratch, str(files))
            project.mkdir()
            lines = write_project(project, files)
            command = [sys.executable, "-c", _TIMED, str(project)]
            figures = subprocess.check_output(command, env=environment(Path(scratch)), text=True)
            if files > 1:
                yield f"{files} files, {lines} lines: {figures.strip()}"
