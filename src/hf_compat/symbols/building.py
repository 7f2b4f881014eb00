"""Adds releases to a package's index."""

import zlib
from collections import defaultdict
from pathlib import Path

import msgspec

from hf_compat.symbols import storage
from hf_compat.symbols.modules import Modules, module_paths
from hf_compat.symbols.outline import REVISION, Outline, outline
from hf_compat.symbols.records import Record
from hf_compat.symbols.settings import Settings
from hf_compat.symbols.shelf import Shelf
from hf_compat.versions import parse_version

_OUTLINE = msgspec.msgpack.Decoder(Outline)


def add_releases(
    path: Path, shelf: Shelf, versions: list[str], settings: Settings, dense: bool = False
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
    shelf: Shelf, keys: set[str], known: dict[str, Outline], settings: Settings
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
