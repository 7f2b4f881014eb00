"""An installed copy answers as the checkout does, from any folder."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
from support import CATALOG, LINUX, ROOT, compat, pins_file
from uv import find_uv_bin

from hf_compat.locations import SHIPPED_RESULTS

QUESTION = ["resolve", "--model=internlm2", "--task=lora", f"--platform={LINUX}"]
LAYERS = """
    errors log versions operations markers names tracebacks locations files
    uv_settings package_index
    catalog store environment index linker rules snapshot answers inputs scripts verdict
    plans runner question solver diagnosis checkpoints rehearsal
    revive migration commands formats web cli
""".split()  # noqa: SIM905


def run(*command, cwd=None, check=True):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--out-dir", folder, ROOT)  # by way of the sdist
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_the_wheel_is_small(wheel):
    # New evidence brings its own room, or the weekly job would one day fail for doing its work.
    runs = max(len(list(SHIPPED_RESULTS.glob("runs/*"))) - 3400, 0)
    releases = sum(each.stat().st_size for each in SHIPPED_RESULTS.glob("symbols/*.added"))
    assert wheel.stat().st_size <= 20_000_000 + 1500 * runs + releases // 4


def test_an_installed_copy_gives_the_same_answers_at_once(tmp_path, wheel, monkeypatch):
    env, empty = tmp_path / "env", tmp_path / "empty"
    empty.mkdir()
    run(find_uv_bin(), "venv", "--python", sys.executable, env)
    run(find_uv_bin(), "pip", "install", "--python", env, wheel)
    expected = compat(*QUESTION).stdout
    assert expected.startswith("verified")
    check = ("check", "-r", pins_file(tmp_path / "pins.txt"), "--python=3.11")
    symbol = ("symbol", "trl.SFTConfig.max_seq_length")
    others = {question: compat(*question).stdout for question in (check, symbol)}
    monkeypatch.setenv("COMPAT_CACHE", str(tmp_path / "cache"))
    for question, answer in others.items():
        assert answer
        assert run(env / "bin/compat", *question, cwd=empty, check=False) == answer
    for command in ("compat", "hf-compat"):
        assert run(env / "bin" / command, *QUESTION, cwd=empty) == expected
    assert "torch" not in run(find_uv_bin(), "pip", "freeze", "--python", env)
    files = (each for each in env.rglob("*") if each.is_file() and each.suffix != ".pyc")
    assert sum(each.stat().st_size for each in files if not each.is_symlink()) < 200_000_000
    assert not list(tmp_path.glob("cache/derived/*")), "it compiled the evidence again"
    assert list(env.glob("lib/*/site-packages/hf_compat/probes/launch.py"))


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="2023 has no wheels for this Python")
def test_pip_moves_no_tracked_package_of_a_stack_from_2023(tmp_path, wheel):
    def tracked():
        pins = run(find_uv_bin(), "pip", "freeze", "--python", tmp_path).split()
        return {pin for pin in pins if pin.partition("==")[0] in CATALOG.packages}

    run(find_uv_bin(), "venv", "--python", sys.executable, tmp_path)
    install = (find_uv_bin(), "pip", "install", "--python", tmp_path, "--exclude-newer=2023-12-31")
    run(*install, "transformers", "datasets", "pydantic<2", "setuptools", "pip")
    before = tracked()
    assert {"huggingface-hub==0.20.1", "pyarrow==14.0.2", "pydantic==1.10.13"} <= before
    run(tmp_path / "bin/python", "-m", "pip", "install", "--no-compile", wheel)
    assert tracked() == before
    run(tmp_path / "bin/python", "-m", "pip", "check")
    assert run(tmp_path / "bin/compat", *QUESTION).startswith("verified")


def test_imports_point_one_way():
    package = ROOT / "src" / "hf_compat"
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if layer[0] != "_" and isinstance(node, ast.ImportFrom) and "hf_compat." in node.module:
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(layer), path


def test_no_modules_import_each_other():
    """Imports inside functions count too. Those for type annotations alone do not."""
    modules = {
        ".".join(path.relative_to(ROOT / "src").with_suffix("").parts): path.read_text("utf-8")
        for path in (ROOT / "src").rglob("*.py")
        if path.name != "__init__.py"
    }
    imports = {}
    for name, text in modules.items():
        tree = ast.parse(re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n)+", "", text))
        found = (each for each in ast.walk(tree) if isinstance(each, ast.ImportFrom))
        dotted = {n for e in found for a in e.names for n in (e.module, f"{e.module}.{a.name}")}
        imports[name] = dotted & modules.keys()
    assert len(list(TopologicalSorter(imports).static_order())) == len(modules)
