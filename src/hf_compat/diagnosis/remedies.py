"""From the causes that match to what the user should do, best first."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from hf_compat.answers import Fix, Match
from hf_compat.catalog.schema import Catalog, Message
from hf_compat.diagnosis.matching import Candidate
from hf_compat.diagnosis.moves import as_rule, out_of, with_moves, with_pins
from hf_compat.diagnosis.symbol_errors import parse
from hf_compat.environment import Environment
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.snapshot.causes import Cause
from hf_compat.snapshot.exits import is_past_an_exit
from hf_compat.tracebacks import frames_in
from hf_compat.verdict.remedies import install_line
from hf_compat.versions import ABSENT, NOT

_RULED_OUT, _POSSIBLE, _FITS = range(3)


def matches_of(
    catalog: Catalog,
    candidates: Sequence[Candidate],
    setup: Environment | None,
    fix_for: Callable[[Rule], Fix | None],
) -> tuple[list[Match], tuple[str, ...]]:
    """And the ids of those that the versions rule out."""
    fits = {e.id: _POSSIBLE if _is_undated(e) else _fit(e.cause, setup) for e in candidates}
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
    # So does a warning, to a run's error that blames the same package.
    blamed = {
        name for e in kept if e.cause and e.cause.breakage for name in e.cause.breakage.packages
    }
    kept = [
        each
        for each in kept
        if each.cause or each.raised.kind or blamed.isdisjoint(catalog.messages[each.id].packages)
    ]
    lines = {each.raised.headline: each.raised.line for each in reversed(kept)}
    first_seen = {each.raised.line: lines[each.raised.headline] for each in kept}

    def rank(each: Candidate) -> tuple[int, ...]:
        stacks = len(each.cause.stacks) if each.cause else 0
        wording, frames = each.strength
        place = (not each.raised.kind, -wording, first_seen[each.raised.line])
        return *place, -fits[each.id], -_counts_fit(catalog, each), -frames, -stacks

    matches: dict[object, Match] = {}
    for each in sorted(kept, key=rank):
        match = _match(catalog, each, fix_for)
        # One fault may have several ranges. They are one answer.
        key = (match.error, match.kind, frozenset(match.packages) if _is_pinned(each) else match.id)
        if key in matches:
            matches[key] = replace(matches[key], implies=matches[key].implies + match.implies)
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


def _match(catalog: Catalog, candidate: Candidate, fix_for: Callable[[Rule], Fix | None]) -> Match:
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
        return _of_message(catalog.messages[candidate.id], candidate, match, fix_for)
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
    breakage, advice = cause.breakage, _advice(catalog, candidate)
    culprits = {name: breakage.ranges[name] for name in breakage.packages}
    models = {check.model for check in breakage.checks}
    anyone = models & {"", ANY_MODEL} or advice
    summary = breakage.summary
    if summary == breakage.error or " crashes with " in summary:
        case = breakage.checks[0]
        own = "" if anyone else f" of {case.model}"
        checks = catalog.probes[case.probe].summary
        summary = f"with {_in_words(culprits)}, the {case.probe} probe{own} crashes ({checks})"
    match = replace(
        match,
        kind=breakage.kind,
        packages=breakage.packages,
        summary=summary,
        fix=advice,
        implies=(culprits,),
        sign=f"you have {_in_words(culprits)}"
        + ("" if anyone else f", with {' or '.join(sorted(models))}"),
        upstream=breakage.upstream,
    )
    if _is_undated(candidate):
        summary = f"your {breakage.packages[0]} does not take an argument that it is given here"
        return replace(match, summary=summary, implies=())
    return with_pins(_with_exits(catalog, cause, breakage, match), fix_for(breakage), before=advice)


def _with_exits(catalog: Catalog, cause: Cause, rule: Rule, match: Match) -> Match:
    costly = catalog.dependencies.backend
    if moves := out_of(cause.exits, costly):
        return with_moves(match, rule, moves, "Moving {} was seen to work.")
    unproven = "Try moving {}: no run has failed so there, though none has passed either."
    return with_moves(match, rule, out_of(cause.borders, costly), unproven)


def _of_message(
    message: Message, candidate: Candidate, match: Match, fix_for: Callable[[Rule], Fix | None]
) -> Match:
    importers = (each.installed for each in reversed(frames_in(candidate.raised.before)))
    others = (each for each in importers if each and each not in message.packages)
    details = {"importer": next(others, "a package that you import"), **candidate.details}
    named = [canonicalize_name(details["package"])] if "package" in details else []
    needs = {
        str(canonicalize_name(name.format(**details))): versions.format(**details)
        for name, versions in message.needs.items()
    }
    match = replace(
        match,
        remedy=message.remedy,
        packages=(*named, *message.packages),
        upstream=message.source,
        basis="declared",
        summary=message.summary.format(**details),
        fix=message.fix.format(**details),
        install=install_line(needs) if needs else message.command,
    )
    if not (needs and all(map(_is_a_specifier, needs.values()))):
        return replace(match, install=message.command)
    pins = fix_for(as_rule(match, {name: NOT + each for name, each in needs.items()}))
    return with_pins(match, pins)


def _is_a_specifier(text: str) -> bool:
    try:
        return bool(SpecifierSet(text))
    except InvalidSpecifier:
        return False


def _advice(catalog: Catalog, candidate: Candidate) -> str:
    """What a hazard's probe says to do, other than moving a package."""
    breakage = candidate.cause.breakage if candidate.cause else None
    return catalog.probes[breakage.checks[0].probe].hazard if breakage else ""


def _is_undated(candidate: Candidate) -> bool:
    """Whether its runs met another name, so that their versions say nothing of this one."""
    breakage = candidate.cause.breakage if candidate.cause else None
    error = parse(candidate.raised.message) if candidate.is_alike else None
    return bool(breakage and error and f"'{error.name}'" not in breakage.error)


def advice_of_alike(catalog: Catalog, candidates: Sequence[Candidate]) -> dict[str, str]:
    return {e.id: _advice(catalog, e) for e in candidates if e.is_alike and _is_pinned(e)}


def _in_words(ranges: dict[str, str]) -> str:
    return " and ".join(f"no {e}" if held == ABSENT else e + held for e, held in ranges.items())


def why_no_match(
    ruled_out: Sequence[str], too_common: dict[str, str], is_explained: bool
) -> Iterator[str]:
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
    elif not is_explained:
        yield "No error in the log is one that compat has seen."
    yield "`compat check --run` shows whether your versions work on a small model."
