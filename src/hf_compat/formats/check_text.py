"""`check`'s answer for a terminal."""

from hf_compat.answers import Baseline, Change, Checked, Finding, Fix, Location
from hf_compat.formats import layout, text
from hf_compat.formats.layout import section
from hf_compat.versions import in_words

_PROSPECTS = {
    None: "verified",
    "likely": "untested, and likely to work",
    "unknown": "untested: it clears what is known, and --run would prove it",
}


def moves(changes: dict[str, Change]) -> str:
    words = (f"{name} {e.old or 'none'} -> {e.new or 'none'}" for name, e in changes.items())
    return ", ".join(words) or "no tracked package changes"


def fix_in_words(fix: Fix) -> str:
    return f"{moves(fix.changes)} ({_PROSPECTS[fix.outlook]})"


def diff(fix: Fix) -> list[str]:
    lines = []
    for each in fix.edits:
        lines += [str(Location(each.file, each.line, each.cell)), f"-{each.old}", f"+{each.new}"]
    return lines


def comparison(baseline: Baseline) -> str:
    outcome = "It regresses." if baseline.regressions else "No regression is known."
    return f"{moves(baseline.changes)}. Before: {baseline.verdict}. {outcome}"


def grouped(answer: Checked) -> dict[str, tuple[Finding, ...]]:
    if answer.baseline is None:
        return {"Findings": answer.findings}
    return {
        "Regressions": answer.baseline.regressions,
        "Broken before": answer.baseline.already_broken,
        "Mended": answer.baseline.mended,
    }


def evidence(answer: Checked) -> list[str]:
    if not answer.evidence:
        return [text.EXPLAIN] * bool(answer.findings)
    return [text.passes(answer.evidence, answer.stack)]


def render(answer: Checked, verbose: bool = False) -> str:
    fix = answer.fix
    lines = [text.heading(answer), ""]
    lines += section("Outlook", text.outlook(answer))
    for label, found in grouped(answer).items():
        lines += section(label, layout.findings(found, verbose))
    if fix and fix.changes:
        lines += [*section("Fix", [fix_in_words(fix)]), *section("", [fix.install], wrap=False)]
    if fix:
        lines += section("Or edit" if fix.changes else "Edit", diff(fix), wrap=False)
    read = f"{answer.source}: {in_words(answer.versions)}" if verbose else answer.source
    lines += [
        *section("Set", text.exports(answer), wrap=False),
        *section("Upgrade", [comparison(answer.baseline)] if answer.baseline else []),
        *section("Read", [read]),
        *section("Note", text.further_notes(answer)),
        *section("Advice", (f"{each.id}: {each.text}" for each in answer.advice)),
        *section("Warnings", layout.warnings(answer.warnings, verbose)),
        *section("Evidence", evidence(answer)),
        *text.limits(answer, verbose),
    ]
    return "\n".join(lines) + "\n"
