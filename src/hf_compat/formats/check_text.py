"""`check`'s answer for a terminal."""

from collections.abc import Iterable

from hf_compat.answers import Baseline, Change, Checked, Edit, Finding, Fix, Location
from hf_compat.formats import layout, text
from hf_compat.formats.layout import section
from hf_compat.versions import in_words

_PROSPECTS = {
    None: "verified",
    "likely": "untested, and likely to work",
    "unknown": "untested: it clears what is known, and --run would test it",
}


def moves(changes: dict[str, Change]) -> str:
    words = (f"{name} {e.old or 'none'} -> {e.new or 'none'}" for name, e in changes.items())
    return ", ".join(words) or "no tracked package changes"


def fix_in_words(fix: Fix) -> str:
    if fix.edits and not fix.changes:
        return "edit your code"
    if fix.stack_verdict == "verified" and fix.outlook:
        return f"{moves(fix.changes)} (the versions are verified, and your code was not run)"
    return f"{moves(fix.changes)} ({_PROSPECTS[fix.outlook]})"


def diff(edits: Iterable[Edit]) -> list[str]:
    lines = []
    for each in sorted(edits, key=lambda e: (e.file, e.cell or 0, e.line)):
        lines += [str(Location(each.file, each.line, each.cell)), f"-{each.old}"]
        lines += [f"+{line}" for line in each.new.split("\n") if each.new]
    return lines


def left_by_edits(fix: Fix) -> list[str]:
    return [f"That still leaves {', '.join(fix.left_by_edits)}."] if fix.left_by_edits else []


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
        return [text.EXPLAIN] if any(not each.location for each in answer.findings) else []
    return [text.passes(answer.evidence, answer.stack)]


def _code_read(files: tuple[str, ...], verbose: bool) -> list[str]:
    named = ", ".join(files) if verbose or len(files) <= 3 else f"{len(files)} files of code"
    return [named] if files else []


def render(answer: Checked, verbose: bool = False) -> str:
    fix = answer.fix
    lines = text.opening(answer)
    lines += section("Outlook", text.outlook(answer))
    for label, found in grouped(answer).items():
        lines += section(label, layout.findings(found, verbose))
    if fix and fix.changes:
        lines += [*section("Fix", [fix_in_words(fix)]), *section("", [fix.install], wrap=False)]
    if fix:
        shown = fix.edits if verbose else fix.edits[: layout.IN_CODE_SHOWN]
        edits = [*diff(shown), *layout.more(len(fix.edits) - len(shown))]
        lines += section("Or edit" if fix.changes else "Edit", edits, wrap=False)
        lines += section("", left_by_edits(fix))
    read = f"{answer.source}: {in_words(answer.versions)}" if verbose else answer.source
    lines += [
        *section("Set", text.exports(answer), wrap=False),
        *section("Upgrade", [comparison(answer.baseline)] if answer.baseline else []),
        *section("Read", [read, *_code_read(answer.code_read, verbose)]),
        *section("Note", text.further_notes(answer)),
        *section("Advice", (f"{each.id}: {each.text}" for each in answer.advice)),
        *section("Warnings", layout.warnings(answer.warnings, verbose)),
        *section("Evidence", evidence(answer)),
        *text.limits(answer, verbose),
    ]
    return "\n".join(lines) + "\n"
