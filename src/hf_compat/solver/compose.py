"""A stack that nobody has run: releases that passed together or share a date, locked by uv."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat import uv_settings
from hf_compat.catalog.checklist import Checklist, needs
from hf_compat.environment import Environment, Target
from hf_compat.errors import NoSuchReleaseError, ToolError, UnresolvableError
from hf_compat.log import step
from hf_compat.plans.pick import Pins
from hf_compat.solver.candidates import Proposer
from hf_compat.verdict import declared, proofs, rank, stand_ins
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import PYTHON, in_range

_MONTHS_AWAY = (0, 1, -1, 3, -3, 6, -6, 12, -12, 18, -18)
_STACKS_TO_START_FROM = 3
_MOST_JUDGED = 16
_MOST_CLEAR = 8
_MOST_LOCKED = 3
_OFFLINE = "These are the tracked pins alone: the whole lock needs the package index."
_FROM_CACHE = "uv is offline, so this lock has only what it had at hand. Newer releases may fit."


class Composed(NamedTuple):
    judgement: Judgement
    named: Sequence[str]  # untracked packages that nothing would bring along
    notes: Sequence[str] = ()


class _Start(NamedTuple):
    wished: Pins
    lock: Mapping[str, str] = {}  # of the stack that passed, if it starts from one


class Composer:
    def __init__(self, judge: Judge, listed: Checklist, met: Sequence[Fault]) -> None:
        self.judge, self.listed, self.known, self.question = (
            judge,
            listed,
            judge.known,
            judge.question,
        )
        catalog, holds = self.known.catalog, dict(judge.question.constraints)
        for name, cap in stand_ins.caps(catalog, self.question.model).items():
            holds[name] = holds.get(name, cap) & cap
        self.limits = {name: str(each) for name, each in holds.items()}
        needed = {name for case in listed.required for name in needs(catalog, case)}
        self.read = [name for name in holds if name in self.known.releases]
        self.wanted = [*self.read, *(e for e in catalog.packages if e in needed and e not in holds)]
        self.others = sorted({*needed, *holds} - {*self.wanted})
        self.met = list(met)
        self.troubles: list[str] = []

    def ruled(self) -> list[Fault]:
        """A model's own code may not need what its stand-in needs."""
        replaced = stand_ins.replaced(self.known.catalog, self.question.model)
        rules = () if replaced else self.known.breakages_of(self.listed.required)
        cases = self.listed.required
        return [
            *self.met,
            *(
                Fault(
                    e,
                    "inferred" if e.basis == "observed" else e.basis,
                    (*e.affected(cases),),
                    e.stacks,
                )
                for e in rules
            ),
        ]

    def proof(self, faults: Sequence[Fault]) -> list[Fault]:
        if refused := [each for each in faults if not each.rule.ranges]:
            return refused
        needed = rank.needed_packages(self.known, self.listed)
        return proofs.impossible(self.known, self.question, needed, faults)

    def compose(self, use_index: bool) -> Composed | None:
        """On the user's Python, or if that is only a preference, on the nearest that will do."""
        question = self.question
        others = (
            () if question.python_is_fixed else reversed(list(self.known.stacks.versions(PYTHON)))
        )
        for python in dict.fromkeys((question.python, *others)):
            blank = Environment("", Target(python, question.platform), {})
            proposer = Proposer(
                self.judge, self.listed, blank, self.limits, [e.rule for e in self.met]
            )
            found = self._on(proposer, use_index)
            self.met += proposer.met
            if found or self.troubles:
                return found
        return None

    def _on(self, proposer: Proposer, use_index: bool) -> Composed | None:
        for _ in range(_MOST_LOCKED):
            if (best := self._propose(proposer)) is None:
                return None
            judgement, start = best
            named = [*self.others, *(judgement.setup.versions.keys() - self.known.releases.keys())]
            named += [rule.lacking for rule in proposer.rules if judgement.setup.has(rule.lacking)]
            if not use_index:
                return Composed(judgement, named, [_OFFLINE])
            try:
                versions = self._lock(proposer, judgement.setup, start, named)
            except UnresolvableError as error:
                self.met.append(
                    Fault(
                        declared.conflict(list(self.question.constraints), str(error)), "declared"
                    )
                )
                self.troubles.append(str(error))
                return None
            except NoSuchReleaseError as error:
                self.troubles.append(str(error))
                return None
            except ToolError as error:
                step(str(error))
                return Composed(judgement, named, [f"{_OFFLINE} {_gist(error)}"])
            locked = self.judge.judge(
                replace(judgement.setup, versions=versions, lists_untracked=True)
            )
            if not locked.faults:
                return Composed(locked, named, [_FROM_CACHE] if uv_settings.is_offline() else [])
            # What else the user holds has forced these, so the next proposal starts from them.
            self.limits |= {e: f"=={versions[e]}" for e in self._forced(judgement.setup, versions)}
            proposer.learn_from(locked)
        return None

    def _propose(self, proposer: Proposer) -> tuple[Judgement, _Start] | None:
        """The first that is likely, and otherwise the one with the fewest doubts."""
        timeline, holds = self.known.timeline, self.question.constraints
        exact = {name: rank.exact(holds.get(name)) for name in self.read}
        fixed = {name: timeline.spelling(name, each) for name, each in exact.items() if each}
        found, seen = [], []
        # Where a required case has passed nowhere, no proposal can be likely.
        is_hopeless = not all(self.known.stacks.column(e).passed for e in self.listed.required)
        for start in self._starts(proposer):
            setup = proposer.pick(fixed, start.wished)
            if setup is None or setup.versions in seen:
                continue
            seen.append(setup.versions)
            if judgement := proposer.judged(fixed, start.wished):
                found.append((judgement, start))
            is_enough = len(found) >= (1 if is_hopeless else _MOST_CLEAR)
            if is_enough or len(seen) >= _MOST_JUDGED or (judgement and not judgement.doubts):
                break
        step(f"{len(found)} of {len(seen)} proposals clear every rule")
        return min(found, key=lambda each: len(each[0].doubts), default=None)

    def _starts(self, proposer: Proposer) -> Iterator[_Start]:
        """No run shows what a held neighbour was written for, so its own day comes first."""
        passed, dated = self._from_stacks(proposer), self._from_days(proposer)
        tracked = self.known.catalog.packages
        if any(name not in tracked and self.limits[name] for name in self.read):
            yield from islice(dated, 3)
        yield from passed
        yield from dated

    def _from_stacks(self, proposer: Proposer) -> Iterator[_Start]:
        known, question = self.known, self.question
        stacks = proposer.passes & rank.usable(known, question) & ~rank.withdrawn(known, question)
        held = [name for name in self.read if name in known.catalog.packages and self.limits[name]]
        for first in held or [""]:
            groups = rank.nearest_first(known, first, self.limits.get(first, ""), stacks)
            for group in islice(groups if first else [stacks], _STACKS_TO_START_FROM):
                for name in held:
                    group = next(rank.nearest_first(known, name, self.limits[name], group), group)
                if measured := rank.best(known, question, self.listed, group):
                    day = known.timeline.latest_day(known.tracked(measured, "axis").items())
                    wished = self._of_the_day(proposer, day)
                    yield _Start(
                        {e: measured.versions.get(e, wished[e]) for e in wished}, measured.versions
                    )

    def _from_days(self, proposer: Proposer) -> Iterator[_Start]:
        """Around the day of each held release. Untracked ones first, and the backend last."""
        catalog, today = self.known.catalog, self.known.timeline.today
        order = sorted(
            self.read, key=lambda e: (e in catalog.packages, e == catalog.dependencies.backend)
        )
        newest = (
            proofs.allowed(self.known, name, self.question.constraints)[-1:] for name in order
        )
        days = [each[0].date for each in newest if each] or [today]
        for months in _MONTHS_AWAY:
            for day in days:
                yield _Start(self._of_the_day(proposer, min(day + timedelta(30 * months), today)))

    def _of_the_day(self, proposer: Proposer, day: date) -> Pins:
        seeded = self.known.catalog.dependencies.seeded
        return proposer.of_the_day([*self.wanted, seeded], day)

    def _lock(
        self, proposer: Proposer, proposed: Environment, start: _Start, named: Sequence[str]
    ) -> dict[str, str]:
        """With the proposed pins if uv accepts them, and else as near to them as it can."""
        from hf_compat.runner.uv_lock import resolve

        pins, target = proposed.versions, proposed.target
        asked = [f"{e}{self.limits.get(e, '')}" for e in dict.fromkeys((*self.wanted, *named))]
        preferred = {**start.lock, **pins}
        until = self.known.timeline.latest_day(pins.items())
        try:
            exactly = [f"{name}=={version}" for name, version in pins.items()]
            return resolve(
                [*exactly, *asked],
                target,
                preferred=preferred,
                until=until,
                exempt=[*pins, *self.limits],
            )
        except (UnresolvableError, ToolError) as error:
            step(f"the proposed pins gave no lock: {error}")
        try:
            excluded = list(self._exclusions(proposer, pins))
            return resolve(asked, target, constraints=excluded, preferred=preferred)
        except UnresolvableError:
            # Only a conflict that needs none of compat's own exclusions proves anything.
            return resolve(asked, target, preferred=preferred)

    def _exclusions(self, proposer: Proposer, pins: Mapping[str, str]) -> Iterator[str]:
        """For each package, the releases that a rule covers beside the other proposed ones."""
        oldest = self.known.catalog.plans.oldest
        for name in pins.keys() & self.known.catalog.packages.keys():
            rules = [each for each in proposer.rules if name in each.ranges and not each.lacking]
            rules = [e for e in rules if e.covers(pins, (one for one in e.ranges if one != name))]
            releases = [e.version for e in self.known.releases[name] if e.date >= oldest]
            struck = (e for e in releases if any(in_range(e, one.ranges[name]) for one in rules))
            if releases and not rank.exact(self.question.constraints.get(name)):
                yield ",".join((f"{name}>={releases[0]}", *(f"!={each}" for each in struck)))

    def _forced(self, proposed: Environment, versions: Mapping[str, str]) -> list[str]:
        tracked = self.known.catalog.packages
        return [
            e
            for e in tracked
            if e in versions and proposed.versions.get(e) not in (None, versions[e])
        ]


def _gist(error: ToolError) -> str:
    return f"uv said: {' '.join(str(error).partition(':')[2].split())[:300]}"
