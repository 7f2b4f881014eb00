"""The time that `compat site` takes from an empty cache, and the size of what it writes."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import environment


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        site, before, started = Path(scratch, "site"), os.times(), time.perf_counter()
        command = [sys.executable, "-m", "hf_compat", "site", "-o", str(site)]
        subprocess.run(command, env=environment(Path(scratch)), check=True, stdout=subprocess.PIPE)
        wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        sizes = [each.stat().st_size for each in site.rglob("*") if each.is_file()]
        yield f"{len(sizes)} files, {sum(sizes) / 1e6:.0f} MB: {cpu:.0f} CPU s, {wall:.0f} s"

        page = (site / "index.html").read_text(encoding="utf-8")
        loaded = {"index.html", "answers/llama.js", *re.findall(r'"([\w-]+\.(?:js|css))"', page)}
        yield f"first page: {sum((site / each).stat().st_size for each in loaded) / 1000:.0f} KB"

        for folder in ("models", "pairs"):
            pages = (each.read_text(encoding="utf-8") for each in (site / folder).iterdir())
            states = Counter(e for one in pages for e in re.findall(r'<td class="([\w-]+)', one))
            shares = (f"{e} {count / states.total():.0%}" for e, count in states.most_common())
            yield f"{states.total()} cells of {folder}: {', '.join(shares)}"
