"""`compat merge`, which joins a sweep's shards."""

import shutil

from msgspec.structs import replace
from support import RELEASES, compat, run_of, save, stack

from hf_compat.store import files
from hf_compat.store.files import read_releases, read_runs, run_files, write_releases
from hf_compat.store.records import Run

ONE, OTHER = run_of(stack()), run_of(stack(peft="0.15.2"))


def test_shards_join_and_a_second_merge_adds_nothing(tmp_path):
    shards = [save(tmp_path / "1", ONE), save(tmp_path / "2", OTHER)]
    for added in (2, 0):
        done = compat("merge", *shards, "--results", tmp_path / "all")
        assert (done.returncode, done.stdout.split()[0]) == (0, str(added))
        assert set(read_runs([tmp_path / "all"])) == {ONE, OTHER}


def test_a_copy_of_an_unfinished_run_never_replaces_the_whole(tmp_path):
    whole = save(tmp_path / "whole", ONE)
    early = shutil.copytree(whole, tmp_path / "early")
    files.write(run_files(early)[0], [ONE.stack, ONE.observations[0]])
    compat("merge", early, "--results", whole)
    assert read_runs([whole]) == [ONE]
    assert read_runs([early]) == [Run(ONE.stack, ONE.observations[:1])]
    compat("merge", whole, "--results", early)
    assert read_runs([early]) == [ONE]


def test_a_damaged_shard_is_named_and_nothing_is_written(tmp_path):
    good, bad = save(tmp_path / "good", ONE), save(tmp_path / "bad", OTHER)
    (path,) = run_files(bad)
    path.write_bytes(path.read_bytes()[:-20])
    done = compat("merge", good, bad, "--results", tmp_path / "all")
    assert done.returncode == 2
    assert path.name in done.stderr
    assert not (tmp_path / "all").exists()


def test_a_yank_in_either_store_is_kept(tmp_path):
    plain = RELEASES["peft"][-3:]
    yanked = (replace(plain[0], yanked=True), plain[1])
    for first, second in ((plain, yanked), (yanked, plain)):
        stores = [save(tmp_path / f"{len(first)}{name}", ONE) for name in "ab"]
        write_releases(stores[0], "peft", first)
        write_releases(stores[1], "peft", second)
        compat("merge", stores[1], "--results", stores[0])
        assert read_releases(stores[:1])["peft"] == (*yanked, plain[2])
