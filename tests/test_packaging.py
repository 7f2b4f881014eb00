"""An installed copy answers as the checkout does, from any folder."""

import ast
import subprocess
import sys

import pytest
from packaged import committed_copy
from support import LINUX, ROOT, compat
from uv import find_uv_bin

QUESTION = ["resolve", "--model=internlm2", "--task=lora", f"--platform={LINUX}"]
LAYERS = [
    *(
        "errors",
        "log",
        "versions",
        "markers",
        "names",
        "tracebacks",
        "locations",
        "files",
        "package_index",
        "catalog",
        "evidence",
    ),
    *("environment", "symbols", "rules", "snapshot", "answers", "sources", "verdict", "planner"),
    *("runner", "questions", "formats", "site", "service", "cli"),
]


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def from_wheel(folder):
    run(find_uv_bin(), "build", "--out-dir", folder, ROOT)  # by way of the sdist
    (wheel,) = folder.glob("*.whl")
    assert wheel.stat().st_size < 10_000_000
    return wheel


def from_git(folder):
    return f"git+{committed_copy(folder).as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_gives_the_same_answer_without_torch(tmp_path, source):
    env, empty = tmp_path / "env", tmp_path / "empty"
    empty.mkdir()
    run(find_uv_bin(), "venv", "--python", sys.executable, env)
    run(find_uv_bin(), "pip", "install", "--python", env, source(tmp_path / "source"))
    expected = compat(*QUESTION).stdout
    assert expected.startswith("verified")
    for command in ("compat", "hf-compat"):
        assert run(env / "bin" / command, *QUESTION, cwd=empty) == expected
    assert "torch" not in run(find_uv_bin(), "pip", "freeze", "--python", env)
    assert list(env.glob("lib/*/site-packages/hf_compat/probes/launch.py"))


def test_imports_point_one_way():
    package = ROOT / "src" / "hf_compat"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if layer[0] != "_" and isinstance(node, ast.ImportFrom) and "hf_compat." in node.module:
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(layer), path
