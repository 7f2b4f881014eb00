"""What the user has to do, as pins, commands and advice."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from hf_compat.answers import Advice, Change, Fix
from hf_compat.catalog.tables import Catalog
from hf_compat.environment import Environment
from hf_compat.verdict.assessment import Assessment
from hf_compat.verdict.judge import Judgement
from hf_compat.versions import PYTHON


def install_line(pins: Mapping[str, str], overrides: Sequence[str] = ()) -> str:
    """A pin may also be a range, or empty, where the version is left to the installer."""
    lines = (f"{name}=={e}" if e[:1].isdigit() else name + e for name, e in pins.items())
    if not overrides:
        return f"pip install {shlex.join(lines)}"
    # pip cannot override a declared bound.
    write = f"printf '%s\\n' {shlex.join(overrides)} > compat-overrides.txt"
    return f"{write} && uv pip install --overrides compat-overrides.txt {shlex.join(lines)}"


def as_fix(before: Judgement, after: Judgement | None) -> Fix | None:
    """Where no move clears the findings, edits to the user's code alone may."""
    edits = tuple(dict.fromkeys(edit for each in before.faults for edit in each.edits))
    if after is None:
        is_enough = edits and all(each.edits for each in before.faults)
        return Fix({}, "untested", "", "unknown", edits) if is_enough else None
    moved = changes(after.likeness.known.catalog, before.setup, after.setup, after.setup.versions)
    pins = {name: each.new or "" for name, each in moved.items() if name != PYTHON}
    return Fix(moved, after.verdict, install_line(pins) if pins else "", after.outlook, edits)


def changes(
    catalog: Catalog, before: Environment, after: Environment, untracked: Iterable[str] = ()
) -> dict[str, Change]:
    pairs = {
        name: (before.versions.get(name), after.versions.get(name))
        for name in (*catalog.packages, *sorted(untracked))
    }
    pairs[PYTHON] = (before.target.python, after.target.python)
    return {name: Change(old, new) for name, (old, new) in pairs.items() if old != new}


def workaround_variables(catalog: Catalog, chosen: Assessment) -> dict[str, str]:
    return {k: v for probe in chosen.worked_around for k, v in catalog.probes[probe].env.items()}


def gate_advice(catalog: Catalog, chosen: Assessment) -> list[Advice]:
    return [
        Advice(name, pitfall.text)
        for name, pitfall in catalog.pitfalls.items()
        if pitfall.workaround in chosen.worked_around
    ]
