"""The releases nearest to some wished ones that no bound, constraint or rule forbids."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from hf_compat.environment import Target
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import union
from hf_compat.verdict.declared import bounds_of
from hf_compat.versions import ABSENT, PYTHON, in_range

Pins = dict[str, str]
MOST_RESTARTS = 4


class Picker:
    """It proposes, one package after another. What it proposes is judged, and locked by uv."""

    def __init__(
        self, known: Evidence, target: Target, limits: Mapping[str, str], rules: Iterable[Rule]
    ) -> None:
        self.known, self.target, self.limits = known, target, limits
        self.passes = 0  # where a package must move, a release of these stacks is preferred
        self.installed: Mapping[str, str] = {}  # no bound between two of these forces a move
        self.enforced: Collection[str] = ()  # unless one of these declares it
        self.is_installed = False  # so that a bound matters only where it is checked at import
        self.unknown: Collection[str] = ()  # left to the installer, as the user's version may do
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.avoid(rule)

    def avoid(self, rule: Rule) -> bool:
        """Whether the rule is new."""
        names = [name for name, held in rule.ranges.items() if name != PYTHON and held != ABSENT]
        if not names or rule in self._rules[names[0]]:
            return False
        for name in names:
            self._rules[name].append(rule)
        return True

    def pick(self, fixed: Mapping[str, str], wished: Mapping[str, str]) -> Pins | None:
        """Picks one version for each package and its tracked dependencies.

        Earlier preferences are dropped last.
        """
        order = [name for name in wished if name not in fixed]
        for _ in range(MOST_RESTARTS):
            found = self._in_order(fixed, wished, order)
            if not isinstance(found, str):
                return found
            if found in (*fixed, *order[:1]):
                break
            order = [found, *(name for name in order if name != found)]
        return None

    def _in_order(
        self, fixed: Mapping[str, str], wished: Mapping[str, str], order: Sequence[str]
    ) -> Pins | str:
        """The pins, or the package for which no release is left."""
        pins = {PYTHON: self.target.python}
        demands: dict[str, list[tuple[str, str]]] = defaultdict(list)
        names = [*fixed, *order]
        for name in names:  # grows as it goes
            choices = [fixed[name]] if name in fixed else self._choices(name, wished, pins)
            fitting = (e for e in choices if self._fits(name, e, pins, demands[name], names))
            if (version := next(fitting, None)) is None:
                return name
            pins[name] = version
            for other, bound in self._bounds(name, version).items():
                demands[other].append((name, bound))
                if other not in names and self._brings_along(name, version, other):
                    names.append(other)
        del pins[PYTHON]
        return pins

    def _brings_along(self, name: str, version: str, other: str) -> bool:
        catalog = self.known.catalog
        is_enforced = self.installed.get(name) != version or name in self.enforced
        is_pinned = other in catalog.packages and not catalog.dependencies.comes_with_torch(other)
        return is_enforced and is_pinned and other not in self.unknown

    def _choices(self, name: str, wished: Mapping[str, str], pins: Pins) -> Iterator[str]:
        timeline, matrix = self.known.timeline, self.known.stacks
        wish = wished.get(name) or timeline.on(name, timeline.latest_day(pins.items())).version
        yield wish
        nearby = [
            version
            for version in timeline.installable(name, self.target.python, wish)
            # Older releases have no stored bounds, so they would seem to fit anything.
            if (release := timeline.release(name, version))
            and release.date >= timeline.plans.oldest
        ]
        yield from (each for each in nearby if matrix.having(name, each) & self.passes)
        yield from nearby

    def _bounds(self, name: str, version: str) -> Mapping[str, str]:
        return bounds_of(self.known.timeline.release(name, version), self.target)

    def _fits(
        self,
        name: str,
        version: str,
        pins: Pins,
        demands: Iterable[tuple[str, str]],
        names: Collection[str],
    ) -> bool:
        stays = self.installed.get(name) == version
        release = self.known.timeline.release(name, version)
        if release and not release.supports(self.target.python):
            return False
        has_wheel = not release or release.has_wheel(self.target.python, self.target.platform)
        if not (has_wheel or (stays and self.is_installed)):
            return False
        if not (stays or in_range(version, self.limits.get(name, ""))):
            return False
        for declarer, bound in demands:
            if not (in_range(version, bound) or (stays and self._tolerates(declarer, name, pins))):
                return False
        trial = {**pins, name: version}
        for other, bound in self._bounds(name, version).items():
            if other not in pins or in_range(pins[other], bound):
                continue
            if self.installed.get(other) != pins[other] or not self._tolerates(name, other, trial):
                return False
        return not any(self._completes(rule, trial, names) for rule in self._rules.get(name, ()))

    def _tolerates(self, declarer: str, other: str, pins: Pins) -> bool:
        checked = self.known.catalog.dependencies.enforced.get(declarer, ())
        is_enforced = other in checked if self.is_installed else declarer in self.enforced
        return self.installed.get(declarer) == pins[declarer] and not is_enforced

    def _completes(self, rule: Rule, pins: Pins, names: Collection[str]) -> bool:
        return all(name in pins or name not in names for name in rule.ranges) and rule.covers(pins)


def remedy_by_adding(known: Evidence, rule: Rule) -> str | None:
    """A release of the package that a culprit forgot to require, if adding it was seen to work."""
    matrix = known.stacks
    if not rule.lacking:
        return None
    others = {name: held for name, held in rule.ranges.items() if name != rule.lacking}
    passes = union(matrix.column(case).passed for case in rule.checks) & matrix.inside(others)
    counts = {e: (mask & passes).bit_count() for e, mask in matrix.versions(rule.lacking).items()}
    return max(reversed(counts), key=counts.__getitem__) if any(counts.values()) else None
