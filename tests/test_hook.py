"""The real pre-commit, which installs compat into an environment of the hook's own."""

import os
import subprocess
import sys

from packaged import committed_copy
from support import WHOLE

SETUP = "from setuptools import setup\nsetup(name='train', install_requires={})\n"


def test_the_hook_fails_on_a_broken_project_and_passes_once_it_is_mended(tmp_path):
    source, project = committed_copy(tmp_path / "compat"), tmp_path / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=source, text=True).strip()
    (project / ".pre-commit-config.yaml").write_text(
        f"repos: [{{repo: '{source}', rev: '{head}', hooks: [{{id: compat-check, "
        "args: [--task=lora, --python=3.11]}]}]"
    )

    def hook(**changes):
        pins = [f"{name}=={version}" for name, version in {**WHOLE, **changes}.items()]
        (project / "setup.py").write_text(SETUP.format(pins))
        subprocess.run(["git", "add", "."], cwd=project, check=True)
        env = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "hooks"), "PIP_COMPILE": "false"}
        command = [sys.executable, "-m", "pre_commit", "run", "--verbose"]
        return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)

    broken = hook(tokenizers="0.19.1")
    assert (broken.returncode, "exit code: 1" in broken.stdout) == (1, True), broken.stdout
    assert "tokenizers" in broken.stdout
    mended = hook()
    assert (mended.returncode, "Passed" in mended.stdout) == (0, True), mended.stdout
    (project / "requirements").mkdir()
    (project / "requirements/train.txt").write_text("transformers==4.48.3\ntokenizers==0.19.1\n")
    assert "exit code: 1" in hook().stdout
