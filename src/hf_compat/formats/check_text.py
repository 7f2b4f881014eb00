"""`check`'s answer for a terminal."""

from hf_compat.answers import Baseline, Change, Checked, Finding, Fix
from hf_compat.formats import layout, text
from hf_compat.formats.layout import section
from hf_compat.versions import in_words

_FIX_VERDICTS = {
    "verified": "verified",
    "untested": "untested: it clears what is known, and --run would prove it",
    "broken": "broken",
}


def moves(changes: dict[str, Change]) -> str:
    words = (f"{name} {e.old or 'none'} -> {e.new or 'none'}" for name, e in changes.items())
    return ", ".join(words) or "no tracked package changes"


def fix_in_words(fix: Fix) -> str:
    return f"{moves(fix.changes)} ({_FIX_VERDICTS[fix.verdict]})"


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
        return ["compat explain ID shows a failure's traceback and stacks."] * bool(answer.findings)
    rows = answer.evidence
    when = max(row.date for row in rows)
    return [
        f"{len(rows)} checks passed on {rows[0].device}, on {when}: compat explain {answer.stack}"
    ]


def render(answer: Checked) -> str:
    fix = answer.fix
    lines = [
        text.heading(answer),
        "",
        *section("Read", [f"{answer.source}: {in_words(answer.versions)}"]),
        *section("Upgrade", [comparison(answer.baseline)] if answer.baseline else []),
        *(
            e
            for label, found in grouped(answer).items()
            for e in section(label, layout.findings(found))
        ),
        *section("Fix", [fix_in_words(fix)] if fix else []),
        *section("", [fix.install] if fix else [], wrap=False),
        *section("Set", text.exports(answer), wrap=False),
        *section("Note", text.notes(answer)),
        *section("Advice", (f"{each.id}: {each.text}" for each in answer.advice)),
        *section("Warnings", layout.warnings(answer.warnings)),
        *section("Evidence", evidence(answer)),
        *section("Not covered", [" ".join(answer.not_covered)]),
    ]
    return "\n".join(lines) + "\n"
