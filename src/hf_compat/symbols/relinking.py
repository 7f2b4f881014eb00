"""Links the indexed releases again, where they or the entry points have changed."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from hf_compat.catalog.tables import Catalog
from hf_compat.names import look_up
from hf_compat.symbols import archives
from hf_compat.symbols.conflicts import TASKS, group_file, write_conflicts
from hf_compat.symbols.linking.groups import Groups
from hf_compat.symbols.linking.releases import Source
from hf_compat.symbols.manifest import read_manifest, write_manifest
from hf_compat.symbols.settings import import_names, load_entries, load_settings
from hf_compat.symbols.shelf import Shelf
from hf_compat.symbols.storage import PackageFile
from hf_compat.symbols.updating import Log, open_shelf, shelve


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

    def filled(package: str) -> Shelf:
        shelf, wanted = open_shelf(package), set(releases[package])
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
