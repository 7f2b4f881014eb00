"""What a week of releases and sweeps adds to git, replayed from the shipped results."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from msgspec.structs import replace

from hf_compat.index import storage
from hf_compat.index.conflicts import ConflictFile, write_conflicts
from hf_compat.index.manifest import Manifest, read_manifest, write_manifest
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.store.files import read_releases, run_files, write_releases

RUNS = 250  # the middle of what the weekly job's time allows


def measure() -> Iterator[str]:
    """Takes the newest week out of a copy, commits that, and then puts the week back."""
    with tempfile.TemporaryDirectory() as folder:
        store, manifest = Path(folder), read_manifest(SHIPPED_RESULTS / "symbols")
        shutil.copytree(SHIPPED_RESULTS, store, dirs_exist_ok=True)
        newest = max(day for each in manifest.packages.values() for day in each.releases.values())
        start = date.fromisoformat(newest) - timedelta(days=7)
        week = {
            name: new
            for name, each in manifest.packages.items()
            if (new := [e for e, day in each.releases.items() if day > str(start)])
        }
        _take_out(store, week, start)
        _git(store, "init")
        before = _committed_size(store)
        for name in week:
            whole = storage.PackageFile(SHIPPED_RESULTS / "symbols" / f"{name}.zip")
            storage.extend(store / "symbols" / f"{name}.zip", whole.releases, whole.table())
        skipped = shutil.ignore_patterns("*.zip", "*.added")
        shutil.copytree(SHIPPED_RESULTS, store, ignore=skipped, dirs_exist_ok=True)
        added = _committed_size(store) - before
    count = sum(map(len, week.values()))
    yield f"{count} releases of {len(week)} packages and {RUNS} runs add {added / 1e6:.2f} MB"


def _take_out(store: Path, week: dict[str, list[str]], start: date) -> None:
    manifest = read_manifest(store / "symbols")
    for name, new in week.items():
        file = storage.PackageFile(store / "symbols" / f"{name}.zip")
        kept = [at for at, each in enumerate(file.releases) if each not in new]
        table = file.table()
        masks = {mask for rows in table.values() for mask in rows.values()}
        cut = {e: sum((e >> old & 1) << at for at, old in enumerate(kept)) for e in masks}
        earlier = {
            k: {row: cut[e] for row, e in rows.items() if cut[e]} for k, rows in table.items()
        }
        storage.write(store / "symbols" / f"{name}.zip", [file.releases[e] for e in kept], earlier)
        for each in new:
            del manifest.packages[name].releases[each]
    write_manifest(store / "symbols", manifest)
    for path in store.glob("symbols/conflicts/*"):
        conflicts = (replace(e, when=_ended(e.when, week, manifest)) for e in ConflictFile(path))
        write_conflicts(path, [each for each in conflicts if all(each.when.values())])
    for name, releases in read_releases([store]).items():
        write_releases(store, name, [each for each in releases if each.date <= start])
    for path in run_files(store)[:RUNS]:
        path.unlink()


def _ended(
    when: dict[str, list[str]], week: dict[str, list[str]], before: Manifest
) -> dict[str, list[str]]:
    """A conflict's spans as they were before the week's releases."""
    found: dict[str, list[str]] = {name: [] for name in when}
    for name, spans in when.items():
        for span in spans:
            first, _, last = span.partition("..")
            if first not in week.get(name, ()):
                is_new = last in week.get(name, ())
                found[name].append(f"{first}..{before.releases(name)[-1]}" if is_new else span)
    return found


def _git(folder: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def _committed_size(folder: Path) -> int:
    for command in (("add", "."), ("commit", "-m", "results"), ("gc", "--prune=now")):
        _git(folder, *command)
    return sum(each.stat().st_size for each in folder.glob(".git/objects/pack/*.pack"))
