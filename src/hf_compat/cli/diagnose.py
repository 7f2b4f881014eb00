"""The `diagnose` command."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

import hf_compat
from hf_compat.answers import Diagnosis, Match
from hf_compat.cli import options as shared
from hf_compat.cli.output import emit, tell
from hf_compat.diagnosis.symptoms import NO_ERROR
from hf_compat.formats import documents, text
from hf_compat.formats.layout import section, short
from hf_compat.inputs.text import STDIN

_PROSPECTS = {
    None: "Your versions with this fix are verified.",
    "likely": "Your versions with this fix are untested, and likely to work.",
    "unknown": "Your versions with this fix are untested: `compat check --run` would prove them.",
}
_UNCHECKED = "With --env or -r, the fix is checked against your other packages."


def diagnose_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, shared.PLAIN)
    add("log", nargs="?", default="-", metavar="LOG", help="a file, or - for stdin (the default)")
    shared.versions(parser)


def diagnose_command(options: Namespace) -> int:
    if options.log == STDIN and sys.stdin and sys.stdin.isatty():
        tell("Paste the traceback, then press Ctrl-D (on Windows, Ctrl-Z and Enter).")
    answer = hf_compat.diagnose(
        file=options.log,
        requirements=options.requirements,
        env=options.env,
        python=options.python,
        device=options.device,
        results=options.results,
    )
    has_versions = bool(options.requirements or options.env)
    is_json = options.format == "json"
    emit(documents.as_json(answer) if is_json else _render(answer, has_versions), options.output)
    return 0 if answer.matches else 3


def _render(answer: Diagnosis, has_versions: bool) -> str:
    if not answer.matches:
        return "\n".join(["no match", "", *section("Note", text.notes(answer))]) + "\n"
    causes = Counter(each.line for each in answer.matches)
    blocks = ["\n".join(_match(each, causes[each.line] > 1)) for each in answer.matches]
    if (shared := max(causes.values()) - 1) and answer.matches[0].error != NO_ERROR:
        blocks.insert(1, f"{shared + 1} causes share this error. That was the likeliest.")
    if answer.ruled_out:
        blocks.append("\n".join(section("Ruled out", [", ".join(answer.ruled_out)])))
    is_unchecked = any(e.install and e.implies and not e.pins for e in answer.matches)
    if notes := [*answer.notes, *([_UNCHECKED] if is_unchecked and not has_versions else [])]:
        blocks.append("\n".join(section("Note", notes)))
    return "\n\n".join(blocks) + "\n"


def _match(match: Match, has_a_rival: bool) -> list[str]:
    implies = (", ".join(f"{name} {held}" for name, held in e.items()) for e in match.implies)
    seen = f"Seen on {len(match.stacks)} of the stacks run: compat explain {match.id}"
    asks = match.id if "." in match.id else ""
    read = f"Read from each release's source{asks and f': compat symbol {asks}'}"
    evidence = ([seen] if match.stacks else []) or ([read] if match.basis == "source" else [])
    return [
        *section("Cause", [match.summary]),
        *section("Fix", [match.fix]),
        *section("", [match.install], wrap=False),
        *section("", [_PROSPECTS[match.pins.outlook]] if match.pins else []),
        *section("You have it if", ([match.sign] if has_a_rival else [])),
        *section("Error", [f"line {match.line}: {short(match.error)}"]),
        *section("Seen with" if match.stacks else "Strikes with", ["; or ".join(implies)]),
        *section("Evidence", [*evidence, match.upstream]),
    ]
