"""Moves a lock away from what is known to break it, and no further."""

from collections.abc import Iterator
from datetime import date, timedelta

from hf_compat.answers import Move
from hf_compat.environment import Environment
from hf_compat.revive.lock import Locker
from hf_compat.rules.rule import Rule
from hf_compat.store.records import Release
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import in_range, parse_version

_MOST_MOVES, _MOST_CANDIDATES = 10, 3
_LONG_AGO = timedelta(days=60)


def judged(judge: Judge, locker: Locker, versions: dict[str, str]) -> Judgement:
    return judge.judge(Environment("the lock", locker.target(), versions, lists_untracked=True))


def is_binding(fault: Fault, locker: Locker) -> bool:
    """What a probe meets on the authors' own pins, or silently, their code may well not."""
    rule = fault.rule
    if fault.location or any(each.probe.startswith("import") for each in fault.checks):
        return True
    is_pinned = all("==" in locker.bounds(each) for each in rule.packages)
    # A rule that was read and names one package is about what the probe itself uses.
    is_too_old_for_the_probe = (rule.is_predating or rule.basis == "source") and (
        "model type" not in rule.error and (rule.is_predating or len(rule.ranges) == 1)
    )
    return not (is_pinned or rule.is_silent or is_too_old_for_the_probe or rule.basis == "declared")


def settled(judge: Judge, locker: Locker) -> Judgement:
    judgement = judged(judge, locker, locker.lock())
    avoided, stuck = list[Rule](), set[str]()
    for _ in range(_MOST_MOVES):
        faults = [e for e in judgement.faults if is_binding(e, locker) and e.rule.id not in stuck]
        if not faults:
            break
        fault = min(faults, key=lambda each: not each.location)
        if versions := away_from(fault, avoided, locker, judgement.setup.versions):
            avoided.append(fault.rule)
            judgement = judged(judge, locker, versions)
        else:
            stuck.add(fault.rule.id)
    return judgement


def away_from(
    fault: Fault, avoided: list[Rule], locker: Locker, versions: dict[str, str]
) -> dict[str, str] | None:
    rule = fault.rule
    reason = f"{fault.location}: {rule.summary}" if fault.location else rule.summary
    if rule.lacking and rule.lacking not in locker.names:
        locker.needs.added[rule.lacking] = reason
        return locker.lock(versions)
    for name, release in list(_candidates(rule, avoided, locker, versions))[:_MOST_CANDIDATES]:
        # Code that has not run on anything newer for months is of that earlier day.
        last_day = _last_day(locker.library.releases[name], release)
        is_earlier = last_day < locker.day - _LONG_AGO
        day, preferred = (last_day, None) if is_earlier else (locker.day, versions)
        if (found := locker.lock_with({name: release.version}, day, preferred)) is None:
            continue
        rest = f". The rest is as of {last_day}" if is_earlier else ""
        locker.moves.append(Move(name, versions[name], release.version, reason + rest))
        return found
    return None


def _last_day(releases: tuple[Release, ...], release: Release) -> date:
    """On which it was the newest."""
    later = (e.date for e in releases[releases.index(release) + 1 :] if e.date > release.date)
    return min(later, default=date.today()) - timedelta(days=1)


def _candidates(
    rule: Rule, avoided: list[Rule], locker: Locker, versions: dict[str, str]
) -> Iterator[tuple[str, Release]]:
    """Each culprit's nearest releases on either side. Those within the bounds come first."""
    found, python, catalog = [], locker.target().python, locker.library.catalog
    for name in (e for e in rule.blamed if e in versions and e in locker.library.releases):
        held, here = locker.question.constraints.get(name), parse_version(versions[name])
        fitting = [
            each
            for each in locker.library.releases[name]
            if not each.yanked
            and each.supports(python)
            and (held is None or each.version in held)
            and not any(e.covers({**versions, name: each.version}) for e in (rule, *avoided))
        ]
        older = [each for each in fitting if parse_version(each.version) < here][-1:]
        newer = [each for each in fitting if parse_version(each.version) > here][:1]
        for each in (*older, *newer):
            is_outside = not in_range(each.version, locker.bounds(name))
            is_backend = name == catalog.dependencies.backend
            found.append(((is_outside, is_backend, abs(each.date - locker.day)), name, each))
    return ((name, each) for _, name, each in sorted(found, key=lambda each: each[0]))
