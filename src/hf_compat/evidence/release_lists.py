"""Joining two stores' lists of one package's releases."""

from msgspec.structs import replace

from hf_compat.evidence.records import Release
from hf_compat.versions import parse_version


def joined(ours: tuple[Release, ...], theirs: tuple[Release, ...]) -> tuple[Release, ...]:
    """Lists carry no date of their own, so a yank in either stands. Oldest version first."""
    if not ours or ours == theirs:
        return theirs
    found = {each.version: each for each in ours}
    for each in theirs:
        had = found.get(each.version, each)
        fuller = max(had, each, key=lambda e: (e.depends is not None, e.requires is not None))
        found[each.version] = replace(
            fuller, yanked=had.yanked or each.yanked, wheels=each.wheels or had.wheels
        )
    return tuple(sorted(found.values(), key=lambda each: parse_version(each.version)))
