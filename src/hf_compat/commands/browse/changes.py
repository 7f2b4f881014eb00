"""What further runs have shown: what broke, what was mended, and which answers moved."""

from hf_compat.answers import Changes, Mending, Moved
from hf_compat.commands.browse import table
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.snapshot.exits import nearest_exits
from hf_compat.versions import ABSENT, parse_version


def changes(before: Evidence, after: Evidence) -> Changes:
    """Breakages are compared by their causes, since new runs can change their ranges."""
    old_errors = {each.cause for each in before.breakages}
    old_ends = [
        (each, package, _mended_in(before, each, package))
        for each in before.breakages
        for package in each.packages
    ]
    still_open = {
        (each.cause, package): each.releases_run[package][-1]
        for each, package, mend in old_ends
        if each.ranges[package] != ABSENT and package in each.releases_run and not mend
    }
    known_mends = {(each.cause, package, mend) for each, package, mend in old_ends}
    mended = (
        Mending(each.id, each.error, package, version)
        for each in after.breakages
        for package in each.packages
        if (last := still_open.get((each.cause, package)))
        and (version := _mended_in(after, each, package))
        and parse_version(version) > parse_version(last)
        and (each.cause, package, version) not in known_mends
    )
    pairs = zip(*(map(table.row, table.answers(known)) for known in (before, after)), strict=True)
    return Changes(
        new_stacks=len(after.stacks.keys() - before.stacks.keys()),
        broke=tuple(each for each in after.breakages if each.cause not in old_errors),
        mended=tuple(mended),
        moved=tuple(Moved(old, new) for old, new in pairs if old.headline != new.headline),
    )


def _mended_in(known: Evidence, breakage: Rule, package: str) -> str | None:
    return nearest_exits(known, breakage, package)[1]
