"""Brings the index up to date, reading only the releases that it lacks."""

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.tables import Catalog
from hf_compat.names import look_up
from hf_compat.symbols import archives
from hf_compat.symbols.building import add_releases
from hf_compat.symbols.manifest import Indexed, read_manifest, write_manifest
from hf_compat.symbols.settings import import_names, load_settings
from hf_compat.symbols.shelf import Shelf
from hf_compat.symbols.storage import PackageFile
from hf_compat.versions import OR, ReleaseSet

Log = Callable[[str], object]


def open_shelf(package: str) -> Shelf:
    return Shelf(locations.cache() / "source", package)


def shelve(shelf: Shelf, roots: tuple[str, ...], wanted: list[archives.Archive], log: Log) -> None:
    have = shelf.versions()
    if missing := [each for each in wanted if each.version not in have]:
        keys = shelf.keys()
        for archive in missing:
            log(f"fetching {shelf.package} {archive.version}")
            contents = archives.fetch(archive, roots, keys.__contains__)
            shelf.add(archive.version, contents)
            keys |= set(contents.texts)


def update_index(folder: Path, catalog: Catalog, only: Iterable[str], log: Log) -> list[str]:
    """Names the releases that were added. Each package is stored as soon as it is read."""
    added, names, settings = [], import_names(catalog), load_settings()
    for package in [look_up("package", e, {e: e for e in names}) for e in only] or names:
        roots = names[package]
        manifest, path = read_manifest(folder), folder / f"{package}.zip"
        known = manifest.packages[package].releases if package in manifest.packages else {}
        new = [each for each in archives.list_archives(package) if each.version not in known]
        if not new:
            continue
        with closing(open_shelf(package)) as shelf:
            shelve(shelf, roots, new, log)
            log(f"indexing {len(new)} releases of {package}")
            add_releases(
                path, shelf, [each.version for each in new], settings, package in catalog.neighbours
            )
        days = {**known, **{each.version: each.day for each in new}}
        file, manifest = PackageFile(path), read_manifest(folder)
        manifest.packages[package] = Indexed(
            tuple(root for root in dict.fromkeys(roots) if file.rows(root)),
            {version: days.get(version, "") for version in file.releases},
        )
        if settings.model_types.partition(".")[0] in roots:
            manifest.model_types = _model_types(file, settings.model_types)
        write_manifest(folder, manifest)
        added += [f"{package} {each.version}" for each in new]
    return added


def _model_types(file: PackageFile, table: str) -> dict[str, str]:
    """Later releases fill the table in several modules of its package."""
    masks: dict[str, int] = {}
    for module in file.modules(table.rsplit(".", 2)[0]):
        for name, rows in file.rows(module).items():
            if key := name.partition("[")[2][:-1]:
                masks[key] = masks.get(key, 0) | sum(mask for mask, _ in rows)
    having = {
        key: {each for at, each in enumerate(file.releases) if masks[key] >> at & 1}
        for key in sorted(masks)
    }
    return {
        key: OR.join(ReleaseSet(file.releases, each).specifiers(open_below=False))
        for key, each in having.items()
    }
