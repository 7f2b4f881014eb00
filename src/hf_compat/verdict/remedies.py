"""What the user has to do, as pins, commands and advice."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from hf_compat.answers import Advice, Change, Fix
from hf_compat.catalog.checklist import Checklist
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.verdict.assessment import Assessment
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.versions import PYTHON


def requirement_lines(pins: Mapping[str, str]) -> list[str]:
    """A pin may also be a range, or empty, where the version is left to the installer."""
    return [f"{name}=={e}" if e[:1].isdigit() else name + e for name, e in pins.items()]


def install_line(pins: Mapping[str, str], overrides: Sequence[str] = ()) -> str:
    lines = requirement_lines(pins)
    if not overrides:
        return f"pip install {shlex.join(lines)}"
    # pip cannot override a declared bound.
    write = f"printf '%s\\n' {shlex.join(overrides)} > compat-overrides.txt"
    return f"{write} && uv pip install --overrides compat-overrides.txt {shlex.join(lines)}"


def as_fix(before: Judgement, after: Judgement | None) -> Fix | None:
    """Where no move clears the findings, there may still be edits to the user's code."""
    edits = tuple(dict.fromkeys(edit for each in before.faults for edit in each.edits))
    left = tuple(dict.fromkeys(each.rule.id for each in before.faults if edits and not each.edits))
    if after is None:
        return Fix({}, "untested", "", "unknown", edits, left_by_edits=left) if edits else None
    moved = changes(after.likeness.known.catalog, before.setup, after.setup, after.setup.versions)
    pins = {name: each.new or "" for name, each in moved.items() if name != PYTHON}
    install = install_line(pins) if pins else ""
    return Fix(moved, after.verdict, install, after.outlook, edits, after.stack_verdict, left)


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


def pitfall_advice(judge: Judge, listed: Checklist) -> list[Advice]:
    """Only what can apply to this kind of model, and to the user's code if it was read."""
    catalog = judge.known.catalog
    kind = catalog.models[catalog.probed_as(judge.question.model)].kind
    pitfalls = {name: catalog.pitfalls[name] for name in listed.pitfalls}
    return [
        Advice(name, each.text)
        for name, each in pitfalls.items()
        if kind in (each.kinds or (kind,))
        and not (each.words and judge.code and judge.code.mentions(each.words) is False)
    ]


def gate_advice(catalog: Catalog, chosen: Assessment) -> list[Advice]:
    return [
        Advice(name, pitfall.text)
        for name, pitfall in catalog.pitfalls.items()
        if pitfall.workaround in chosen.worked_around
    ]
