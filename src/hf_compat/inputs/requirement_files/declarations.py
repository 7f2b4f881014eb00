"""The files in which a project says what it needs."""

import os
from collections.abc import Iterator
from pathlib import Path

OF_A_PACKAGE = ("pyproject.toml", "setup.cfg", "setup.py")
# Those from which a lock is made.
OF_A_PROJECT = (*OF_A_PACKAGE, "Pipfile", "requirements.in")


def present(folder: Path, names: tuple[str, ...]) -> Iterator[str]:
    return (str(folder / name) for name in names if os.path.isfile(folder / name))
