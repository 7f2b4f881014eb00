"""Measures behaviours: on a few releases, and then wherever two neighbours' values differ."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.errors import ToolError, UnresolvableError
from hf_compat.runner import uv
from hf_compat.runner.uv_lock import resolve
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store import files, values
from hf_compat.store.records import Release
from hf_compat.versions import in_range, is_release, parse_version

# One torch serves every release, since it is most of the download.
_PYTHON, _TORCH, _OF_TORCH = "3.11", "torch==2.6.0", ("torch", "sympy", "typing-extensions")
_TIMEOUT = 300


def measure(
    library: ResultStore, packages: Sequence[str], again: bool, progress: Callable[[str], None]
) -> int:
    """Returns the number of releases that were run. Each is stored at once."""
    stored, count = values.read(library.own_store), 0
    with tempfile.TemporaryDirectory(prefix="compat-") as folder:
        uv.run("venv", "--no-project", f"--python={uv.interpreter(_PYTHON)}", folder)
        for package in packages:
            known, probes = (
                {} if again else stored.get(package, {}),
                load_behaviours().probes(package),
            )
            wanted = f">={load_behaviours().packages[package].oldest}"
            releases = [e for e in library.releases[package] if in_range(e.version, wanted)]
            releases = [e for e in releases if not e.yanked and is_release(e.version)]
            while release := next(_open(releases, known, set(probes)), None):
                progress(f"Measuring {package} {release.version}")
                try:
                    known[release.version] = _run(library, package, release, probes, Path(folder))
                except (ToolError, UnresolvableError) as error:
                    progress(f"  skipped: {str(error).splitlines()[-1][:200]}")
                    releases.remove(release)
                    continue
                count += 1
                now = {**values.read(library.own_store), package: known}
                files.write(values.path_in(library.own_store), [now])
    return count


def _open(
    releases: list[Release], known: dict[str, dict[str, str]], probes: set[str]
) -> Iterator[Release]:
    done = [at for at, e in enumerate(releases) if probes <= known.get(e.version, {}).keys()]
    majors = [parse_version(each.version).major for each in releases]
    borders = (
        e for at in range(1, len(majors)) if majors[at] != majors[at - 1] for e in (at - 1, at)
    )
    yield from (
        releases[at] for at in (0, len(releases) - 1, *borders) if releases and at not in done
    )
    for low, high in pairwise(done):
        if high > low + 1 and known[releases[low].version] != known[releases[high].version]:
            # Most changes come with a minor release, so those and their forerunners go first.
            minors = [at for at in range(low + 1, high + 1) if releases[at].version.endswith(".0")]
            middle = minors[(len(minors) - 1) // 2] if minors else (low + high) // 2
            yield releases[min(middle, high - 1)]


def _run(
    library: ResultStore, package: str, release: Release, probes: dict[str, str], folder: Path
) -> dict[str, str]:
    """With the other packages as of the release's day."""
    asked = [f"{package}=={release.version}", *load_behaviours().packages[package].beside]
    lock, parts = resolve(asked, _PYTHON, until=release.date), library.catalog.dependencies
    of_torch = resolve([_TORCH, "setuptools<80"], _PYTHON)
    torch = [
        f"{k}=={e}"
        for k, e in of_torch.items()
        if k not in lock or parts.comes_with_torch(k) or k in _OF_TORCH
    ]
    pins = [
        f"{k}=={e}" for k, e in lock.items() if not (parts.comes_with_torch(k) or k in _OF_TORCH)
    ]
    # Nothing may stay from the release before, since libraries use what they find installed.
    uv.run("pip", "sync", f"--python={folder}", "-", stdin="\n".join([*torch, *pins]))
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "values.json")
        command = [folder / "bin/python", "-I", locations.PROBES / "behaviours.py", package, output]
        settings = {"HF_HOME": scratch, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            list(map(str, command)),
            input=json.dumps(probes),
            capture_output=True,
            text=True,
            cwd=scratch,
            env={**os.environ, **settings},
            timeout=_TIMEOUT,
        )
        if done.returncode:
            raise ToolError(done.stderr.strip() or f"it exited with {done.returncode}")
        found: dict[str, str] = json.loads(output.read_text(encoding="utf-8"))
        return found
