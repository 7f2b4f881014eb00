"""Opens stores as evidence: the declared layer, the shipped runs, and the user's laid over them."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat import locations
from hf_compat.catalog.schema import Catalog, Model
from hf_compat.snapshot import cache
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.records import Device
from hf_compat.store.tables import Layer, Tables

if TYPE_CHECKING:
    from hf_compat.snapshot.causes import Cause

_CODE = Path(__file__).parents[1]
_COMPILING_CODE = ("", "catalog", "store", "index", "rules", "snapshot")
BUILT = _CODE / "built"  # only a wheel has it
PACKED_RUNS = BUILT / "runs.tar.xz"  # in a wheel, read only to publish them again
BUILT_FOR: Device = "cpu"


class ResultStore:
    def __init__(self, stores: Sequence[Path], device: Device) -> None:
        self.stores, self._device = stores, device
        self._tables, self._key = _declared()
        catalog = self._tables.get("catalog", Catalog)
        assert catalog is not None
        self.catalog = catalog
        others = list(stores)
        if others[:1] == [locations.SHIPPED_RESULTS]:
            self._lay_shipped(others.pop(0))
        if any(_has_files(store / each) for store in others for each in ("runs", "releases")):
            self._lay(others)
        self._evidence = Evidence(self._tables, catalog, device)
        self.releases = self._evidence.releases

    @property
    def own_store(self) -> Path:
        """Where new runs go."""
        return self.stores[-1]

    def reopened(self) -> "ResultStore":
        library = ResultStore(self.stores, self._device)
        library._use(self.catalog)
        return library

    def add_model(self, name: str, model: Model) -> None:
        self._use(replace(self.catalog, models={**self.catalog.models, name: model}))

    @property
    def models(self) -> set[str]:
        """Those that have results."""
        return {case.model for case in self._evidence.stacks.cases}

    @property
    def newest_evidence(self) -> date | None:
        return self._evidence.newest

    @property
    def locked_packages(self) -> frozenset[str]:
        return self._evidence.stacks.packages

    def evidence(self) -> Evidence:
        return self._evidence

    def causes(self) -> "list[Cause]":
        from hf_compat.snapshot.causes import Cause

        return list(self._tables.list("causes", Cause))

    def _use(self, catalog: Catalog) -> None:
        self.catalog, self._evidence = catalog, Evidence(self._tables, catalog, self._device)

    def _lay_shipped(self, store: Path) -> None:
        if self._device == BUILT_FOR and BUILT.is_dir():
            self._tables, self._key = _built("shipped", self._tables), f"{self._key} shipped"
        else:
            self._lay([store])

    def _lay(self, stores: Sequence[Path]) -> None:
        below, catalog = self._tables, self.catalog
        folders = [store / each for store in stores for each in ("runs", "releases")]
        name = repr((str(_CODE), self._device, [str(each.absolute()) for each in stores]))
        self._key = cache.fingerprint(folders, f"{self._key} {name}")
        self._tables = cache.remembered(
            name, self._key, below, lambda: _with_runs(below, catalog, stores, self._device)
        )


def build(folder: Path) -> None:
    """Writes the layers that a wheel carries, so that its first answer waits for nothing."""
    below = _compile_declared()
    catalog = below.get("catalog", Catalog)
    assert catalog is not None
    below.save(folder / "declared.sqlite")
    shipped = _with_runs(below, catalog, [locations.SHIPPED_RESULTS], BUILT_FOR)
    shipped.save(folder / "shipped.sqlite")

    import tarfile

    with tarfile.open(folder / PACKED_RUNS.name, "w:xz", preset=3) as packed:
        for path in sorted((locations.SHIPPED_RESULTS / "runs").glob("*.jsonl")):
            member = tarfile.TarInfo(f"runs/{path.name}")
            member.size = path.stat().st_size
            with path.open("rb") as file:
                packed.addfile(member, file)


def _has_files(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)  # reading it will name the trouble


def _declared() -> tuple[Tables, str]:
    if BUILT.is_dir():
        return _built("declared", None), cache.fingerprint([BUILT])
    read = ("releases", "symbols/conflicts")
    inputs = [locations.MATRIX, *(locations.SHIPPED_RESULTS / each for each in read)]
    key = cache.fingerprint([*(_CODE / each for each in _COMPILING_CODE), *inputs])
    return cache.remembered(str(_CODE), key, None, _compile_declared), key


_BUILT_LAYERS: dict[str, Tables] = {}


def _built(name: str, below: Tables | None) -> Tables:
    if name not in _BUILT_LAYERS:
        _BUILT_LAYERS[name] = Tables(below, Layer(BUILT / f"{name}.sqlite"))
    return _BUILT_LAYERS[name]


# The compiler is imported late, since an answer from compiled layers never needs it.


def _compile_declared() -> Tables:
    from hf_compat.catalog.loading import load_catalog
    from hf_compat.snapshot.compile import declared
    from hf_compat.store.files import read_releases

    return declared(load_catalog(), read_releases([locations.SHIPPED_RESULTS]))


def _with_runs(below: Tables, catalog: Catalog, stores: Sequence[Path], device: Device) -> Tables:
    from hf_compat.snapshot.compile import laid_over
    from hf_compat.store.files import read_releases, read_runs

    others = (each for each in stores if each != locations.SHIPPED_RESULTS)
    return laid_over(below, catalog, read_releases(others), read_runs(stores), device)
