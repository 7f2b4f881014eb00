"""Locks, against what their own tools select from them."""

import json
import subprocess
import zipfile

import msgspec
import pytest
from packaging.pylock import Pylock
from reading import asked, read
from support import THIS_PYTHON
from uv import find_uv_bin

from hf_compat.errors import UsageError

PROJECT = """
[project]
name = "mine"
version = "1"
requires-python = ">=3.10"
dependencies = ["peft<3", "numpy; sys_platform == 'win32'"]
optional-dependencies = { cpu = ["torch==1"], gpu = ["torch==2"], train = ["trl"] }
[dependency-groups]
data = ["datasets>=1"]
[tool.uv]
conflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]
constraint-dependencies = ["numpy<2"]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("torch", "peft", "trl", "numpy", "datasets"):
        for version in "12":
            with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
                needs = "Requires-Dist: torch\n" * (name == "peft")
                metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
                file.writestr(f"{name}-{version}.dist-info/METADATA", metadata)
    (folder / "pyproject.toml").write_text(PROJECT)
    uv(folder, "lock", "--no-index", "--find-links=.")
    return folder


def uv(folder, *arguments):
    command = [find_uv_bin(), "-q", "--offline", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def locked(project, **choice):
    return read((project / "uv.lock").read_text(), project / "uv.lock", **choice)


@pytest.mark.parametrize(
    "choice", [{"extras": ["cpu"]}, {"extras": ["gpu", "train"]}, {"groups": ["data"]}]
)
def test_a_uv_lock_gives_what_uv_exports(project, choice):
    flags = [f"--{kind[:-1]}={name}" for kind, names in choice.items() for name in names]
    expected = asked(read(uv(project, "export", "--frozen", *flags)))
    assert "torch" in expected
    assert asked(locked(project, **choice)) == {**expected, "mine": "@"}


def test_of_conflicting_extras_the_first_is_taken_and_the_other_named(project):
    listing = locked(project)
    assert asked(listing) == asked(locked(project, extras=["cpu", "train"], groups=["data"]))
    assert listing.notes[0].endswith("Check these apart: --extra gpu.")
    assert {"peft<3", "numpy<2", "datasets>=1"} <= set(listing.bounds[""])
    with pytest.raises(UsageError, match="conflict between cpu and gpu"):
        locked(project, extras=["cpu", "gpu"])


def test_a_pylock_gives_what_packaging_selects():
    text = 'lock-version = "1.0"\ncreated-by = "x"\nextras = ["cpu", "gpu"]\n'
    text += 'dependency-groups = ["dev"]\ndefault-groups = ["main"]\n'
    for name, version, marker in (
        ("torch", "1", "'cpu' in extras and 'gpu' not in extras"),
        ("torch", "2", "'gpu' in extras"),
        ("trl", "1", "'main' in dependency_groups"),
        ("peft", "1", "'dev' in dependency_groups"),
    ):
        text += f'[[packages]]\nname = "{name}"\nversion = "{version}"\nmarker = "{marker}"\n'
        text += f'sdist = {{ path = "{name}-{version}.tar.gz", hashes = {{ md5 = "0" }} }}\n'
    lock = Pylock.from_dict(msgspec.toml.decode(text))
    for extra in ("cpu", "gpu"):
        expected = {each.name: f"=={each.version}" for each, _ in lock.select(extras=[extra])}
        assert asked(read(text, extras=[extra], python=THIS_PYTHON)) == expected
    assert asked(read(text)) == {"torch": "==1", "trl": "==1", "peft": "==1"}


def test_a_poetry_lock_gives_groups_and_every_packages_bounds(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.poetry.dependencies]\ntrl = "^0.12"\n')
    text = """[[package]]
name = "trl"
version = "0.12.1"
groups = ["main"]
files = [
    {file = "a.whl", hash = "sha256:0"},
]
[package.dependencies]
numpy = [{version = "<2", markers = "python_version < '3.13'"}, {version = ">=2", python = "3.13"}]
peft = {version = ">=0.8", optional = true, markers = "extra == 'peft'"}
rich = ">=1,<2.0 || >2.0"

[[package]]
name = "peft"
version = "0.13.2"
groups = ["dev"]

[[package]]
name = "datasets"
version = "3.2.0"
groups = ["data"]

[metadata]
python-versions = "^3.10"
"""
    listing = read(text, tmp_path / "poetry.lock", groups=["dev"])
    assert [(e.name, e.place.line) for e in listing.entries] == [("trl", 2), ("peft", 14)]
    assert listing.bounds[""] == ("trl<0.13,>=0.12",)
    assert listing.bounds["trl"][0] == "numpy<2"
    assert [each[:4] for each in listing.bounds["trl"]] == ["nump", "rich"]
    assert "datasets" in asked(read(text))


def test_a_pipfile_lock_is_read():
    lock = {
        "_meta": {"requires": {"python_version": "3.10"}},
        "default": {
            "trl": {"version": "==0.12.1"},
            "peft": {"git": "https://example.com/p.git", "ref": "a"},
            "numpy": {"version": "==2.2.2", "markers": "python_version >= '3.11'"},
        },
        "develop": {"trl": {"version": "==0.13.0"}, "torch": {"version": "==2.4.1"}},
    }
    listing = read(json.dumps(lock, indent=4))
    assert (listing.kind, listing.target.python) == ("lock", "3.10")
    assert asked(listing) == {"trl": "==0.12.1", "peft": "@", "torch": "==2.4.1"}
