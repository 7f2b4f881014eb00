"""Locks, environments and assets, with real uv and small real packages."""

import subprocess
from datetime import date

import pytest
from msgspec.structs import replace
from support import CATALOG, THIS_PYTHON

from hf_compat.catalog.plans import StackSpec
from hf_compat.errors import ToolError, UnresolvableError
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.runner import assets, environments, release_lists
from hf_compat.runner.stack_lock import lock
from hf_compat.store.files import read_releases
from hf_compat.store.records import Release

RELEASES = read_releases([SHIPPED_RESULTS])
JANUARY = date(2024, 1, 15)


def locked(*requires, releases=RELEASES, **options):
    return lock("test", StackSpec(THIS_PYTHON, JANUARY, requires, **options), CATALOG, releases)


def test_the_date_picks_what_is_not_pinned_and_spares_what_is():
    stack = locked("python-dateutil", pins={"fsspec": "2025.3.0"})
    assert stack.lock == ("fsspec==2025.3.0", "python-dateutil==2.8.2", "six==1.16.0")


def test_a_conflict_is_unresolvable_until_overridden():
    with pytest.raises(UnresolvableError, match="idna"):
        locked("requests==2.31.0", pins={"idna": "2.0"})
    stack = locked("requests==2.31.0", overrides={"idna": "2.0"})
    assert (stack.versions["idna"], stack.overrides) == ("2.0", ("idna==2.0",))


def test_a_dependency_can_be_left_out():
    stack = locked("python-dateutil", without=("six",))
    assert (stack.lock, stack.without) == (("python-dateutil==2.8.2",), ("six",))


def test_a_date_cutoff_is_no_conflict():
    with pytest.raises(ToolError):
        locked("fsspec>=2025")


def test_an_offline_cache_miss_is_no_conflict(offline_uv):
    with pytest.raises(ToolError):
        locked("fsspec")


def test_an_upper_bound_on_python_is_enforced():
    capped = {"fsspec": (Release("2023.12.2", JANUARY, requires_python="<3.9"),)}
    with pytest.raises(UnresolvableError, match=r"needs Python <3\.9"):
        locked("fsspec", releases=capped)


def test_a_reused_environment_keeps_nothing_of_the_last_stack(tmp_path):
    def has_idna(python):
        return subprocess.run([python, "-c", "import idna"], capture_output=True).returncode == 0

    assert has_idna(environments.install_reusing(locked("idna", "six"), tmp_path / "env"))
    assert not has_idna(environments.install_reusing(locked("six"), tmp_path / "env"))


def test_an_asset_must_match_its_hash(monkeypatch, tmp_path):
    monkeypatch.setenv("COMPAT_CACHE", str(tmp_path))
    asset = CATALOG.assets["xtuner-2024"]
    with pytest.raises(ToolError, match="Hash mismatch"):
        assets.unpacked(replace(asset, sha256="0" * 64))
    assert list((tmp_path / "assets").iterdir()) == []
    assert (assets.unpacked(asset) / "xtuner" / "version.py").exists()


def test_releases_come_from_the_index():
    known = tuple(each for each in RELEASES["peft"] if each.version != "0.14.0")
    fetched = {
        each.version: each for each in release_lists.fetch_releases("peft", CATALOG.packages, known)
    }
    assert fetched["0.14.0"].date == date(2024, 12, 6)
    assert "accelerate>=0.21.0" in fetched["0.14.0"].requires
