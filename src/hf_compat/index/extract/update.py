"""Brings the index up to date, reading only the releases that it lacks."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import msgspec

from hf_compat import locations
from hf_compat.catalog.schema import Catalog
from hf_compat.index import storage
from hf_compat.index.extract import archives
from hf_compat.index.extract.modules import Modules, module_paths
from hf_compat.index.extract.outline import REVISION, Outline, outline
from hf_compat.index.extract.source_cache import SourceCache
from hf_compat.index.manifest import Indexed, read_manifest, write_manifest
from hf_compat.index.records import Record
from hf_compat.index.settings import Settings, import_names, load_settings
from hf_compat.index.storage import PackageFile
from hf_compat.names import look_up
from hf_compat.versions import OR, ReleaseSet, parse_version

_OUTLINE = msgspec.msgpack.Decoder(Outline)
Log = Callable[[str], object]


def add_releases(
    path: Path, shelf: SourceCache, versions: list[str], settings: Settings, dense: bool = False
) -> None:
    """The versions must be on the shelf. What the file already holds is not read again."""
    old = storage.PackageFile(path) if path.is_file() else None
    releases = sorted({*versions, *(old.releases if old else ())}, key=parse_version)
    table: storage.Table = defaultdict(lambda: defaultdict(int))
    if old:
        _carry_over(old, releases, table)

    outlines: dict[str, Outline] = {}
    files: dict[tuple[str, str], int] = defaultdict(int)  # the releases that share a module's file
    first_seen: dict[tuple[str, str], list[tuple[str, Record]]] = {}
    for version in versions:
        listing, bit = shelf.listing(version), 1 << releases.index(version)
        outlines = _outlines(shelf, set(listing.files.values()), outlines, settings)
        paths = module_paths(listing.files, listing.others)
        modules = Modules(paths, {each: outlines[key] for each, key in listing.files.items()})
        for module, file in paths.items():
            if modules.stands_alone(module):
                key = (module, file + listing.files.get(file, ""))
                if key not in files:
                    first_seen[key] = list(modules.names(module).items())
                files[key] |= bit
            else:
                for row in modules.names(module).items():
                    table[module][row] |= bit
    for key, mask in files.items():
        rows = table[key[0]]
        for row in first_seen[key]:
            rows[row] |= mask
    storage.extend(path, releases, table, dense)


def _carry_over(old: storage.PackageFile, releases: list[str], table: storage.Table) -> None:
    bits = [1 << releases.index(version) for version in old.releases]
    moved: dict[int, int] = {}
    for module, rows in old.table().items():
        for row, mask in rows.items():
            if mask not in moved:
                moved[mask] = sum(bit for at, bit in enumerate(bits) if mask >> at & 1)
            table[module][row] = moved[mask]


def _outlines(
    shelf: SourceCache, keys: set[str], known: dict[str, Outline], settings: Settings
) -> dict[str, Outline]:
    options = settings.subclassed, (settings.model_types.rpartition(".")[2],)
    edition = f"{REVISION}.{zlib.crc32(repr(options).encode()):x}"
    found, fresh = {}, {}
    for key in keys:
        if key in known:
            found[key] = known[key]
        elif stored := shelf.outline(f"{edition}/{key}"):
            found[key] = _OUTLINE.decode(stored)
        else:
            found[key] = outline(shelf.text(key), *options)
            fresh[f"{edition}/{key}"] = msgspec.msgpack.encode(found[key])
    shelf.add_outlines(fresh)
    return found


def open_source_cache(package: str) -> SourceCache:
    return SourceCache(locations.cache() / "source", package)


def shelve(
    shelf: SourceCache, roots: tuple[str, ...], wanted: list[archives.Archive], log: Log
) -> None:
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
        with closing(open_source_cache(package)) as shelf:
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
