"""The files in which projects declare what they need."""

import json

import pytest
from reading import asked, read

from hf_compat.errors import UsageError

MAIN, TRAIN = {"torch": ">=2.4"}, {"torch": ">=2.4", "trl": "==0.12.1"}
WITH_EXTRAS = {
    "pyproject.toml": """
[project]
name = "My_App"
dependencies = ["torch>=2.4"]
optional-dependencies = { train = ["trl==0.12.1"], All = ["my-app[train]"] }
""",
    "poetry/pyproject.toml": """
[tool.poetry.dependencies]
torch = ">=2.4"
trl = { version = "0.12.1", optional = true }
[tool.poetry.extras]
all = ["trl"]
""",
    "setup.cfg": """
[options]
install_requires =
    torch>=2.4  # why
[options.extras_require]
all = trl==0.12.1
docs = file: gone.txt
""",
    "setup.py": """
import setuptools
open("ran", "w")
BASE = ["torch>=2.4"]
extras = {"train": ["trl==0.12.1"], "docs": computed(), ":sys_platform == 'win32'": ["peft"]}
extras["all"] = extras["train"] + []
setuptools.setup(install_requires=[*BASE], extras_require=extras)
""",
}
WITH_GROUPS = {
    "pyproject.toml": """
[project]
dependencies = ["torch>=2.4"]
[dependency-groups]
train = ["trl==0.12.1"]
dev = [{ include-group = "train" }]
""",
    "poetry/pyproject.toml": """
[tool.poetry.dependencies]
torch = ">=2.4"
[tool.poetry.group.dev.dependencies]
trl = "0.12.1"
""",
    "Pipfile": """
[packages]
torch = { version = ">=2.4" }
peft = { version = "*", sys_platform = "== 'win32'" }
[dev-packages]
trl = "==0.12.1"
""",
}


@pytest.mark.parametrize(
    ("name", "text", "choice"),
    [
        *((name, text, {"extras": ["all"]}) for name, text in WITH_EXTRAS.items()),
        *((name, text, {"groups": ["dev"]}) for name, text in WITH_GROUPS.items()),
    ],
)
def test_extras_and_groups_count_when_asked_for(name, text, choice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for called in (name, "-"):
        assert asked(read(text, called)) == MAIN
        assert "Left out, unless you ask" in read(text, called).notes[0]
        listing = read(text, called, **choice)
        assert asked(listing) == TRAIN
    (trl,) = (each for each in listing.entries if each.name == "trl")
    assert "trl" in text.split("\n")[trl.place.line - 1]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "setup(install_requires=open('r.txt').readlines())",
        "a = ['trl']\na.append('peft')\nsetup(install_requires=a)",
        "a = ['trl']\nif gpu: a = ['peft']\nsetup(install_requires=a)",
        "setup(install_requires=['trl' + '==0.12.1'])",
        "a = [a, a]\nsetup(install_requires=a)",
        "setup(**settings())",
    ],
)
def test_a_computed_list_is_refused(code):
    with pytest.raises(UsageError, match=r"setup.py:\d: install_requires is computed"):
        read(code, "setup.py")


def test_a_dynamic_list_and_a_dot_are_followed(tmp_path):
    (tmp_path / "base.txt").write_text("torch>=2.4\n")
    (tmp_path / "pyproject.toml").write_text(
        '[project.optional-dependencies]\ntrain = ["trl==0.12.1"]\n'
        '[tool.setuptools.dynamic]\ndependencies = { file = ["base.txt"] }\n'
    )
    assert asked(read("-e .[train]\n", tmp_path / "requirements.txt")) == TRAIN


def test_a_scripts_inline_metadata_is_read():
    assert asked(read('# /// script\n# dependencies = ["torch>=2.4"]\n# ///\n', "a.py")) == MAIN


@pytest.mark.parametrize(
    ("platform", "version"),
    [("linux-x86_64", "==2.4.1"), ("darwin-arm64", "==2.2.2"), ("windows-x86_64", "==2.2.2")],
)
def test_poetrys_platform_key_picks_the_rule(platform, version):
    text = """[tool.poetry.dependencies]
torch = [
  { version = "2.4.1", platform = "linux" },
  { version = "2.2.2", platform = "darwin || win32" },
]
trl = { version = "~0.11 || ^0.13", platform = "!=cygwin" }
"""
    found = asked(read(text, platform=platform))
    assert found == {"torch": version, "trl": "<0.12,>=0.11 || <0.14,>=0.13"}


def test_a_dockerfile_gives_what_its_image_would_hold(tmp_path):
    (tmp_path / "deps").mkdir()
    (tmp_path / "deps/train.txt").write_text("peft==0.13.2\n")
    text = """ARG TRL=0.12.1
FROM --platform=linux/arm64 pytorch/pytorch:2.4.1-cuda12.1-cudnn9-runtime
ENV NUMPY 1.26.4
COPY deps/train.txt /tmp/r.txt
RUN --mount=type=cache,target=/c apt-get install -y git && \\
    # it's needed
    pip install -r /tmp/r.txt \\

      trl==${TRL} "numpy==$NUMPY"
RUN ["pip", "install", "datasets==3.2.0"]
RUN <<EOF
pip install accelerate==1.2.1
EOF
"""
    listing = read(text, tmp_path / "Dockerfile.gpu")
    assert listing.target.platform == "linux-aarch64"
    assert " ".join(map("".join, asked(listing).items())) == (
        "torch==2.4.1 peft==0.13.2 trl==0.12.1 numpy==1.26.4 datasets==3.2.0 accelerate==1.2.1"
    )


def test_a_notebook_gives_its_install_lines_and_python():
    cells = [
        {"cell_type": "markdown", "source": ["!pip install peft==0.1.0"]},
        {"cell_type": "code", "source": ["%%capture\n", '!pip install "torch>=2.4"\n', "x = 1"]},
        {"cell_type": "code", "source": "%%bash\npip install trl==0.12.1 # peft"},
    ]
    metadata = {"language_info": {"version": "3.10.12"}}
    text = json.dumps({"cells": cells, "metadata": metadata}, indent=1)
    listing = read(text, "a.ipynb")
    assert (asked(listing), listing.target.python) == (TRAIN, "3.10")
    assert all(e.name in text.split("\n")[e.place.line - 1] for e in listing.entries)


@pytest.mark.parametrize(
    ("spec", "versions"),
    [
        ("pytorch-gpu=2.4.1", "==2.4.1"),
        ("pytorch-cpu=2.4.1", "==2.4.1+cpu"),
        ("pytorch=2.4.1=py3.11_cpu_0", "==2.4.1+cpu"),
        ("pytorch=*=*cuda*", ""),
        ("pytorch=2.4.*=*cuda*", "==2.4.*"),
        ("pytorch=2.4", "==2.4.*"),
        ("pytorch 2.4", "==2.4"),
        ("pytorch 2.4*", "==2.4.*"),
        ("pytorch >= 2.1, <2.5 *cuda*", "<2.5,>=2.1"),
        ("pytorch=2.3.1|2.4.1", "==2.3.1 || ==2.4.1"),
        ("conda-forge/linux-64::pytorch[version='>=2.1',build=cuda*]", ">=2.1"),
    ],
)
def test_condas_specs_mean_what_they_do_to_conda(spec, versions):
    assert asked(read(f"dependencies:\n  - cuda-toolkit=12\n  - {spec}\n")) == {"torch": versions}


def test_an_explicit_conda_list_gives_its_platform_and_python():
    listing = read(
        "# platform: osx-arm64\n@EXPLICIT\n"
        "https://example.com/c/osx-arm64/python-3.10.4-h0_cpython.conda#00\n"
        "https://example.com/c/osx-arm64/libzlib-1.3.1-h8359307_2.conda\n"
        "https://example.com/c/noarch/huggingface_hub-0.26.2-pyhd8ed1ab_0.tar.bz2\n"
    )
    assert (listing.target.platform, listing.target.python) == ("darwin-arm64", "3.10")
    assert asked(listing) == {"huggingface-hub": "==0.26.2"}


@pytest.mark.parametrize(
    ("content", "python"),
    [("3.10.4\n", "3.10"), ("# a\ncpython@3.9", "3.9"), ("miniconda3-4.7.12", "3.12")],
)
def test_python_version_is_the_default_for_files_below_it(tmp_path, content, python):
    (tmp_path / ".python-version").write_text(content)
    path = tmp_path / "deps" / "r.txt"
    assert read("trl", path).target.python == python
    assert read("trl", path, python="3.11").target.python == "3.11"


def test_a_dockerfiles_paths_are_the_builds_or_a_clones(tmp_path):
    (tmp_path / "r.txt").write_text("torch>=2.4\n")
    (tmp_path / "setup.py").write_text("setup(install_requires=['trl==0.12.1'])")
    text = """FROM x
RUN git clone https://example.com/peft.git && cd peft && pip install -r gone.txt -e .
RUN pip install -r r.txt .
"""
    listing = read(text, tmp_path / "docker" / "Dockerfile")
    assert asked(listing) == {**TRAIN, "peft": "@", "": "@"}
    assert "exists only once it is run" in listing.notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        "RUN pip install trl==0.12.1 || pip install trl==0.13.0",
        "ENV V=0.12.1\nARG V=0.13.0\nRUN pip install trl==$V",
        "RUN pip install trl==0.12.1\nRUN pip install --dry-run trl==0.13.0",
        "RUN pip install trl==0.12.1 peft\nFROM python:3.12\nRUN pip install trl==0.13.0",
    ],
)
def test_a_dockerfile_gives_what_its_build_would_install(lines):
    entries = read(f"FROM python:3.11\n{lines}", "Dockerfile").entries
    assert [each.pin for each in entries if each.name == "trl"] == ["0.12.1"]
