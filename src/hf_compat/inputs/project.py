"""What a project says by itself: its [tool.compat] settings, and where its versions are."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from hf_compat.environment import Target
from hf_compat.errors import UsageError
from hf_compat.inputs.host import active_python, current_platform, folders_upward
from hf_compat.inputs.requirement_files import declarations
from hf_compat.inputs.requirement_files.any_file import parse_toml, read_alone
from hf_compat.inputs.text import read_text

_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "Pipfile.lock", "requirements.txt")
_DECLARATIONS = ("environment.yml", "environment.yaml", *declarations.OF_A_PROJECT, "Dockerfile")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    model: str | None = None
    tasks: tuple[str, ...] | str = ()
    variant: str | None = None
    framework: str | None = None
    python: str | None = None
    platform: str | None = None
    requirements: tuple[str, ...] | str = ()
    scripts: tuple[str, ...] | str = ()
    extras: tuple[str, ...] | str = ()
    groups: tuple[str, ...] | str = ()
    accept: Literal["likely"] | None = None
    keep: tuple[str, ...] | str = ()
    ignore: tuple[str, ...] | str = ()
    allow_untested: bool = False


def root() -> Path:
    """The nearest folder that lists packages, looking no higher than a repository's top."""
    # A Dockerfile often lies in a folder of its own, below the project's top.
    for names in ((*_LOCKS, *_DECLARATIONS[:-1]), _DECLARATIONS[-1:]):
        for folder in folders_upward(Path()):
            if any(declarations.present(folder, names)):
                return Path(os.path.relpath(folder))
    return Path()


def settings() -> Settings:
    path = root() / "pyproject.toml"
    if not path.is_file():
        return Settings()
    text = read_text(str(path))
    tools: Any = parse_toml(text, str(path)).get("tool") if "compat" in text else None
    try:
        found = msgspec.convert(
            tools.get("compat", {}) if isinstance(tools, dict) else {}, Settings
        )
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: [tool.compat]: {error}") from error
    return msgspec.structs.replace(
        found, requirements=_from_root(found.requirements), scripts=_from_root(found.scripts)
    )


def _from_root(paths: tuple[str, ...] | str) -> tuple[str, ...]:
    return tuple(str(root() / each) for each in ([paths] if isinstance(paths, str) else paths))


def has_among(files: Sequence[str]) -> bool:
    """Whether the files are left to the project, or one is its own lock or declaration."""
    names = {*_LOCKS, *declarations.OF_A_PROJECT} - {"requirements.txt", "requirements.in"}
    paths = (Path(each).resolve() for each in files)
    return not files or any(e.name in names and e.parent == root().resolve() for e in paths)


def default_input(files_first: bool = False) -> tuple[list[str], str | None]:
    """A file, or else an environment. A lock comes first, and mere ranges after an environment.

    An environment counts only if it holds a tracked library: under pre-commit, pipx or uvx the
    active one is compat's own. And a commit holds files, so under pre-commit they come first.
    """
    if lock := next(declarations.present(root(), _LOCKS), None):
        return [lock], None
    libraries = _libraries()
    if files_first and (declared := _declaration(libraries, strict=False)):
        return [declared], None
    if os.environ.get("PRE_COMMIT") and (declared := _declaration(libraries, strict=True)):
        return [declared], None
    if found := own_environment():
        return [], found
    if declared := _declaration(libraries, strict=False):
        return [declared], None
    if found := _environment(["python" if os.name == "nt" else "python3"], libraries):
        return [], found
    raise UsageError(
        "found no versions to check: no file here lists packages, and the active environment has "
        "none of the packages that compat tracks. Give -r FILE or --env PYTHON."
    )


def lists_among(files: Sequence[str]) -> list[str]:
    """The requirements files that name a library, but for the one that a bare `check` reads."""
    if missing := next((each for each in files if not os.path.exists(each)), None):
        raise UsageError(f"there is no file {missing}.")
    default = next(declarations.present(root(), _LOCKS), "")
    named = (e for e in files if re.search(r"(^|[/\\])requirements.*\.(txt|in)$", e))
    return [
        each
        for each in named
        if os.path.realpath(each) != os.path.realpath(default)
        and not (each.endswith(".in") and os.path.exists(f"{each[:-3]}.txt"))
        and _declaration(_libraries(), True, (os.path.abspath(each),))
    ]


def has_own_list() -> bool:
    return bool(
        settings().requirements or _declaration(_libraries(), True, (*_LOCKS, *_DECLARATIONS))
    )


def uses_libraries() -> bool:
    """Whether a file that lists the project's packages, or a script at its top, has one."""
    top, libraries = root(), _libraries()
    if top.resolve() == Path.home():
        return False
    imported = rf"(?m)^(import|from) ({'|'.join(libraries)})\b"
    scripts = (str(each) for each in top.glob("*.py") if each.is_file())
    return bool(_declaration(libraries, True, (*_LOCKS, *_DECLARATIONS))) or any(
        re.search(imported, read_text(each)) for each in scripts
    )


def own_environment() -> str | None:
    """The active one or the project's, if it holds a tracked library."""
    active = (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))
    return _environment((*active, str(root() / ".venv"), str(root() / "venv")), _libraries())


def _libraries() -> list[str]:
    from hf_compat.catalog.loading import load_catalog

    return [name for name, each in load_catalog().packages.items() if each.role != "support"]


def _environment(candidates: Iterable[str | None], libraries: list[str]) -> str | None:
    from hf_compat.inputs.requirement_files import installed

    for each in filter(None, candidates):
        with suppress(UsageError):
            if installed.has_any(installed.interpreter(each), libraries):
                return each
    return None


def _declaration(
    libraries: list[str], strict: bool, names: tuple[str, ...] = _DECLARATIONS
) -> str | None:
    """The first that lists a library or, unless `strict`, the likeliest of the rest."""
    target, ranks = Target(active_python(), current_platform()), {}
    for path in declarations.present(root(), names):
        try:
            listing = read_alone(read_text(path), path, target, libraries)
        except UsageError:
            ranks[path] = 2  # reading it again will say why
            continue
        if any(each.name in libraries for each in listing.entries):
            return path
        if listing.entries or listing.options.as_flags():
            ranks[path] = 1 if listing.entries else 3
    return None if strict else min(ranks, key=ranks.__getitem__, default=None)
