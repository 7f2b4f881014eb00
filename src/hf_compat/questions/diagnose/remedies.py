"""From the causes that match to what the user should do, best first."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from hf_compat.answers import Fix, Match
from hf_compat.catalog.tables import Catalog
from hf_compat.environment import Environment
from hf_compat.questions.diagnose.joining import changes_in_words
from hf_compat.questions.diagnose.matching import Candidate
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.snapshot.causes import Cause
from hf_compat.snapshot.exits import exits_in_words, is_past_an_exit
from hf_compat.tracebacks import frames_in
from hf_compat.versions import ABSENT

_RULED_OUT, _POSSIBLE, _FITS = range(3)


def matches_of(
    catalog: Catalog,
    candidates: Sequence[Candidate],
    setup: Environment | None,
    fix_for: Callable[[Rule], Fix | None],
) -> tuple[list[Match], tuple[str, ...]]:
    """And the ids of those that the versions rule out."""
    fits = {each.id: _fit(each.cause, setup) for each in candidates}
    settled = {each.raised.line for each in candidates if fits[each.id] == _FITS}
    kept = [
        each
        for each in candidates
        if fits[each.id] == _FITS
        or (fits[each.id] == _POSSIBLE and not (each.raised.line in settled and _is_pinned(each)))
    ]
    ruled_out = tuple(each.id for each in candidates if each not in kept)
    # A message that merely explains itself gives way to a run that raised those very words.
    exact = {each.raised.line for each in kept if each.cause and each.strength[0] == 2}
    kept = [each for each in kept if each.strength[0] == 2 or each.raised.line not in exact]
    lines = {each.raised.headline: each.raised.line for each in reversed(kept)}
    first_seen = {each.raised.line: lines[each.raised.headline] for each in kept}

    def rank(each: Candidate) -> tuple[int, ...]:
        stacks = len(each.cause.stacks) if each.cause else 0
        wording, frames = each.strength
        place = (not each.raised.kind, -wording, first_seen[each.raised.line])
        return *place, -fits[each.id], -_counts_fit(catalog, each), -frames, -stacks

    matches: dict[object, Match] = {}
    for each in sorted(kept, key=rank):
        match = _match(catalog, each)
        # One fault may have several ranges. They are one answer.
        key = (match.error, match.kind, frozenset(match.packages) if _is_pinned(each) else match.id)
        if key in matches:
            matches[key] = replace(matches[key], implies=matches[key].implies + match.implies)
        elif each.cause and each.cause.breakage and (pins := fix_for(each.cause.breakage)):
            matches[key] = replace(match, pins=pins, fix=_pinned_fix(catalog, each.cause, pins))
        else:
            matches[key] = match
    return list(matches.values()), ruled_out


def _counts_fit(catalog: Catalog, candidate: Candidate) -> int:
    """For a pitfall of truncation, 1 if a part of something is missing, and otherwise -1."""
    pitfall = catalog.pitfalls.get(candidate.id)
    if not (pitfall and pitfall.cut_short):
        return 0
    counts = re.search(pitfall.cut_short, " ".join(candidate.raised.message.split()))
    kept, whole = map(int, counts.groups()) if counts else (0, 0)
    return 1 if 0 < kept < whole and whole % kept else -1


def _is_pinned(candidate: Candidate) -> bool:
    return bool(candidate.cause and candidate.cause.breakage)


def _fit(cause: Cause | None, setup: Environment | None) -> int:
    """Ranges hold only what was seen to fail, so merely lying outside one rules nothing out."""
    if not (cause and cause.breakage and setup):
        return _POSSIBLE
    breakage = cause.breakage
    known = [name for name in breakage.packages if setup.is_certain(name)]
    outside = [name for name in known if not breakage.covers(setup.versions, [name])]
    for name in outside:
        version = setup.versions.get(name)
        if (
            not version
            or breakage.ranges[name] == ABSENT
            or is_past_an_exit(version, cause.exits[name])
        ):
            return _RULED_OUT
    return _FITS if known and not outside else _POSSIBLE


def _match(catalog: Catalog, candidate: Candidate) -> Match:
    cause, raised = candidate.cause, candidate.raised
    match = Match(
        id=candidate.id,
        kind="message",
        remedy="pin",
        packages=(),
        summary="",
        fix="",
        error=raised.headline,
        line=raised.line,
        stacks=cause.stacks if cause else (),
    )
    if cause is None:
        message = catalog.messages[candidate.id]
        importers = (each.installed for each in reversed(frames_in(raised.before)))
        importer = next((e for e in importers if e and e not in message.packages), "the package")
        details = {"importer": importer, **candidate.details}
        named = [canonicalize_name(details["package"])] if "package" in details else []
        return replace(
            match,
            packages=(*named, *message.packages),
            upstream=message.source,
            basis="declared",
            summary=message.summary.format(**details),
            fix=message.fix.format(**details),
        )
    if cause.breakage is None:
        pitfall = catalog.pitfalls[cause.id]
        return replace(
            match,
            kind="pitfall",
            remedy=pitfall.remedy,
            packages=pitfall.packages,
            summary=pitfall.summary,
            fix=pitfall.fix or pitfall.text,
            sign=pitfall.sign,
        )
    breakage, probe = cause.breakage, catalog.probes[cause.breakage.checks[0].probe]
    culprits = {name: breakage.ranges[name] for name in breakage.packages}
    models = {check.model for check in breakage.checks}
    anyone = models & {"", ANY_MODEL} or probe.hazard
    moves = [e for name, exits in cause.exits.items() for e in exits_in_words(name, exits)]
    fix = f"Moving {', or '.join(moves)} was seen to work." if moves else ""
    summary = breakage.summary
    if summary == breakage.error:
        subject = probe.summary if probe.hazard else f"the {breakage.checks[0].probe} probe"
        summary = f"{subject} fails in this way with {_in_words(culprits)}"
    return replace(
        match,
        kind=breakage.kind,
        packages=breakage.packages,
        summary=summary,
        fix=" ".join(filter(None, (probe.hazard, fix)))
        or f"Move {' or '.join(culprits)} out of that range, and try `compat check --run`.",
        implies=(culprits,),
        sign=f"you have {_in_words(culprits)}"
        + (f", and {probe.summary}" if probe.hazard else "")
        + ("" if anyone else f", with {' or '.join(sorted(models))}"),
        upstream=breakage.upstream,
    )


def _pinned_fix(catalog: Catalog, cause: Cause, pins: Fix) -> str:
    assert cause.breakage
    hazard = catalog.probes[cause.breakage.checks[0].probe].hazard
    moves = changes_in_words(pins)
    return f"{hazard} Or move {moves}." if hazard else f"Move {moves}."


def _in_words(ranges: dict[str, str]) -> str:
    return " and ".join(f"no {e}" if held == ABSENT else e + held for e, held in ranges.items())


def why_no_match(ruled_out: Sequence[str], too_common: dict[str, str]) -> Iterator[str]:
    if ruled_out:
        yield (
            f"The error is that of {', '.join(ruled_out)}, which your versions rule out. "
            "Are they those of the environment that wrote the log?"
        )
    elif too_common:
        yield (
            "That message is too common to tell by itself: give the traceback above it too. "
            f"It has been seen in {', '.join(too_common)}."
        )
    else:
        yield "No error in the log is one that compat has seen."
    yield "`compat check --run` shows whether your versions work on a small model."
