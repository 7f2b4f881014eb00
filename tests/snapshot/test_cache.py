"""The index of a store may save time, and may never change an answer."""

import pytest
from support import resolve_json, run_of, save, stack

from hf_compat.store.files import run_files


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPAT_CACHE", str(tmp_path / "cache"))
    return save(tmp_path / "store", run_of(stack()))


def verdict(store):
    return resolve_json("--results", store)[1]["verdict"]


def test_added_and_removed_runs_are_seen_at_once(store):
    before = set(run_files(store))
    assert verdict(store) == "verified"
    save(store, run_of(stack(), outcomes={"lora": "fail"}))
    assert verdict(store) == "untested"
    (set(run_files(store)) - before).pop().unlink()
    assert verdict(store) == "verified"


def test_a_damaged_index_is_rebuilt(store, tmp_path):
    verdict(store)
    files = {path: path.read_bytes() for path in (tmp_path / "cache" / "derived").iterdir()}
    for damage in (lambda whole: whole[:-50], lambda whole: whole[:5000] + whole[5000:][::-1]):
        for path, whole in files.items():
            path.write_bytes(damage(whole))
        assert resolve_json("--results", store)[1]["pins"]["transformers"] == "4.48.3"


def test_a_cache_that_cannot_be_written_changes_nothing(store, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert verdict(store) == "verified"
