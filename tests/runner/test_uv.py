"""The real uv, on a folder of wheels, under settings that users have."""

import zipfile

import pytest

from hf_compat.runner import uv

NOISY = """
required-version = "==0.1.0"
resolution = "lowest"
constraint-dependencies = ["sample<2"]
no-index = true
find-links = ["../../wheels"]
[pip]
generate-hashes = true
universal = true
emit-find-links = true
no-emit-package = ["sample"]
output-file = "elsewhere.txt"
"""


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    (tmp_path / "wheels").mkdir()
    for version, tag in (("1", "any"), ("2", "any"), ("3", "macosx_15_0_arm64")):
        with zipfile.ZipFile(tmp_path / f"wheels/sample-{version}-py3-none-{tag}.whl", "w") as file:
            metadata = f"Metadata-Version: 2.1\nName: sample\nVersion: {version}\n"
            file.writestr(f"sample-{version}.dist-info/METADATA", metadata)
    (tmp_path / "config/uv").mkdir(parents=True)
    (tmp_path / "config/uv/uv.toml").write_text(NOISY)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("MACOSX_DEPLOYMENT_TARGET", raising=False)
    monkeypatch.chdir(tmp_path)
    command = ("pip", "compile", "-", "--no-header", "--no-annotate")
    return lambda platform="linux-x86_64": uv.run(
        *command, *uv.target_options("3.11", platform), stdin="sample"
    )


def test_a_uv_toml_gives_its_index_and_nothing_else(compiled, monkeypatch):
    assert compiled() == "sample==2\n"
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.setenv("UV_CONFIG_FILE", "config/uv/uv.toml")
    assert compiled() == "sample==2\n"


def test_a_relative_cache_is_where_the_users_own_uv_has_it(compiled, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_CACHE_DIR", "my-cache")
    assert compiled() == "sample==2\n"
    assert (tmp_path / "my-cache/CACHEDIR.TAG").is_file()


def test_a_mac_gets_wheels_for_a_recent_macos_unless_told_otherwise(compiled, monkeypatch):
    monkeypatch.setattr("platform.mac_ver", lambda: ("", (), ""))
    assert compiled("darwin-arm64") == "sample==3\n"
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "13.0")
    assert compiled("darwin-arm64") == "sample==2\n"
