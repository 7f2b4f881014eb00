"""sweep and audit through the command, on real stacks that hold datasets and no torch."""

import pytest
from msgspec.structs import replace
from support import compat, save

from hf_compat.model.evidence import Run
from hf_compat.store.results import read_runs

STACK = "datasets-numpy2-copy"


def test_a_dry_run_lists_a_tags_stacks_and_stores_nothing(tmp_path):
    done = compat("sweep", "--plan=xtuner", "--dry-run", "--results", tmp_path / "store")
    assert done.stdout == "xtuner-0.1.17  xtuner\nxtuner-0.1.23  xtuner\n"
    assert not (tmp_path / "store").exists()


def test_a_sweep_cut_off_from_the_index_records_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    done = compat("sweep", "--plan", STACK, "--results", tmp_path)
    assert done.returncode == 2
    assert read_runs([tmp_path]) == []


@pytest.mark.stack
def test_a_sweep_resumes_and_an_audit_catches_a_wrong_result(tmp_path):
    swept = tmp_path / "swept"
    assert compat("sweep", "--plan", STACK, "--results", swept).returncode == 0
    (run,) = read_runs([swept])
    seen = {each.probe: each for each in run.observations}
    assert seen["datasets-load"].outcome == "pass"
    assert "Unable to avoid copy" in seen["datasets-numpy"].error

    partial = save(tmp_path / "partial", Run(run.stack, (seen["datasets-load"],)))
    assert compat("sweep", "--plan", STACK, "--results", partial).returncode == 0
    probes = [each.probe for run in read_runs([partial]) for each in run.observations]
    assert sorted(probes) == sorted(seen)

    done = compat("audit", "--checks=3", "--seed=1", "--results", swept)
    assert (done.returncode, done.stdout) == (0, "3 checks repeated, 0 disagreed.\n")
    wrong = replace(seen["datasets-numpy"], outcome="pass", error="")
    done = compat("audit", "--results", save(tmp_path / "wrong", Run(run.stack, (wrong,))))
    assert done.returncode == 1
    assert "datasets-numpy: was pass, now fail" in done.stdout
    assert "flaky" in compat("explain", run.stack.id, "--results", tmp_path / "wrong").stdout
