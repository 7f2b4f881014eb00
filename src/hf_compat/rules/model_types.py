"""The model types that the index has read from transformers' releases."""

import re
from collections.abc import Iterator
from functools import cache

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.index.manifest import Manifest, current_folder, read_manifest
from hf_compat.rules.rule import Rule

PACKAGE = "transformers"


_read_once = cache(read_manifest)


def _manifest() -> Manifest:
    return _read_once(current_folder())


def model_types() -> list[str]:
    return list(_manifest().model_types)


def first_release(model_type: str) -> str | None:
    """None if the index lacks the type, or if its oldest release has it already."""
    found = re.match(r"[>=]=([\w.]+)", _manifest().model_types.get(model_type, ""))
    return found[1] if found and found[1] != _manifest().releases(PACKAGE)[0] else None


def last_release(model_type: str) -> str | None:
    """None unless the type has been removed."""
    found = re.search(r"[<=]=([\w.]+)$", _manifest().model_types.get(model_type, ""))
    return found[1] if found else None


def unknown_type_rules(name: str, model_type: str, checks: tuple[ProbeCase, ...]) -> Iterator[Rule]:
    """For the releases before a type came, and those after it went. `name` is the model's."""
    first, last = first_release(model_type), last_release(model_type)
    sides = (
        (first, "<", "needs-newer", f"{PACKAGE} before {first} predates {name}", "first"),
        (last, ">", "removed-from", f"{PACKAGE} after {last} has dropped {name}", "last"),
    )
    for release, side, kind, summary, end in sides:
        if release:
            yield Rule(
                id=f"{name}-{kind}-{PACKAGE}",
                kind="breakage",
                summary=summary,
                error=f"AutoConfig does not know the model type {model_type}",
                packages=(PACKAGE,),
                ranges={PACKAGE: side + release},
                checks=checks,
                releases_run={},
                stacks=(),
                basis="source",
                citations=(f"{PACKAGE} {release} is the {end} to list {model_type}",),
            )
