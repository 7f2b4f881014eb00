"""What a probe is given, and how it states an expectation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """The working directory is an empty scratch folder."""

    fixture: dict[str, Any]  # the model's `fixture` table in matrix/models.toml
    assets: dict[str, str]  # asset id -> the folder it was unpacked into
    device: str
    kind: str = "text"  # the model's


class WrongValue(Exception):
    """The libraries raised nothing and gave a wrong result."""

    __module__ = "builtins"  # so that reports name it plainly


def expect(condition: object, fault: str, detail: object = "") -> None:
    """`fault` becomes the error signature, so figures that vary belong in `detail`."""
    if not condition:
        raise WrongValue(f"{fault}\n{detail}")
