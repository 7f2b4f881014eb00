"""Answers as text for a terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence

from hf_compat.answers import (
    Checked,
    Diagnosis,
    EntryVerdict,
    EvidenceRow,
    Explanation,
    ModelItem,
    Move,
    Resolution,
    Revival,
    Sighting,
    StackItem,
    TaskItem,
)
from hf_compat.formats.layout import findings, more, section, short, warnings
from hf_compat.rules.rule import Rule
from hf_compat.versions import in_words

EXPLAIN = "compat explain ID shows a failure's traceback and stacks."
LOCK = "--format requirements gives the same pins as a file."
_OF_VERSIONS = {
    "verified": "verified: compat's probes passed on them.",
    "broken": "broken, whatever your code does.",
    "untested": "untested: compat's probes have not passed on these very versions.",
}
SIGHTINGS_SHOWN = 3
GROUPS_SHOWN = 8
ENTRY_POINTS_SHOWN = 3


def heading(answer: Resolution | Checked) -> str:
    verdict: str = answer.verdict
    if verdict == "verified" and getattr(answer, "cuda", None) not in (None, "cpu"):
        verdict += " on a CPU" if all(row.device == "cpu" for row in answer.evidence) else ""
    if answer.verdict == "verified" and answer.advice:
        verdict += " with this remedy" if len(answer.advice) == 1 else " with these remedies"
    verdict += " (likely to work)" if answer.outlook == "likely" else ""
    model = f"{answer.model} variant {answer.variant}" if answer.variant else answer.model
    under = f" under {answer.framework}" if answer.framework else ""
    tasks = " + ".join(answer.tasks)
    return f"{verdict}: {model}, {tasks}{under}, on Python {answer.python} ({answer.platform})"


def versions_and_code(answer: Resolution | Checked) -> dict[str, str]:
    """The two halves of an answer about the user's own code."""
    if not (code := answer.code):
        return {}
    versions = _OF_VERSIONS[answer.stack_verdict]
    if answer.stack_verdict == "verified" and all(e.device == "cpu" for e in answer.evidence):
        versions = "verified: compat's probes passed on them, on a CPU."
    lines = len({each.location for each in answer.findings if each.location})
    ran = "ran, and exited with 0" if code.ran else "read, and not run"
    failing = (
        f"{lines} line{'s' if lines > 1 else ''} will fail" if lines else "No line is known to fail"
    )
    unchecked = f"Uses of the libraries that could not be checked: {code.unchecked} of {code.uses}"
    return {"Versions": versions, "Your code": f"{ran}. {failing}. {unchecked}."}


def opening(answer: Resolution | Checked) -> list[str]:
    halves = versions_and_code(answer).items()
    return [heading(answer), "", *(e for label, text in halves for e in section(label, [text]))]


def notes(answer: Resolution | Checked | Diagnosis) -> list[str]:
    return [each for each in (*answer.notes, answer.staleness) if each]


def exports(answer: Resolution | Checked) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in answer.env.items()]


def outlook(answer: Resolution | Checked) -> list[str]:
    is_said = answer.code and answer.stack_verdict == "verified" and answer.outlook == "likely"
    return [f"{answer.outlook}. {answer.outlook_reason}"] if answer.outlook and not is_said else []


def further_notes(answer: Resolution | Checked) -> list[str]:
    return [each for each in notes(answer) if each != answer.outlook_reason]


def passes(rows: Sequence[EvidenceRow], stack: str | None) -> str:
    variants = sorted({row.variant for row in rows if row.variant})
    across = f", variants {', '.join(variants)}" if len(variants) > 1 else ""
    when = max(row.date for row in rows)
    return (
        f"{len(rows)} checks passed on {rows[0].device}{across}, on {when}: compat explain {stack}"
    )


def limits(answer: Resolution | Checked, verbose: bool) -> list[str]:
    gaps = [each for each in answer.not_covered if each not in answer.notes]
    if verbose:
        return section("Not covered", [" ".join(gaps)])
    shown = [] if answer.verdict == "broken" else gaps[:1]
    return section("Not covered", [f"{each} -v shows more." for each in shown])


def resolution(answer: Resolution, verbose: bool = False) -> str:
    commands = [answer.install, *exports(answer)] if answer.install else []
    newer, first = answer.why_not_newer, answer.first_working
    held_back = (
        f"{e.packages[0]} by {e.location}: {e.summary or e.error}" for e in answer.held_back
    )
    has_pins = answer.pins and not answer.project  # a project's findings are its own
    nearby = [e for e in answer.findings if verbose or not (has_pins and e.basis == "observed")]
    oldest = [f"{in_words(first)} is the oldest release seen to pass."] if first else []
    lines = [
        *opening(answer),
        *section("Install", commands, wrap=False),
        *(_project(answer.project, verbose) if answer.project else ()),
        *section("Pins", ([in_words(answer.pins)] if verbose else [])),
        *section("Outlook", outlook(answer)),
        *section("Failed nearby" if has_pins else "Findings", findings(nearby, verbose)),
        *section("Held back", held_back),
        *section("Why not newer", [newer.text] if newer else []),
        *section("First working", oldest if verbose or not answer.pins else []),
        *section("Note", further_notes(answer)),
        *section("Advice", (f"{each.id}: {each.text}" for each in answer.advice)),
        *section("Warnings", warnings(answer.warnings, verbose)),
        *section("Evidence", _evidence(answer)),
        *section("Lock", ([LOCK] if answer.lock else [])),
        *limits(answer, verbose),
    ]
    return "\n".join(lines) + "\n"


def _project(found: Revival, verbose: bool) -> list[str]:
    def spelt(entry: EntryVerdict) -> str:
        command = " ".join(entry.command.replace("\\\n", " ").split())
        command = command if verbose or len(command) < 90 else f"{command[:86]} ..."
        return f"{command} ({entry.where})" + (f": {entry.reason}" if entry.reason else "")

    def some(entries: list[EntryVerdict]) -> list[str]:
        shown = entries if verbose else entries[:ENTRY_POINTS_SHOWN]
        return [*map(spelt, shown), *more(len(entries) - len(shown))]

    def moved(each: Move) -> str:
        change = f" {each.old} -> {each.new}" if each.old and each.new else ""
        return f"{each.package}{change}: {each.reason}" if each.package else each.reason

    return [
        *section("As of", [str(found.day)]),
        *section("Moved", map(moved, found.moves)),
        *section("Added", (f"{name}: {why}" for name, why in found.added.items())),
        *section("Serves", some([each for each in found.entry_points if each.served])),
        *section("Not served", some([each for each in found.entry_points if not each.served])),
    ]


def _evidence(answer: Resolution) -> list[str]:
    if answer.stack:
        return [passes(answer.evidence, answer.stack)]
    return [EXPLAIN] if answer.findings and not answer.pins else []


def table(rows: Sequence[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "".join(f"{name:{width}}  {text}\n" for name, text in rows)


def listing(items: Sequence[ModelItem | TaskItem | StackItem | Rule]) -> str:
    def summary(item: ModelItem | TaskItem | StackItem | Rule) -> str:
        if isinstance(item, Rule):
            return f"{item.kind} on {item.extent}: {short(item.summary)}"
        return item.summary

    return table([(item.id, summary(item)) for item in items])


def explanation(explained: Explanation, verbose: bool = False) -> str:
    lines = [f"{explained.kind} {explained.id}", "", *section("Summary", [explained.summary])]
    for label, text in explained.facts.items():
        lines += section(label[0].upper() + label[1:], [text], wrap="\n" not in text)
    lines += section("Lock", [" ".join(explained.lock)])
    if counts := Counter(each.observation.outcome for each in explained.observations):
        lines += section("Outcomes", [", ".join(f"{n} {name}" for name, n in counts.items())])
        lines += ["", *_sightings(explained.observations, explained.kind == "stack", verbose)]
    return "\n".join(lines) + "\n"


def _sightings(sightings: Sequence[Sighting], one_stack: bool, verbose: bool) -> list[str]:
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
    ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    shown, lines = ordered if verbose else ordered[:GROUPS_SHOWN], []
    for title, places in shown:
        lines.append(title if verbose else short(title))
        if one_stack and not verbose:
            lines += section("", [", ".join(places)])
            continue
        listed = list(places.items())[0 if verbose else -SIGHTINGS_SHOWN :]
        lines += [f"    {place}: {', '.join(subjects)}".rstrip(": ") for place, subjects in listed]
        lines += [
            f"    ... and {more} more, with -v" for more in [len(places) - len(listed)] if more
        ]
    return lines + [
        f"... and {more} more errors, with -v" for more in [len(ordered) - len(shown)] if more
    ]
