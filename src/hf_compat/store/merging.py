"""Joining stores, such as a sweep's shards."""

from collections.abc import Sequence
from pathlib import Path

from hf_compat.errors import DataError, UsageError
from hf_compat.store import files
from hf_compat.store.files import read_releases, read_run, run_files, write_releases
from hf_compat.store.records import Run


def merge(sources: Sequence[Path], target: Path) -> int:
    """Returns how many runs were new or longer. Nothing is written until all has been read."""
    for source in sources:
        if not (source / "runs").is_dir():
            raise UsageError(f"{source} is not a results store: it has no runs folder.")
    new: dict[Path, Run] = {}
    for path in (path for source in sources for path in run_files(source)):
        run, destination = read_run(path), target / "runs" / path.name
        had = new.get(destination) or (read_run(destination) if destination.exists() else None)
        if had is None or (had != run and _begins(had, run)):
            new[destination] = run
        elif not _begins(run, had):
            raise DataError(f"{path} and {destination} are different runs. Rename one of them.")
    known = read_releases([target])
    merged = dict(known)
    for source in sources:
        for package, releases in read_releases([source]).items():
            merged[package] = files.joined(merged.get(package, ()), releases)

    for destination, run in new.items():
        files.write(destination, [run.stack, *run.observations])
    for package, releases in merged.items():
        if releases != known.get(package):
            write_releases(target, package, releases)
    return len(new)


def _begins(shorter: Run, longer: Run) -> bool:
    """A copy taken while a run was going on holds its first observations."""
    return shorter == Run(longer.stack, longer.observations[: len(shorter.observations)])
