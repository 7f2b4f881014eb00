"""What a bare `check` reads, and what an environment tells a fix."""

import json
import sys
import venv

import pytest
from reading import read
from support import LINUX, THIS_PYTHON

from hf_compat.environment import Target
from hf_compat.errors import UsageError
from hf_compat.inputs import project
from hf_compat.inputs.questions import parse_platform
from hf_compat.inputs.requirement_files import installed

SETUP = "from setuptools import setup\nsetup(install_requires=['trl==0.12.1', 'numpy<2'])\n"


def environment(folder, **packages):
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for name, lines in packages.items():
        (site / f"{name}-1.dist-info").mkdir()
        (site / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {lines}\n")
    return site


@pytest.fixture(autouse=True)
def inside_compats_own_environment(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin")
    monkeypatch.delenv("PRE_COMMIT", raising=False)


def test_compats_own_environment_is_never_the_default(tmp_path):
    with pytest.raises(UsageError, match="found no versions to check"):
        project.default_input()
    (tmp_path / "pyproject.toml").write_text("[tool.isort]\nknown_third_party = ['trl']\n")
    (tmp_path / "setup.py").write_text(SETUP)
    assert project.default_input() == (["setup.py"], None)


def test_an_environment_with_a_library_comes_first_but_not_in_a_commit(tmp_path, monkeypatch):
    (tmp_path / "setup.py").write_text(SETUP)
    environment(tmp_path / ".venv", trl="0.12.1")
    assert project.default_input() == ([], ".venv")
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert project.default_input() == (["setup.py"], None)


def test_an_environment_gives_bounds_and_labels(tmp_path):
    (tmp_path / "setup.py").write_text(SETUP)
    needs = [
        "TRL (<0.13)",
        "peft; extra == 'a'",
        "a; os_name == 'nt'",
        "b (>=1.x)",
        "torch==2.4+cpu",
    ]
    site = environment(
        tmp_path / ".venv",
        numpy="1.26.4",
        flash_attn="2.6.3",
        mine="\nRequires-Dist: ".join(["1", *needs]),
    )
    url = "https://example.com/flash_attn-2.6.3%2Bcu123torch2.4-cp311-cp311-linux_x86_64.whl"
    (site / "flash_attn-1.dist-info/direct_url.json").write_text(json.dumps({"url": url}))
    listing = installed.read(installed.interpreter(".venv"), Target(THIS_PYTHON, LINUX))
    assert listing.bounds["mine"] == ("trl<0.13", "torch==2.4")
    assert listing.bounds[""] == ("numpy<2",)
    assert "2.6.3+cu123torch2.4" in [each.pin for each in listing.entries]


def test_a_range_that_a_file_breaks_is_not_its_bound(tmp_path):
    (tmp_path / "requirements.in").write_text("numpy<2\ntrl>=0.13\n")
    listing = read("numpy==1.26.4\ntrl==0.12.1\n", tmp_path / "requirements.txt")
    assert listing.bounds == {"": ("numpy<2",)}


@pytest.mark.parametrize(
    ("platform", "spellings"),
    [
        ("darwin-arm64", "macos-arm64, macOS, osx-arm64, aarch64-apple-darwin, Apple Silicon"),
        ("darwin-x86_64", "osx-64, macos-x86_64, mac intel"),
        ("windows-x86_64", "windows, win32, win_amd64, win-64, Windows x64"),
        ("linux-aarch64", "linux/arm64, manylinux_aarch64, Linux_AArch64"),
        ("linux-x86_64", "linux, linux-64, ubuntu-latest, x86_64-unknown-linux-gnu"),
    ],
)
def test_a_platform_has_many_names(platform, spellings):
    assert set(map(parse_platform, spellings.split(", "))) == {platform}


@pytest.mark.parametrize("typed", ["linux-riscv64", "x86_64", "freebsd"])
def test_an_unknown_platform_is_not_guessed(typed):
    with pytest.raises(UsageError, match="unknown platform"):
        parse_platform(typed)
