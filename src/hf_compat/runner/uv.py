"""Calling uv, which brings the user's own index and cache settings with it."""

import functools
import os
import subprocess
from pathlib import Path

from uv import find_uv_bin

from hf_compat.errors import ToolError

_UV = find_uv_bin()  # found here, once: the search is not safe in threads
# These would change what gets locked, or where it is installed, behind the stack's back.
_IGNORED_SETTINGS = (
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_EXCLUDE",
    "UV_EXCLUDE_NEWER",
    "UV_RESOLUTION",
    "UV_TORCH_BACKEND",
    "UV_SYSTEM_PYTHON",
    "UV_VENV_SEED",
    "UV_PYTHON",
    "VIRTUAL_ENV",
)


def run(*arguments: str | Path, stdin: str = "", cache: Path | None = None) -> str:
    """`cache` takes the place of the user's own uv cache."""
    env = {name: value for name, value in os.environ.items() if name not in _IGNORED_SETTINGS}
    if cache:
        env["UV_CACHE_DIR"] = str(cache)
    done = subprocess.run(
        [_UV, "--color=never", "--no-progress", *arguments],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=env,
        # Away from any project, whose [tool.uv] constraints uv would apply.
        cwd=Path(Path.cwd().anchor),
        check=False,
    )
    if done.returncode != 0:
        raise ToolError(f"uv {arguments[0]} {arguments[1]} failed:\n{done.stderr.strip()[-3000:]}")
    return done.stdout


@functools.cache
def interpreter(python: str) -> str:
    """A full path where pyenv has the version, since its shims fail for unselected ones."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = sorted(pyenv.glob(f"versions/{python}.*/bin/python{python}"))
    return str(found[-1]) if found else python
