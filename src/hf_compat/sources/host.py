"""The platform and the Python that the user is working in."""

import os
import platform
import re
import sys
from pathlib import Path


def current_platform() -> str:
    return f"{platform.system()}-{platform.machine()}".lower().replace("amd64", "x86_64")


def platform_named(description: str) -> str | None:
    """From Python's own words, such as `Linux-6.8.0-65-generic-x86_64-with-glibc2.36`."""
    words = description.lower().replace("macos", "darwin").replace("amd64", "x86_64")
    system = re.match(r"linux|darwin|windows", words)
    machine = re.search(r"x86_64|aarch64|arm64|ppc64le|s390x", words)
    if system and (machine or system[0] == "windows"):
        return f"{system[0]}-{machine[0] if machine else 'x86_64'}"
    return None


def active_python() -> str:
    """An activated environment comes first: compat itself may be installed apart from it."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            for path in sorted(Path(prefix).glob("lib/python3.*/site-packages")):
                if found := re.search(r"3\.\d+", path.resolve().parent.name):
                    return found[0]
    return f"{sys.version_info.major}.{sys.version_info.minor}"
