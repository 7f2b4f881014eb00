import pytest
from mirror import Mirror
from support import CATALOG

from hf_compat.index.extract.update import update_index
from hf_compat.linker.update import relink


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with Mirror() as server:
        monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)
        monkeypatch.setenv("COMPAT_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


@pytest.fixture
def build(mirror, tmp_path):
    """Reads and links all that the mirror has, and gives the index's folder."""

    def build():
        packages = sorted({path.split("/")[1] for path in mirror.files})
        update_index(tmp_path / "index", CATALOG, packages, lambda _: None)
        relink(tmp_path / "index", CATALOG, lambda _: None)
        return tmp_path / "index"

    return build
