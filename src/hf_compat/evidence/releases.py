"""The index's facts about each package, kept so that answers need no network."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from hf_compat.evidence import envelope
from hf_compat.evidence.records import Release, Releases
from hf_compat.evidence.release_lists import joined

_RELEASES = msgspec.json.Decoder(Release)


def write_releases(store: Path, package: str, releases: Iterable[Release]) -> None:
    envelope.write(store / "releases" / f"{package}{envelope.SUFFIX}", releases)


def read_releases(stores: Iterable[Path]) -> Releases:
    found: dict[str, tuple[Release, ...]] = {}
    for store in stores:
        for path in envelope.files_in(store / "releases"):
            with envelope.reading(path) as body:
                releases = tuple(_RELEASES.decode_lines(body))
            found[path.stem] = joined(found.get(path.stem, ()), releases)
    return found
