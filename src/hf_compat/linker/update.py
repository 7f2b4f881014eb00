"""Links the indexed releases again, and those that are read on demand."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from hf_compat import log
from hf_compat.catalog.schema import Catalog
from hf_compat.index.conflicts import TASKS, group_file, write_conflicts
from hf_compat.index.extract import archives
from hf_compat.index.extract.source_cache import SourceCache
from hf_compat.index.extract.update import Log, add_releases, open_source_cache, shelve
from hf_compat.index.lookup import Index, on_demand_file
from hf_compat.index.manifest import read_manifest, write_manifest
from hf_compat.index.settings import import_names, load_entries, load_settings
from hf_compat.index.storage import PackageFile, Rows
from hf_compat.linker.groups import Groups
from hf_compat.linker.releases import Source
from hf_compat.names import look_up

_TIMEOUT = 15  # seconds for the index to answer: a question should not hang where there is none


def relink(folder: Path, catalog: Catalog, log: Log, only: Iterable[str] = ()) -> list[str]:
    """Links the stale groups, or `only` those, and names them. Each is stored at once."""
    manifest, names = read_manifest(folder), import_names(catalog)
    releases = {name: manifest.releases(name) for name in manifest.packages if name in names}
    digest = hashlib.sha256(repr((releases, load_settings(), load_entries())).encode()).hexdigest()[
        :12
    ]
    groups = [TASKS, *(name for name in catalog.neighbours if name in releases)]
    stale = [look_up("group", each, {each: each for each in groups}) for each in only]
    stale = stale or [each for each in groups if manifest.linked.get(each) != digest]

    def filled(package: str) -> SourceCache:
        shelf, wanted = open_source_cache(package), set(releases[package])
        if lacking := wanted - set(shelf.versions()):
            listed = [each for each in archives.list_archives(package) if each.version in lacking]
            shelve(shelf, names[package], listed, log)
        return shelf

    sources = {
        name: Source(versions, PackageFile(folder / f"{name}.zip").rows, partial(filled, name))
        for name, versions in releases.items()
    }
    with closing(Groups(catalog, sources)) as linker:
        for group in stale:
            log(f"linking {group}")
            write_conflicts(group_file(folder, group), linker.link(group))
            manifest = read_manifest(folder)
            manifest.linked = dict(sorted({**manifest.linked, group: digest}.items()))
            write_manifest(folder, manifest)
    return stale


def _shelved(package: str, version: str, roots: tuple[str, ...]) -> SourceCache:
    shelf = open_source_cache(package)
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
