"""Where the shipped data, the user's own results and the caches live."""

import os
from pathlib import Path

import platformdirs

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
    """What `compat update` fetched, if it has."""
    pointer = published_pointer()
    if not pointer.is_file():
        return []
    return [pointer.parent / pointer.read_text(encoding="utf-8", errors="replace").strip()]


def default_stores() -> list[Path]:
    """New results go to the last."""
    return [SHIPPED_RESULTS, *published_results(), user_results()]


def cache() -> Path:
    return _folder("COMPAT_CACHE", platformdirs.user_cache_dir("hf-compat"))


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
