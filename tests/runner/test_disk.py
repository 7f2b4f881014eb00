import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from hf_compat.runner import disk


@pytest.fixture(autouse=True)
def small_torches(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPAT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(disk, "ROOM_FOR_A_TORCH", 1000)


def download(torch, budget):
    with disk.downloads(torch, budget) as folder:
        folder.mkdir(exist_ok=True)
        (folder / "wheel").write_bytes(bytes(1000))
        return folder


def test_the_longest_unused_release_is_evicted_and_nothing_else(tmp_path):
    neighbour = tmp_path / "cache" / "notes.txt"
    first, second = download("2.2.2", 2500), download("2.3.1", 2500)
    neighbour.write_text("not a download")
    third = download("2.5.1", 2500)
    assert [each.exists() for each in (first, second, third, neighbour)] == [
        False,
        True,
        True,
        True,
    ]


def test_a_release_in_use_stays():
    first = download("2.2.2", 1500)
    with disk.downloads("2.2.2", 1500):
        download("2.3.1", 1500)
        assert first.exists()


def test_without_a_budget_the_users_own_cache_serves():
    with disk.downloads("2.2.2", None) as folder:
        assert folder is None


def test_a_job_that_starts_during_an_eviction_waits_for_it(monkeypatch):
    old, delete, second = download("2.2.2", 1500), shutil.rmtree, []

    def delete_late(folder):
        if not second:
            second.append(None)
            second[0] = pool.submit(download, "2.5.1", 1500)
            wait(second, timeout=0.3)
        delete(folder)

    monkeypatch.setattr(shutil, "rmtree", delete_late)
    with ThreadPoolExecutor() as pool, disk.downloads("2.3.1", 1500):
        assert second[0].result().exists()
    assert not old.exists()
