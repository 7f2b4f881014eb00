"""The project as installers get it."""

import shutil
import subprocess

from support import ROOT

FILES = ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore")


def committed_copy(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    for name in ("src", "matrix", "probes", "results"):
        shutil.copytree(ROOT / name, folder / name)
    for name in (*FILES, ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message=all"]):
        subprocess.run([*git, *arguments], cwd=folder, capture_output=True, check=True)
    return folder
