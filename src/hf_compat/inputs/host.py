"""The platform and the Python that the user is working in."""

import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from hf_compat.inputs.text import read_text

# As Python, conda, uv, Docker and people name them.
_SYSTEMS = {
    "linux": r"(many)?linux\d*|ubuntu|debian|wsl2?",
    "darwin": r"darwin|mac(osx?)?|osx|apple",
    "windows": r"win(dows|32|64)?",
}
_MACHINES = {
    "arm64": r"aarch64|arm(64)?|silicon|m\d",
    "ppc64le": "ppc64le",
    "s390x": "s390x",
    "x86_64": r"amd64|x?64|intel",
}
_FILLER = r"unknown|gnu|pc|msvc|os|x|latest"


def current_platform() -> str:
    return f"{platform.system()}-{platform.machine()}".lower().replace("amd64", "x86_64")


def platform_named(description: str, strict: bool = False) -> str | None:
    """From `macos-arm64`, `win-64` or `Linux-6.8.0-generic-x86_64-with-glibc2.36`.

    A system alone means its usual machine. If `strict`, every word must be understood.
    """
    words = re.findall(r"[a-z\d.]+", re.sub(r"x86[-_]64", "amd64", description.lower()))

    def first(table: dict[str, str]) -> str | None:
        return next((k for k, v in table.items() if any(re.fullmatch(v, e) for e in words)), None)

    known = "|".join((*_SYSTEMS.values(), *_MACHINES.values(), _FILLER))
    if not (system := first(_SYSTEMS)) or (
        strict and not all(re.fullmatch(known, e) for e in words)
    ):
        return None
    machine = first(_MACHINES) or ("arm64" if system == "darwin" else "x86_64")
    return f"{system}-{machine}".replace("linux-arm64", "linux-aarch64")


def active_python() -> str:
    """An activated environment comes first: compat itself may be installed apart from it."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            for path in sorted(Path(prefix).glob("lib/python3.*/site-packages")):
                if found := re.search(r"3\.\d+", path.resolve().parent.name):
                    return found[0]
            if stated := _stated(Path(prefix, "pyvenv.cfg"), r"version(?:_info)? *= *"):
                return stated
    return project_python(Path()) or f"{sys.version_info.major}.{sys.version_info.minor}"


def project_python(folder: Path) -> str | None:
    """From the nearest .python-version, which may also name an environment, and then says none."""
    for each in folders_upward(folder):
        if os.path.isfile(each / ".python-version"):
            return _stated(each / ".python-version", r"(?:c?python[@-]?|cp)?")
    return None


def folders_upward(start: Path) -> Iterator[Path]:
    """No higher than a repository's top, or the user's home."""
    start = Path(os.path.abspath(start))
    for folder in (start, *start.parents):
        yield folder
        if os.path.exists(folder / ".git") or str(folder) == os.path.expanduser("~"):
            return


def _stated(path: Path, before: str) -> str | None:
    if not os.path.isfile(path):
        return None
    found = re.search(rf"^[ \t]*{before}(3\.\d+)", read_text(str(path)), re.M)
    return found[1] if found else None
