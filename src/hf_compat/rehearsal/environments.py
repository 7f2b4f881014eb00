"""The environment that a rehearsal runs in: the user's own, or one installed from their file."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from hf_compat import locations
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment, Target
from hf_compat.errors import ToolError
from hf_compat.inputs.host import current_platform
from hf_compat.inputs.requirement_files import installed
from hf_compat.inputs.requirement_files.entries import canonical
from hf_compat.rehearsal.sandbox import copied
from hf_compat.runner import uv
from hf_compat.runner.uv_lock import as_pins
from hf_compat.versions import SOURCE_LABEL, parse_version

KEPT_ENVIRONMENTS = 8  # their files are links into uv's cache, so each takes little room


class Ready(NamedTuple):
    interpreter: str
    python: str
    versions: dict[str, str]
    lacks_project: bool = False  # compat installed it, without the project's own package
    left_out: tuple[str, ...] = ()
    own_packages: Path | None = None  # built from repositories and folders; they come first


def as_it_is(interpreter: str) -> Ready:
    python = installed.interpreter(interpreter)
    entries = installed.read(python, Target(python.python, current_platform())).entries
    versions = {
        e.name: e.pin if SOURCE_LABEL in e.pin else parse_version(e.pin).public
        for e in entries
        if e.pin
    }
    return Ready(python.path, python.python, versions)


def for_versions(catalog: Catalog, setup: Environment, progress: Callable[[str], None]) -> Ready:
    """Everything that the file lists, but for what needs a GPU or a repository to build."""
    parts = catalog.dependencies
    names = [
        e for e in {**setup.all_places, **setup.versions} if e and not parts.comes_with_torch(e)
    ]
    unbuilt = {e for e in names if e in parts.built_on_install or e in setup.from_source}
    pins = {name: setup.versions.get(name, "") for name in names if name not in unbuilt}
    ready = install(pins, setup.target.python, progress, exactly=setup.lists_untracked)
    return ready._replace(left_out=tuple(sorted(unbuilt)))


def install(
    pins: Mapping[str, str], python: str, progress: Callable[[str], None], exactly: bool = True
) -> Ready:
    """`exactly` keeps each pin even where it misses a bound, as a list of what is installed may."""
    lines = [f"{name}=={each}" if each else name for name, each in sorted(pins.items())]
    key = hashlib.sha256(repr((python, lines)).encode()).hexdigest()[:12]
    folder = locations.cache() / "rehearsal-environments" / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "ready").exists():
            progress(f"Installing {len(lines)} packages for Python {python}, apart from yours")
            shutil.rmtree(folder, ignore_errors=True)
            uv.run("venv", "--no-project", f"--python={uv.interpreter(python)}", folder)
            (folder / "pins.txt").write_text(
                "\n".join(as_pins({k: e for k, e in pins.items() if e}))
            )
            options = [f"--overrides={folder / 'pins.txt'}"] if exactly else []
            # `python -m venv` brings setuptools, so that lists leave it out.
            seeded = [] if "setuptools" in pins else ["setuptools<80"]
            uv.run(
                "pip",
                "install",
                "-r",
                "-",
                f"--python={folder}",
                *options,
                stdin="\n".join([*lines, *seeded]),
            )
        (folder / "ready").touch()
    _forget_oldest(folder.parent)
    return as_it_is(str(folder))._replace(lacks_project=True)


def with_sources(
    ready: Ready, sources: Sequence[str], scratch: Path, progress: Callable[[str], None]
) -> Ready:
    """They are kept apart from the environment. A folder is built in a copy of it."""
    target, failed = scratch / "site-packages", []
    for number, source in enumerate(sources):
        progress(f"Building {source}")
        is_folder = os.path.isdir(source)
        built = copied(Path(source), scratch / f"source-{number}") if is_folder else source
        options = ("--no-deps", f"--python={ready.interpreter}", f"--target={target}")
        try:
            uv.run("pip", "install", *options, *(["--no-cache"] if is_folder else []), built)
        except ToolError:
            failed.append("the project's own package" if source == os.curdir else source)
    # A pass with a changed copy of a library must not count for its release.
    names = (canonical(each.name) for each in metadata.distributions(path=[str(target)]))
    copies = {e: f"{ready.versions[e]}{SOURCE_LABEL}own" for e in names if e in ready.versions}
    left_out = (*ready.left_out, *failed)
    return ready._replace(versions=ready.versions | copies, left_out=left_out, own_packages=target)


def _forget_oldest(root: Path) -> None:
    markers = sorted(root.glob("*/ready"), key=lambda each: each.stat().st_mtime)
    for each in markers[:-KEPT_ENVIRONMENTS]:
        each.unlink()
        for folder in (each.parent, locations.cache() / "bytecode" / str(each.parent).lstrip("/")):
            shutil.rmtree(folder, ignore_errors=True)
