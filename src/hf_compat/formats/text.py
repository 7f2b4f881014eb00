"""Answers as text for a terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence

from hf_compat.answers import (
    Checked,
    Diagnosis,
    Explanation,
    ModelItem,
    Resolution,
    Sighting,
    StackItem,
    TaskItem,
)
from hf_compat.formats.layout import findings, section, short, warnings
from hf_compat.rules.rule import Rule
from hf_compat.versions import in_words


def heading(answer: Resolution | Checked) -> str:
    verdict: str = answer.verdict
    if verdict == "verified" and answer.advice:
        verdict += " with this remedy" if len(answer.advice) == 1 else " with these remedies"
    model = f"{answer.model} variant {answer.variant}" if answer.variant else answer.model
    under = f" under {answer.framework}" if answer.framework else ""
    tasks = " + ".join(answer.tasks)
    return f"{verdict}: {model}, {tasks}{under}, on Python {answer.python} ({answer.platform})"


def notes(answer: Resolution | Checked | Diagnosis) -> list[str]:
    return [each for each in (*answer.notes, answer.staleness) if each]


def exports(answer: Resolution | Checked) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in answer.env.items()]


def resolution(answer: Resolution) -> str:
    commands = [answer.install, *exports(answer)] if answer.install else []
    newer = answer.why_not_newer
    first = answer.first_working
    lines = [
        heading(answer),
        "",
        *section("Note", notes(answer)),
        *section("Pins", [in_words(answer.pins)]),
        *section("Install", commands, wrap=False),
        *section("Why not newer", [newer.text] if newer else []),
        *section("Findings", findings(answer.findings)),
        *section(
            "First working",
            [in_words(first) + " is the oldest release seen to pass."] * bool(first),
        ),
        *section("Advice", (f"{each.id}: {each.text}" for each in answer.advice)),
        *section("Warnings", warnings(answer.warnings)),
        *section("Evidence", _evidence(answer)),
        *section("Not covered", [" ".join(n for n in answer.not_covered if n not in answer.notes)]),
    ]
    return "\n".join(lines) + "\n"


def _evidence(answer: Resolution) -> list[str]:
    rows = answer.evidence
    if not answer.stack:
        return ["compat explain ID shows a failure's traceback and stacks."] * bool(answer.findings)
    variants = sorted({row.variant for row in rows if row.variant})
    across = f", variants {', '.join(variants)}" if len(variants) > 1 else ""
    when = max(row.date for row in rows)
    return [
        f"{len(rows)} required checks passed on {rows[0].device}{across}, on {when}: "
        f"compat explain {answer.stack}",
        "The install line leaves untracked packages to pip; --format requirements pins them too.",
    ]


def table(rows: Sequence[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "".join(f"{name:{width}}  {text}\n" for name, text in rows)


def listing(items: Sequence[ModelItem | TaskItem | StackItem | Rule]) -> str:
    def summary(item: ModelItem | TaskItem | StackItem | Rule) -> str:
        if isinstance(item, Rule):
            return f"{item.kind} on {item.extent}: {short(item.summary)}"
        return item.summary

    return table([(item.id, summary(item)) for item in items])


def explanation(explained: Explanation) -> str:
    lines = [f"{explained.kind} {explained.id}", "", *section("Summary", [explained.summary])]
    for label, text in explained.facts.items():
        lines += section(label[0].upper() + label[1:], [text], wrap="\n" not in text)
    lines += section("Lock", [" ".join(explained.lock)])
    if counts := Counter(each.observation.outcome for each in explained.observations):
        lines += section("Outcomes", [", ".join(f"{n} {name}" for name, n in counts.items())])
        lines += ["", *_sightings(explained.observations, explained.kind == "stack")]
    return "\n".join(lines) + "\n"


def _sightings(sightings: Sequence[Sighting], one_stack: bool) -> list[str]:
    """Grouped by outcome and error; each line names a stack, or on one stack a probe."""
    groups: dict[str, dict[str, list[str]]] = {}
    for each in sightings:
        seen = each.observation
        title = ": ".join(filter(None, ("flaky" if each.flaky else seen.outcome, seen.error)))
        subject = " ".join(filter(None, (seen.model, seen.variant)))
        place = (
            seen.probe if one_stack else f"{each.stack} ({in_words(each.versions)}) {seen.probe}"
        )
        groups.setdefault(title, {}).setdefault(place, []).append(subject)
    lines = []
    for title, places in sorted(groups.items()):
        lines.append(title)
        for place, subjects in places.items():
            lines.append(f"    {place}: {', '.join(subjects)}".rstrip(": "))
    return lines
