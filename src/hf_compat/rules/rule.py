"""One cause of failure, and the versions in which it strikes. The field names are JSON keys."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.rules.identity import cause_of, without_number
from hf_compat.store.records import Observation
from hf_compat.versions import ABSENT, PYTHON, in_range, range_in_words

ANY_MODEL = "*"
Basis = Literal["observed", "inferred", "source", "declared"]


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    kind: Literal["breakage", "hazard"]
    summary: str
    error: str
    packages: tuple[str, ...]  # the culprits, likeliest first
    ranges: dict[str, str]  # all must hold: those of the culprits, the suspects and `lacking`
    checks: tuple[ProbeCase, ...]  # the one that failed most often comes first
    releases_run: dict[str, tuple[str, ...]]  # the rest of each range is inferred or read
    stacks: tuple[str, ...]
    upstream: str = ""
    basis: Basis = "observed"
    cause: str = ""  # the normalised error, which rules for one fault share
    citations: tuple[str, ...] = ()  # if read from source: each side's release, file and line
    suspects: tuple[str, ...] = ()  # no run has cleared them, and none has blamed them
    lacking: str = ""  # a package that a culprit imports without requiring it

    @property
    def extent(self) -> str:
        return " with ".join(range_in_words(*each) for each in self.ranges.items())

    @property
    def culprit_extent(self) -> str:
        return " with ".join(range_in_words(name, self.ranges[name]) for name in self.blamed)

    @property
    def blamed(self) -> list[str]:
        return [name for name in self.ranges if name not in self.suspects]

    @property
    def is_predating(self) -> bool:
        return "-needs-newer-" in self.id

    @property
    def is_silent(self) -> bool:
        """The libraries raise nothing: only a probe's check of the values shows it."""
        return self.error.startswith("WrongValue")

    def covers(self, versions: Mapping[str, str], only: Iterable[str] | None = None) -> bool:
        """Python is one more name in `versions`. Where it is left out, any Python is meant."""
        return all(
            in_range(versions.get(name), self.ranges[name])
            for name in (self.ranges if only is None else only)
            if name != PYTHON or PYTHON in versions
        )

    def affected(self, checks: Iterable[ProbeCase]) -> list[ProbeCase]:
        own = set(self.checks)
        return [e for e in checks if e in own or ProbeCase(e.probe, ANY_MODEL) in own]

    def is_shown_by(self, seen: Observation) -> bool:
        """For an observation on one of its stacks. Old releases word a refusal in several ways."""
        if seen.check not in self.checks:
            return False
        if self.is_predating:
            # A model's probe may also be refused by another package that is too old.
            is_of_probe = self.id.startswith(f"{seen.probe}-needs")
            same = cause_of(seen.error) == cause_of(self.error)
            return seen.outcome == "unsupported" and (
                same or (seen.stage == "import") == is_of_probe
            )
        return cause_of(seen.error) in (self.cause, cause_of(self.error))

    def answers_to(self, name: str) -> bool:
        """Also to the ids of its cause's other ranges, whose numbers may change with new runs."""
        return without_number(name) == without_number(self.id)

    def needs_absent(self, package: str) -> bool:
        return self.ranges.get(package) == ABSENT
