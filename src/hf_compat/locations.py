"""Where the shipped data, the user's own results and the caches live."""

import os
from pathlib import Path

import platformdirs

from hf_compat.errors import DataError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data folders inside the package; a checkout keeps them at its top.
DATA = _PACKAGE if (_PACKAGE / "matrix").is_dir() else _PACKAGE.parents[1]
MATRIX = DATA / "matrix"
PROBES = DATA / "probes"
SHIPPED_RESULTS = DATA / "results"


def user_results() -> Path:
    return _folder("COMPAT_HOME", platformdirs.user_data_dir("hf-compat")) / "results"


def published_pointer() -> Path:
    return user_results().with_name("published") / "current"


def published_results() -> list[Path]:
    """What `compat update` fetched, if it has and the copy is still there."""
    pointer = published_pointer()
    if not pointer.exists():
        return []
    name = pointer.read_bytes().strip() if pointer.is_file() else b""
    if not (name.isalnum() and len(name) <= 64):
        raise DataError(f"{pointer} is damaged. Run compat update again, or delete it.")
    copy = pointer.with_name(name.decode())
    return [copy] if copy.is_dir() else []


def default_stores() -> list[Path]:
    """New results go to the last."""
    return [SHIPPED_RESULTS, *published_results(), user_results()]


def cache() -> Path:
    return _folder("COMPAT_CACHE", platformdirs.user_cache_dir("hf-compat"))


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
