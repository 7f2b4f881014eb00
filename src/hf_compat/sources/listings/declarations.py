"""The files in which a project says what it needs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from hf_compat.environment import Listing, Target
from hf_compat.errors import UsageError
from hf_compat.sources.text import read_text
from hf_compat.versions import in_range

OF_A_PACKAGE = ("pyproject.toml", "setup.cfg", "setup.py")
# Those from which a lock is made.
OF_A_PROJECT = (*OF_A_PACKAGE, "Pipfile", "requirements.in")


def present(folder: Path, names: tuple[str, ...]) -> Iterator[str]:
    return (str(folder / name) for name in names if os.path.isfile(folder / name))


def of_project(
    folder: Path, target: Target, names: tuple[str, ...] = OF_A_PACKAGE
) -> Listing | None:
    """The first that can be read and lists something."""
    from hf_compat.sources.listings import any_file

    for path in present(folder, names):
        with suppress(UsageError):
            if (listing := any_file.read_alone(read_text(path), path, target, ())).entries:
                return listing
    return None


def with_ranges(listing: Listing, folder: Path) -> Listing:
    """Adds what the project in the folder asks for, which a fix must honour.

    A range that the listed version is outside of cannot be one that the list was made from.
    """
    if not (project := of_project(folder, listing.target, OF_A_PROJECT)):
        return listing
    pins = {each.name: each.pin for each in listing.entries}
    ranges = tuple(
        each.as_bound()
        for each in project.entries
        if each.versions
        and each.name in pins
        and (not pins[each.name] or in_range(pins[each.name], each.public_versions))
    )
    return replace(listing, bounds={**listing.bounds, "": ranges})
