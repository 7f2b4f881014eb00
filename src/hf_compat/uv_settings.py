"""The part of a user's uv settings that says where packages come from and where they are kept.

The rest would change what is locked, how it is printed or where it is installed.
"""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from hf_compat.errors import ToolError

# A refusal to build source packages is a safety measure, so it stays too.
_KEPT_KEYS = re.compile(
    r"index|(extra-)?index-url|no-index|find-links|index-strategy|keyring-provider|offline"
    r"|no-cache|cache-dir|link-mode|native-tls|system-certs|allow-insecure-host|(https?|no)-proxy"
    r"|concurrent-.*|(python|pypy)-(preference|downloads.*|install-mirror)"
    r"|no-build(-package)?|only-binary"
)
_DROPPED_VARIABLES = re.compile(
    r"VIRTUAL_ENV|UV_((BUILD_)?CONSTRAINT|OVERRIDE|EXCLUDE.*|RESOLUTION|PRERELEASE.*|FORK_STRATEGY"
    r"|TORCH_BACKEND|(SYSTEM_)?PYTHON|VENV_.*|REQUIRE_.*HASHES|NO_BINARY.*|NO_BUILD_ISOLATION"
    r"|CONFIG_FILE|NO_CONFIG|ISOLATED|PROJECT|WORKING_DIR.*)"
)
_PATH_VARIABLES = re.compile(r"UV_\w+_DIR|SSL_(CERT_FILE|CLIENT_CERT)|NETRC")
# Each of these lists folders or URLs, with this between them.
_LOCATION_VARIABLES = {
    "UV_FIND_LINKS": ",",
    **dict.fromkeys(("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"), " "),
}
_NAME = r"^[\w.-]+="  # an index may be given as name=url
_LOCATION_KEYS = ("index", "url", "index-url", "extra-index-url", "find-links")


def variables() -> dict[str, str]:
    """The environment for a uv that runs in another folder."""
    kept = {k: v for k, v in os.environ.items() if not _DROPPED_VARIABLES.fullmatch(k)}
    for name, value in kept.items():
        if value and _PATH_VARIABLES.fullmatch(name):
            kept[name] = os.path.abspath(value)
        elif between := _LOCATION_VARIABLES.get(name):
            kept[name] = between.join(_located(e, Path.cwd()) for e in value.split(between))
    return kept


def document() -> bytes:
    """A uv.toml to use in place of those that uv would find."""
    settings = _settings()
    return msgspec.toml.encode(settings) if settings else b""


def is_offline() -> bool:
    """Then uv locks from its cache, without a word."""
    if os.environ.get("UV_OFFLINE"):
        return _is_on("UV_OFFLINE")
    return _settings().get("offline") is True


def default_index() -> str:
    """A URL or a folder. Empty where the user names none."""
    own, settings = variables(), _settings()
    listed = (each.get("url") for each in settings.get("index", ()) if each.get("default"))
    named = (
        *map(own.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL")),
        settings.get("pip", {}).get("index-url"),
        *listed,
        settings.get("index-url"),
        own.get("PIP_INDEX_URL"),
    )
    return re.sub(_NAME, "", next(filter(None, named), ""))


def _settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for path in _files():
        try:
            found = msgspec.toml.decode(path.read_bytes())
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot read uv's settings in {path}: {error}") from error
        settings = _merged(settings, _kept(found, path.absolute().parent))
    return settings


def _files() -> list[Path]:
    """The user's, then the system's."""
    get = os.environ.get
    if named := get("UV_CONFIG_FILE"):
        return [Path(named).expanduser()]
    if _is_on("UV_NO_CONFIG"):
        return []
    if os.name == "nt":
        own, shared = [get("APPDATA")], [get("PROGRAMDATA")]
    else:
        own = [get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")]
        shared = [*(get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    levels = [own] if _is_on("UV_NO_SYSTEM_CONFIG") else [own, shared]
    paths = ([Path(folder, "uv", "uv.toml") for folder in level if folder] for level in levels)
    return [path for level in paths for path in [*filter(os.path.isfile, level)][:1]]


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "t", "true", "on")


def _kept(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    kept = _anchored({k: v for k, v in table.items() if _KEPT_KEYS.fullmatch(k)}, folder)
    if isinstance(kept.get("cache-dir"), str):  # this one is relative to where uv is run
        kept["cache-dir"] = os.path.abspath(kept["cache-dir"])
    if isinstance(table.get("pip"), dict):
        kept["pip"] = _kept(table["pip"], folder)
    return dict(kept)


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {k: _anchored(v, folder) if k in _LOCATION_KEYS else v for k, v in value.items()}
    if isinstance(value, list):
        return [_anchored(each, folder) for each in value]
    return _located(value, folder) if isinstance(value, str) else value


def _located(location: str, folder: Path) -> str:
    path = re.sub(_NAME, "", location)
    is_folder = path and "://" not in path and os.path.exists(folder / path)
    return location.removesuffix(path) + str(folder / path) if is_folder else location


def _merged(first: Any, second: Any) -> Any:
    """As uv does: lists are joined, and otherwise the first decides."""
    if isinstance(first, dict) and isinstance(second, dict):
        return second | {k: _merged(v, second[k]) if k in second else v for k, v in first.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else first
