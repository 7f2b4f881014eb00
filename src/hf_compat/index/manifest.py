"""Which releases the index holds. It is small, so that most questions need nothing else."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from hf_compat import locations
from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.versions import SOURCE_LABEL

SHIPPED = locations.SHIPPED_RESULTS / "symbols"
_FILE = "manifest.json"


class Indexed(msgspec.Struct):
    modules: tuple[str, ...]
    releases: dict[str, str]  # the day of each, oldest version first


class Manifest(msgspec.Struct, dict=True):
    packages: dict[str, Indexed] = {}
    model_types: dict[str, str] = {}
    linked: dict[str, str] = {}  # for each group of conflicts, a digest of what it was made from

    def __post_init__(self) -> None:
        self._days: dict[str, tuple[list[str], list[str]]] = {}

    def releases(self, package: str) -> list[str]:
        return list(self.packages[package].releases) if package in self.packages else []

    def position(self, package: str, version: str) -> int | None:
        """A local label such as `+cu121` names another build of the same Python source."""
        if SOURCE_LABEL in version:
            return None
        releases, public = self.releases(package), version.partition("+")[0]
        spellings = (public, f"{public}.0", f"{public}.0.0", public.removesuffix(".0"))
        return next((releases.index(each) for each in spellings if each in releases), None)

    def contemporaries(self, package: str, version: str) -> dict[str, str]:
        """That release, and the newest of every other package on its day."""
        day, found = self.packages[package].releases.get(version) or "9", {}
        for name, indexed in self.packages.items():
            if name not in self._days:
                days, newest = [], "9"
                for each in reversed(
                    indexed.releases.values()
                ):  # a late backport is not the newest
                    days.append(newest := min(newest, each))
                self._days[name] = days[::-1], list(indexed.releases)
            days, releases = self._days[name]
            found[name] = releases[max(bisect_right(days, day) - 1, 0)]
        return {**found, package: version}


def read_manifest(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=Manifest)
    except FileNotFoundError:
        return Manifest()
    except (OSError, msgspec.DecodeError) as error:
        raise DataError(f"cannot read {folder / _FILE}: {error}") from error


def current_folder() -> Path:
    """The index that `compat update` fetched, unless the shipped one has since overtaken it."""
    fetched = [store / "symbols" for store in locations.published_results()]
    return fetched[0] if fetched and _is_ahead(fetched[0]) else SHIPPED


@cache
def _is_ahead(folder: Path) -> bool:
    ours, theirs = (read_manifest(each).packages for each in (SHIPPED, folder))
    has_all = (
        e in theirs and each.releases.keys() <= theirs[e].releases.keys()
        for e, each in ours.items()
    )
    return theirs != ours and all(has_all)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    manifest.packages = dict(sorted(manifest.packages.items()))
    write_atomically(folder / _FILE, msgspec.json.format(msgspec.json.encode(manifest), indent=1))


def runs(mask: int) -> Iterator[tuple[int, int]]:
    """The first and last position of each run of set bits."""
    while mask:
        lowest = mask & -mask
        above = (mask + lowest) & ~mask
        yield lowest.bit_length() - 1, above.bit_length() - 2
        mask &= -above
