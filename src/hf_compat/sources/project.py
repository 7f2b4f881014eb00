"""What a project says by itself: its [tool.compat] settings, and where its versions are."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec

from hf_compat.errors import UsageError
from hf_compat.sources.listings.any_file import parse_toml
from hf_compat.sources.text import read_text

_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "requirements.txt")
_DECLARATIONS = ("environment.yml", "environment.yaml", "pyproject.toml")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    model: str = "llama"
    tasks: tuple[str, ...] | str = ()
    variant: str | None = None
    framework: str | None = None
    python: str | None = None
    platform: str | None = None
    requirements: tuple[str, ...] | str = ()
    scripts: tuple[str, ...] | str = ()
    accept: Literal["likely"] | None = None
    keep: tuple[str, ...] | str = ()
    ignore: tuple[str, ...] | str = ()
    allow_untested: bool = False


def root() -> Path:
    """The nearest folder that lists packages, looking no higher than a repository's top."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if any((folder / name).is_file() for name in (*_LOCKS, *_DECLARATIONS)):
            return Path(os.path.relpath(folder))
        if (folder / ".git").exists() or folder == Path.home():
            break
    return Path()


def settings() -> Settings:
    path = root() / "pyproject.toml"
    if not path.is_file():
        return Settings()
    tools: Any = parse_toml(read_text(str(path)), str(path)).get("tool")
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


def default_input() -> tuple[list[str], str | None]:
    """A file, or else an environment. A lock comes first, and mere ranges after an environment."""
    if lock := _first(_LOCKS):
        return [lock], None
    if prefix := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return [], prefix
    if (root() / ".venv").is_dir():
        return [], str(root() / ".venv")
    declared = _first(_DECLARATIONS)
    return ([declared], None) if declared else ([], "python" if os.name == "nt" else "python3")


def _first(names: tuple[str, ...]) -> str | None:
    return next((str(root() / name) for name in names if (root() / name).is_file()), None)
