"""The libraries' own scripts and tests, which should fit a lock of their own release day."""

import io
import re
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import requests

from benchmarks.script_runs import errors
from hf_compat.catalog.loading import load_catalog
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.package_index import project_files
from hf_compat.plans.named_versions import compose, of_the_day
from hf_compat.runner.stack_lock import lock
from hf_compat.scripts.api import CodeFinding, read_scripts
from hf_compat.store.files import read_releases
from hf_compat.store.records import Stack
from hf_compat.store.timeline import Timeline

SDISTS = (
    *(("trl", each) for each in ("0.8.6", "0.11.4", "0.15.2", "0.19.1", "0.29.1", "1.20.0")),
    *(("peft", each) for each in ("0.10.0", "0.13.2", "0.17.1", "0.19.0")),
)
_FOLDERS = {"examples", "scripts", "tests"}  # peft's sdists have tests and no examples


def unpack_examples(package: str, version: str, folder: Path) -> None:
    """Away from the package's source, so that their imports lead to the installed one."""
    name = f"{package}-{version}.tar.gz"
    url = next(each.url for each in project_files(package, 120) if each.filename == name)
    reply = requests.get(url, timeout=120)
    reply.raise_for_status()
    with tarfile.open(fileobj=io.BytesIO(reply.content)) as archive:
        for member in archive:
            path = PurePosixPath(member.name)
            content = archive.extractfile(member) if member.isfile() else None
            if content and path.suffix == ".py" and path.parent.name in _FOLDERS:
                (folder / path.parent.name).mkdir(exist_ok=True)
                (folder / path.parent.name / path.name).write_bytes(content.read())


def lock_of_the_day(package: str, version: str) -> Stack:
    catalog, releases = load_catalog(), read_releases([SHIPPED_RESULTS])
    timeline = Timeline(releases, catalog.plans)
    day = timeline.latest_day([(package, version)])
    spec = compose(timeline, {package: version}, of_the_day(timeline, catalog.plans.requires, day))
    assert spec
    return lock(f"{package}-{version}", spec, catalog, releases)


def measure() -> Iterator[str]:
    for package, version in SDISTS:
        stack = lock_of_the_day(package, version)
        with tempfile.TemporaryDirectory() as folder:
            unpack_examples(package, version, Path(folder))
            code = read_scripts([folder])
            found = code.findings({**stack.versions, "python": stack.python})
            certain = [each for each in found if each.certain]
            yield (
                f"{package} {version}: {len(code.files)} files, {len(certain)} findings,"
                f" {len(found) - len(certain)} warnings"
            )
            for each, error in zip(certain, errors(stack, list(map(_alone, certain))), strict=True):
                kind = "confirmed" if error.startswith(each.rule.error) else f"NOT ({error})"
                place = f"{Path(each.file).relative_to(folder)}:{each.line}"
                yield f"  {kind}: {place}: {each.rule.error}"


def _alone(finding: CodeFinding) -> str:
    """The use by itself, since the test around it needs the Hub or a GPU."""
    if found := re.search(r"cannot import name '(\w+)' from '([\w.]+)'", finding.rule.error):
        return f"from {found[2]} import {found[1]}"
    if found := re.search(r"(\w+)\.__init__\(\) got an unexpected .* '(\w+)'", finding.rule.error):
        package = finding.rule.packages[0]
        return f"from {package} import {found[1]}; {found[1]}({found[2]}=None)"
    return f"import runpy; runpy.run_path({finding.file!r}, run_name='__main__')"
