"""The platform and the Python that the user is working in."""

import os
import platform
import re
import sys
from pathlib import Path


def current_platform() -> str:
    machine = platform.machine().lower()
    return f"{platform.system().lower()}-{'x86_64' if machine == 'amd64' else machine}"


def active_python() -> str:
    """An activated environment comes first: compat itself may be installed apart from it."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            for path in sorted(Path(prefix).glob("lib/python3.*/site-packages")):
                if found := re.search(r"3\.\d+", path.resolve().parent.name):
                    return found[0]
    return f"{sys.version_info.major}.{sys.version_info.minor}"
