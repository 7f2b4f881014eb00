"""Questions that no stored stack answers: how long their pins take, and whether they train."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks.processes import environment, uv_compile

QUESTIONS = Path(__file__).with_name("questions.txt")


def _resolve(variables: dict[str, str], *arguments: str) -> tuple[dict[str, Any], str, float]:
    command = [sys.executable, "-m", "hf_compat", "resolve", "--format=json", *arguments]
    started = time.perf_counter()
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    return json.loads(done.stdout), done.stderr, time.perf_counter() - started


def timings(questions: Path = QUESTIONS) -> Iterator[str]:
    """Both start with an empty uv cache, and are asked for the same packages."""
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        uncached = {**environment(Path(folder)), "UV_OFFLINE": "0", "UV_NO_CACHE": "1"}
        for question in questions.read_text(encoding="utf-8").splitlines():
            arguments = shlex.split(question)
            answer = _resolve(uncached, *arguments)[0]
            if answer["lock"] and not answer["stack"]:
                held = [b for a, b in pairwise(arguments) if a == "--with"]
                plain = uv_compile([*answer["pins"], *held], answer["python"])
                ours = _resolve(uncached, *arguments)[2]
                ratios.append(ours / plain)
                yield f"{question}: {ours:.2f} s, uv {plain:.2f} s"
    yield f"median {statistics.median(ratios):.1f} times uv's time, at most {max(ratios):.1f}"


def trials(questions: Path = QUESTIONS, keep: Path | None = None) -> Iterator[str]:
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for number, question in enumerate(questions.read_text(encoding="utf-8").splitlines()):
            # No question learns from another's runs.
            variables = {**os.environ, "COMPAT_HOME": str((keep or Path(folder)) / str(number))}
            arguments = shlex.split(question)
            first = _resolve(variables, *arguments)[0]
            found = first["verdict"]
            if found == "untested" and first["pins"]:
                after, log, _ = _resolve(variables, *arguments, "--run", "--budget=1h")
                is_first = log.count("Trying ") == 1 and after["pins"] == first["pins"]
                passed = after["verdict"] == "verified" and is_first
                found = "passed at the first try" if passed else "did not pass at the first try"
            counts[found] += 1
            yield f"{question}: {found}"
    yield ", ".join(f"{count} {found}" for found, count in counts.most_common())


def measure() -> Iterator[str]:
    yield from timings()
    yield from trials()
