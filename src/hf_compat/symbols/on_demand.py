"""Reads releases that the shipped index lacks, and links one stack that holds them."""

from collections.abc import Collection, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path

from hf_compat import log
from hf_compat.catalog.tables import Catalog
from hf_compat.symbols import archives
from hf_compat.symbols.building import add_releases
from hf_compat.symbols.conflicts import write_conflicts
from hf_compat.symbols.index import Index, on_demand_file
from hf_compat.symbols.linking.groups import Groups
from hf_compat.symbols.linking.releases import Source
from hf_compat.symbols.settings import import_names, load_settings
from hf_compat.symbols.shelf import Shelf
from hf_compat.symbols.storage import Rows
from hf_compat.symbols.updating import open_shelf, shelve

_TIMEOUT = 15  # seconds for the index to answer: a question should not hang where there is none


def _shelved(package: str, version: str, roots: tuple[str, ...]) -> Shelf:
    shelf = open_shelf(package)
    if version not in shelf.versions():
        shelve(shelf, roots, [archives.find_archive(package, version, _TIMEOUT)], log.step)
    return shelf


def read_release(catalog: Catalog, package: str, version: str) -> None:
    """Afterwards `Index.has` it. A ToolError says why it could not be fetched."""
    with closing(_shelved(package, version, import_names(catalog)[package])) as shelf:
        add_releases(on_demand_file(package, version), shelf, [version], load_settings())


def link_stack(
    catalog: Catalog,
    index: Index,
    versions: Mapping[str, str],
    new: Collection[str],
    files: Mapping[str, Path],
) -> None:
    """Writes each group's conflicts with a `new` package. The shipped ones cover the rest."""
    names = import_names(catalog)

    def source(package: str, version: str) -> Source:
        opened = index.open(package, version)
        assert opened
        file, bit = opened

        @cache
        def rows(module: str) -> Rows:
            held = file.rows(module).items()
            return {name: [(1, each) for mask, each in found if mask & bit] for name, found in held}

        return Source([version], rows, lambda: _shelved(package, version, names[package]))

    sources = {package: source(package, version) for package, version in versions.items()}
    with closing(Groups(catalog, sources)) as groups:
        for group, path in files.items():
            found = [each for each in groups.link(group) if each.when.keys() & set(new)]
            write_conflicts(path, found)
