"""Version ranges that fail. The field names are JSON keys."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.evidence.records import Observation
from hf_compat.names import missing_package, normalize_error
from hf_compat.versions import ABSENT, in_range

ANY_MODEL = "*"
Basis = Literal["observed", "inferred", "source", "declared"]


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    kind: Literal["breakage", "hazard"]
    summary: str
    error: str
    packages: tuple[str, ...]  # the culprits, likeliest first
    ranges: dict[str, str]  # all must hold: the culprits, and any package not yet ruled out
    checks: tuple[ProbeCase, ...]  # the one that failed most often comes first
    releases_run: dict[str, tuple[str, ...]]  # the rest of each range is inferred
    stacks: tuple[str, ...]
    upstream: str = ""
    basis: Basis = "observed"
    cause: str = ""  # the normalised error, which rules for one fault share
    aliases: tuple[str, ...] = ()  # earlier ids, which keep working
    citations: tuple[
        str, ...
    ] = ()  # for a rule read from source: each side's release, file and line

    @property
    def extent(self) -> str:
        return " with ".join(
            f"no {name}" if held == ABSENT else f"{name}{held}"
            for name, held in self.ranges.items()
        )

    @property
    def lacking(self) -> str:
        """A package that a culprit imports without requiring it, if that is the fault."""
        name = missing_package(self.error)
        return name if self.ranges.get(name) == ABSENT and name not in self.packages else ""

    @property
    def unsettled(self) -> list[str]:
        """The packages in its ranges that may yet be ruled out."""
        return [name for name in self.ranges if name not in (*self.packages, self.lacking)]

    def covers(self, versions: Mapping[str, str], only: Iterable[str] | None = None) -> bool:
        names = self.ranges if only is None else only
        return all(in_range(versions.get(name), self.ranges[name]) for name in names)

    def is_shown_by(self, seen: Observation) -> bool:
        """For an observation on one of its stacks. Old releases word a refusal in several ways."""
        alike = (
            seen.outcome == "unsupported"
            if self.is_predating
            else normalize_error(seen.error) == self.error
        )
        return alike and seen.check in self.checks

    @property
    def is_predating(self) -> bool:
        return self.ranges[self.packages[0]].startswith("<=")

    def affected(self, checks: Iterable[ProbeCase]) -> list[ProbeCase]:
        return [
            check
            for check in checks
            if check in self.checks or ProbeCase(check.probe, ANY_MODEL) in self.checks
        ]
