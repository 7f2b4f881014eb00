"""From what a user's files list to what is known, absent and unknown."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Entry, Environment, Options, ParsedRequirements, Target
from hf_compat.errors import ToolError, UsageError
from hf_compat.store.records import Release
from hf_compat.store.timeline import Timeline
from hf_compat.versions import OR, SOURCE_LABEL, in_range, is_release, parse_version

# The libraries all need these. They sort early and late, so a list that was cut short lacks one.
SIGNS_OF_A_WHOLE_LIST = frozenset({"filelock", "typing-extensions"})
_BOUND = re.compile(r"([\w.-]+)([^;]*);?(.*)")


def joined(listings: Sequence[ParsedRequirements]) -> ParsedRequirements:
    kinds = {each.kind for each in listings}
    return ParsedRequirements(
        source=" and ".join(each.source for each in listings),
        kind=kinds.pop() if len(kinds) == 1 else "requirements",
        target=listings[-1].target,
        entries=tuple(entry for each in listings for entry in each.entries),
        notes=tuple(dict.fromkeys(note for each in listings for note in each.notes)),
        until=min((each.until for each in listings if each.until), default=None),
        overrides=tuple(one for each in listings for one in each.overrides),
        absent=frozenset().union(*(each.absent for each in listings)),
        options=Options.named(
            (extra for each in listings for extra in each.options.extras),
            (group for each in listings for group in each.options.groups),
        ),
        bounds={
            owner: tuple(line for each in listings for line in each.bounds.get(owner, ()))
            for owner in dict.fromkeys(owner for each in listings for owner in each.bounds)
        },
    )


def as_listed(
    listing: ParsedRequirements, catalog: Catalog, timeline: Timeline
) -> tuple[Environment, bool]:
    """The setup, and whether an installer has yet to choose some of its tracked versions."""
    check_options(listing)
    tracked = catalog.packages.keys()
    asked = [each for each in listing.entries if not each.only_constrains]
    names = {each.name for each in asked}
    versions = _versions(listing, names, timeline, catalog)
    unversioned = frozenset(names - versions.keys()) & tracked
    built = {each.name for each in asked if each.from_source}
    picked, seeded = set(catalog.dependencies.picked_by_backend), catalog.dependencies.seeded
    if listing.kind != "installed":
        for name in (picked & tracked) - names:
            versions |= _picked(name, catalog.dependencies.backend, listing, versions, timeline)

    releases = [timeline.release(name, versions[name]) for name in tracked if name in versions]
    required = {name for each in releases for name in _requires(each, listing.target)}
    closed = not (required - names - picked - {seeded} or unversioned - built)
    whole = closed and (listing.kind == "lock" or names >= SIGNS_OF_A_WHOLE_LIST)
    lists_untracked = whole or listing.kind == "installed"
    if listing.kind == "requirements" and closed and not whole:
        # With nothing else in the file, no other tracked package can come along.
        told = all(each and each.requires is not None for each in releases)
        whole = told and names <= tracked and not built and not any(e.extras for e in asked)

    unknown = set(unversioned)
    if not whole and listing.kind != "installed":
        unknown |= tracked - versions.keys() - listing.absent
    elif seeded not in names and listing.kind == "requirements":
        # pip freeze leaves it out before Python 3.12, and so does pip-compile.
        old = parse_version(listing.target.python).minor < 12
        unknown |= {seeded} if old or seeded in required else set()
    places = {each.name: each.place for each in (*listing.entries[::-1], *asked[::-1])}
    setup = Environment(
        source=listing.source,
        target=listing.target,
        versions=versions,
        unknown=frozenset(unknown),
        unversioned=frozenset(unversioned),
        places={name: places[name] for name in tracked if name in places},
        notes=listing.notes,
        refusal=_contradiction(listing.entries, versions, catalog),
        lists_untracked=lists_untracked,
        all_places=places,
        bounds=_bounds(listing),
        builds=_builds(listing.entries, versions),
        is_installed=listing.kind in ("installed", "pasted"),
        from_source=frozenset(built),
        overridden=frozenset((scope, each.name) for scope, each in listing.overrides),
        pinned=frozenset(each.name for each in asked if each.pin),
    )
    return setup, listing.kind == "requirements" and not whole and not setup.refusal


def completed(
    setup: Environment, listing: ParsedRequirements, resolved: dict[str, str], left_out: list[str]
) -> Environment:
    """With what an installer would choose."""
    built = {each.name for each in listing.entries if each.from_source}
    chosen = {name: version for name, version in resolved.items() if name not in built}
    asked = {each.name for each in listing.entries if not each.only_constrains}
    filled = setup.moved({**chosen, **{k: v for k, v in setup.versions.items() if k in asked}})
    # uv may have chosen from the gap between two alternatives.
    outside = {
        each.name
        for each in listing.entries
        if OR in each.versions and not in_range(chosen.get(each.name), each.public_versions)
    } & chosen.keys()
    filled = replace(
        filled,
        versions={name: each for name, each in filled.versions.items() if name not in outside},
        unversioned=filled.unversioned | (outside & setup.unversioned),
    )
    notes = [*setup.notes, "Versions that are not pinned are those that uv would install today."]
    if unseen := sorted({*left_out, *(name or "." for name in built)}):
        notes.append(
            f"It did not look into {', '.join(unseen[:10])}, which may need other versions."
        )
    return replace(
        filled,
        unknown=filled.unversioned | (outside & setup.unknown),
        notes=tuple(notes),
        lists_untracked=not unseen,
    )


def uncompleted(setup: Environment, tracked: Iterable[str], error: ToolError) -> Environment:
    """Where uv cannot help, as when offline: the pins are checked, and the rest is unknown."""
    if not any(name in setup.versions for name in tracked):
        raise ToolError(f"cannot work out what {setup.source} would install: {error}") from error
    note = "uv could not work out what these pins bring along, so only they were checked."
    return replace(setup, notes=(*setup.notes, note))


def check_options(listing: ParsedRequirements) -> None:
    target, offered = listing.target, listing.options
    missing = Options.named(target.extras - {*offered.extras}, target.groups - {*offered.groups})
    if flags := missing.as_flags():
        has = offered.as_flags() or "no extras or groups to choose from"
        raise UsageError(f"{flags} is not in {listing.source}, which has {has}.")


def _requires(release: Release | None, target: Target) -> dict[str, str]:
    lines = filter(None, map(_BOUND.match, (release and release.requires) or ()))
    return {each[1]: each[2] for each in lines if target.meets(each[3])}


def _bounds(listing: ParsedRequirements) -> dict[str, tuple[str, ...]]:
    asked = (e.as_bound() for e in listing.entries if e.versions and not e.pin)
    own = (e for e in (*listing.bounds.get("", ()), *asked) if not re.search(r"==[^,*]+(,|$)", e))
    found = {**listing.bounds, "": tuple(dict.fromkeys(own))}
    return {owner: lines for owner, lines in found.items() if lines}


def _versions(
    listing: ParsedRequirements, names: set[str], timeline: Timeline, catalog: Catalog
) -> dict[str, str]:
    versions: dict[str, str] = {}
    built = {each.name for each in listing.entries if each.from_source}
    for entry in listing.entries:
        if entry.name not in names or not (exact := entry.pin):
            continue
        try:
            version = parse_version(exact)
        except ValueError as error:
            raise UsageError(f"{entry.place}: {exact!r} is not a version.") from error
        spelt = str(version) if SOURCE_LABEL in exact else version.public
        if entry.from_source:
            spelt = f"{version.public}{SOURCE_LABEL}unseen"
        elif entry.name in built:
            continue
        elif entry.name in catalog.packages and is_release(spelt):
            spelt = timeline.spelling(entry.name, spelt)
        first = versions.setdefault(entry.name, spelt)
        if first != spelt and listing.kind != "requirements" and entry.name in catalog.packages:
            raise UsageError(
                f"{entry.place}: {entry.name} is listed as both {first} and {spelt}. "
                "Export or list the one environment that you install, and check that."
            )
    return versions


def _builds(entries: Sequence[Entry], versions: dict[str, str]) -> dict[str, str]:
    labelled = (e for e in entries if "+" in e.pin and SOURCE_LABEL not in e.pin)
    return {e.name: e.pin.partition("+")[2].lower() for e in labelled if e.name in versions}


def _picked(
    name: str,
    backend: str,
    listing: ParsedRequirements,
    versions: dict[str, str],
    timeline: Timeline,
) -> dict[str, str]:
    """Lists often leave triton to torch, as compat's own do. Only CUDA builds bring it."""
    if any(
        e.name == backend and re.search(r"\+(cpu|rocm|xpu)", e.versions) for e in listing.entries
    ):
        return {}
    release = timeline.release(backend, versions.get(backend, ""))
    if (bound := _requires(release, listing.target).get(name)) is None:
        return {}
    known = (each.version for each in reversed(timeline.releases.get(name, ())))
    newest = next((each for each in known if in_range(each, bound)), None)
    return {name: newest} if newest else {}


def _contradiction(entries: Sequence[Entry], versions: dict[str, str], catalog: Catalog) -> str:
    for entry in entries:
        version = versions.get(entry.name) if entry.name in catalog.packages else None
        if version and is_release(version) and not in_range(version, entry.public_versions):
            asked = f"{entry.place} asks for {entry.name}{entry.versions}"
            return f"{asked}, and another line for {version}"
    return ""
