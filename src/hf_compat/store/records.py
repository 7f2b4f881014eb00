"""What was measured. These types are the stored format: docs/maintaining.md describes it."""

import hashlib
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.versions import in_range

Outcome = Literal["pass", "fail", "unsupported", "needs-gpu", "error"]
Device = Literal["cpu", "cuda"]
Runner = Literal["fresh", "forked"]
# Each with a pattern for the platform tags of its wheels.
WHEEL_PLATFORMS = {
    "linux-x86_64": r"(many)?linux.*_x86_64",
    "linux-aarch64": r"(many)?linux.*_aarch64",
    "darwin-arm64": r"macosx.*_(arm64|universal2)",
    "darwin-x86_64": r"macosx.*_(x86_64|universal2?|intel)",
    "windows-x86_64": r"win_amd64",
}
_PINS = re.compile(r"(?:[a-z0-9][a-z0-9-]*==\d[\w.+!]*\n)*", re.ASCII)


class Stack(Struct, frozen=True, omit_defaults=True, gc=False):
    python: str
    platform: str
    lock: tuple[str, ...]  # sorted `name==version`, complete
    name: str = ""  # its id in matrix/, and so its nox session
    requested: tuple[str, ...] = ()  # the packages asked for; the rest are their dependencies
    overrides: tuple[str, ...] = ()  # pins forced past another package's declared bounds
    without: tuple[str, ...] = ()  # dependencies that an installer would add, and the lock lacks

    def __post_init__(self) -> None:
        if not _PINS.fullmatch("\n".join((*self.lock, *self.overrides, ""))):
            raise ValueError("a lock holds only name==version lines")

    @property
    def id(self) -> str:
        content = "\n".join((self.python, self.platform, *self.lock))
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    @property
    def versions(self) -> dict[str, str]:
        return dict(pin.split("==") for pin in self.lock)


class Observation(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    probe: str
    model: str = ""
    variant: str = ""
    outcome: Outcome
    revision: int
    fixture_revision: int = 0
    device: Device
    runner: Runner
    time: Annotated[datetime, Meta(tz=True)]
    seconds: float
    touched: str  # the tracked packages imported or looked for, separated by spaces
    stage: Literal["import", "run"] = "run"
    error: str = ""
    traceback: str = ""

    @property
    def check(self) -> ProbeCase:
        return ProbeCase(self.probe, self.model, self.variant)


class Run(Struct, frozen=True, gc=False):
    """One visit to one stack."""

    stack: Stack
    observations: tuple[Observation, ...]


class Release(Struct, frozen=True, omit_defaults=True, gc=False):
    version: str
    date: date
    yanked: bool = False
    requires_python: str = ""
    requires: tuple[str, ...] | None = None  # on tracked packages; None where it was not read
    depends: tuple[str, ...] | None = None  # the same, on all other packages
    # Of a compiled package, by platform: the Pythons that it has a wheel for, as in "3.9 3.11+".
    wheels: dict[str, str] | None = None

    def supports(self, python: str) -> bool:
        # As the newest patch, so that ">=3.10.2" admits 3.10.
        return in_range(f"{python}.99", self.requires_python)

    def has_wheel(self, python: str, platform: str) -> bool:
        """Also where that is not known, or the package needs none."""
        if self.wheels is None or platform not in WHEEL_PLATFORMS:
            return True
        minor = int(python.partition(".")[2])
        return any(
            each == python or (each.endswith("+") and int(each[2:-1]) <= minor)
            for each in self.wheels.get(platform, "").split()
        )


Releases = Mapping[str, tuple[Release, ...]]  # by package, oldest version first
