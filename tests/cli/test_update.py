"""`compat update`, and what is left of it in COMPAT_HOME."""

import shutil

import pytest
from support import compat, run_of, save, stack

from hf_compat import locations


@pytest.fixture
def updated(tmp_path):
    save(tmp_path / "store", run_of(stack(transformers="4.48.3.post9")))
    assert compat("update", "--from", "store", cwd=tmp_path).returncode == 0


def test_the_first_update_needs_a_source():
    done = compat("update")
    assert (done.returncode, "--from" in done.stderr) == (2, True)


def test_update_remembers_its_source_and_works_after_its_copy_was_deleted(updated):
    shutil.rmtree(*locations.published_results())
    assert locations.published_results() == []
    assert compat("update").stdout.startswith("1 runs fetched")
    assert len(list(locations.published_results()[0].glob("runs/*"))) == 1


@pytest.mark.parametrize("content", [b"", b"\0\0\0", b"../..", b"a" * 5000])
def test_a_damaged_pointer_is_named_and_an_update_mends_it(updated, content):
    locations.published_pointer().write_bytes(content)
    done = compat("resolve")
    assert (done.returncode, "current is damaged" in done.stderr) == (2, True)
    assert compat("update").returncode == 0
    assert len(locations.published_results()) == 1
