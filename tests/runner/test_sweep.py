"""sweep and audit through the command, on real stacks that hold datasets and no torch."""

import resource
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace
from support import compat, save

from hf_compat.store.files import read_runs
from hf_compat.store.records import Run

STACK = "datasets-numpy2-copy"


def test_a_dry_run_lists_a_tags_stacks_and_stores_nothing(tmp_path):
    done = compat("sweep", "--plan=xtuner", "--dry-run", "--results", tmp_path / "store")
    assert done.stdout == "xtuner-0.1.17  xtuner\nxtuner-0.1.23  xtuner\n"
    assert not (tmp_path / "store").exists()


def test_a_sweep_cut_off_from_the_index_records_nothing(tmp_path, offline_uv):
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


def sweep_in_background(store, **options):
    command = [sys.executable, "-m", "hf_compat", "sweep", "--plan", STACK, "--results", store]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)


def outcomes_in(store):
    seen = [each for run in read_runs([store]) for each in run.observations]
    return sorted((each.probe, each.outcome) for each in seen if each.outcome != "error")


@pytest.mark.stack
def test_a_sweep_that_is_killed_or_cannot_write_loses_nothing_and_invents_nothing(tmp_path):
    sweep_in_background(tmp_path / "whole").communicate()
    expected = outcomes_in(tmp_path / "whole")

    killed = sweep_in_background(tmp_path / "killed")
    while killed.poll() is None and not outcomes_in(tmp_path / "killed"):
        time.sleep(0.05)
    killed.kill()
    killed.communicate()

    def refuse_long_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

    full = sweep_in_background(tmp_path / "full", preexec_fn=refuse_long_files)
    assert b"Traceback" not in full.communicate()[1]
    assert full.returncode == 2

    for store in (tmp_path / "killed", tmp_path / "full"):
        assert set(outcomes_in(store)) < set(expected)
        sweep_in_background(store).communicate()
        assert outcomes_in(store) == expected
