"""Asks pip's resolver, through pip-compile, whether it accepts a lock that uv made."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hf_compat.answers import Resolution
from hf_compat.errors import ToolError, UnresolvableError, UsageError
from hf_compat.runner import uv


def with_pip(answer: Resolution, log: Callable[[str], None]) -> None:
    """pip must accept every pin, and add nothing but the packages that were left to torch."""
    if not answer.lock or answer.overrides:
        raise UsageError(f"the answer ({answer.verdict}) has no lock that pip could install.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # pip resolves only for the Python that runs it.
        uv.run("venv", "--no-project", f"--python={uv.interpreter(answer.python)}", folder / "env")
        python = folder / "env" / "bin" / "python"
        uv.run("pip", "install", "pip-tools", f"--python={python}")
        (folder / "lock.in").write_text("\n".join(answer.lock), encoding="utf-8")
        log(f"pip-compile: {len(answer.lock)} pins of stack {answer.stack}, Python {answer.python}")
        options = ["--quiet", "--allow-unsafe", "--strip-extras", "--no-header", "--no-annotate"]
        done = subprocess.run(
            [python, "-m", "piptools", "compile", *options, "lock.in"],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise ToolError(f"pip-compile failed:\n{done.stderr.strip()[-3000:]}")
        lines = (folder / "lock.txt").read_text(encoding="utf-8").splitlines()

    pinned = [Requirement(line) for line in lines if line[:1].isalnum()]
    found = {canonicalize_name(each.name) for each in pinned}
    ours = {pin.partition("==")[0] for pin in (*answer.lock, *answer.left_to_torch)}
    if found != ours:
        raise UnresolvableError(f"pip and uv disagree about {', '.join(sorted(found ^ ours))}.")
    log(f"pip accepts them, and locks the same {len(found)} packages")
