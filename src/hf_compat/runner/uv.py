"""Calling uv with the user's indexes and cache, and none of their other settings."""

import functools
import os
import platform
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

from uv import find_uv_bin

from hf_compat import uv_settings
from hf_compat.errors import ToolError

_UV = find_uv_bin()  # found here, once: the search is not safe in threads
_PLATFORMS = {
    "linux-x86_64": "x86_64-manylinux_2_39",
    "linux-aarch64": "aarch64-manylinux_2_39",
    "darwin-arm64": "aarch64-apple-darwin",
    "darwin-x86_64": "x86_64-apple-darwin",
    "windows-x86_64": "x86_64-pc-windows-msvc",
    "windows-arm64": "aarch64-pc-windows-msvc",
}


def run(*arguments: str | Path, stdin: str = "", cache: Path | None = None) -> str:
    """`cache` takes the place of the user's own uv cache."""
    env = uv_settings.variables()
    if cache:
        env["UV_CACHE_DIR"] = str(cache.absolute())
    if any(str(each).endswith("-apple-darwin") for each in arguments):
        env.setdefault("MACOSX_DEPLOYMENT_TARGET", _macos())
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "uv.toml")
        settings.write_bytes(uv_settings.document())
        done = subprocess.run(
            [_UV, "--color=never", "--no-progress", f"--config-file={settings}", *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=env,
            cwd=Path(Path.cwd().anchor),  # away from any project's .venv and .python-version
            check=False,
        )
    if done.returncode != 0:
        said = done.stderr.strip()  # its start names the package, and its end the cause
        said = said if len(said) < 3000 else f"{said[:600]}\n...\n{said[-2400:]}"
        raise ToolError(f"uv {arguments[0]} {arguments[1]} failed:\n{said}")
    return done.stdout


def target_options(python: str, platform_name: str) -> list[str]:
    """Makes `uv pip compile` resolve for a Python and platform that need not be this machine's."""
    options = [f"--python={sys.executable}", f"--python-version={python}.99"]
    if platform_name in _PLATFORMS:
        options.append(f"--python-platform={_PLATFORMS[platform_name]}")
    return options


def _macos() -> str:
    """uv assumes macOS 13, which hides newer wheels. A release is named for the next year."""
    return platform.mac_ver()[0] or f"{date.today().year - 1999}.0"


@functools.cache
def interpreter(python: str) -> str:
    """A full path where pyenv has the version, since its shims fail for unselected ones."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = sorted(pyenv.glob(f"versions/{python}.*/bin/python{python}"))
    return str(found[-1]) if found else python
