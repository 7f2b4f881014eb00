import os

import pytest
from hypothesis import settings
from served import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Without bytecode, each of the tests' many commands would compile the source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(items):
    """The slow files go first, so that neither worker is left alone with one at the end."""
    slow = {each.path for each in items if each.get_closest_marker("stack")}
    items.sort(key=lambda each: each.path not in slow)


@pytest.fixture(autouse=True)
def away_from_the_users_setup(monkeypatch, tmp_path):
    monkeypatch.setenv("COMPAT_HOME", str(tmp_path / "home"))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def offline_uv(monkeypatch, tmp_path):
    monkeypatch.setenv("UV_OFFLINE", "1")
    # Offline, uv would lock whichever releases other tests left in its cache.
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with serving(COMPAT_HOME=str(tmp_path_factory.mktemp("home"))) as url:
        yield url
