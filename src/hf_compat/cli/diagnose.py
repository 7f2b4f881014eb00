"""The `diagnose` command."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

import hf_compat
from hf_compat.answers import Diagnosis, Match
from hf_compat.cli import options as shared
from hf_compat.cli.output import emit, tell
from hf_compat.formats import documents, text
from hf_compat.formats.layout import section, short
from hf_compat.sources.text import STDIN

_REMEDIES = {"pin": "a version", "config": "the configuration", "data": "the data"}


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
    emit((documents.as_json if options.format == "json" else _render)(answer), options.output)
    return 0 if answer.matches else 3


def _render(answer: Diagnosis) -> str:
    if not answer.matches:
        return "\n".join(["no match", "", *section("Note", text.notes(answer))]) + "\n"
    causes = Counter(each.line for each in answer.matches)
    blocks = ["\n".join(_match(each, causes[each.line] > 1)) for each in answer.matches]
    if shared := max(causes.values()) - 1:
        blocks.insert(0, f"{shared + 1} causes share this error, the likeliest first.")
    if answer.ruled_out:
        blocks.append("\n".join(section("Ruled out", [", ".join(answer.ruled_out)])))
    if answer.notes:
        blocks.append("\n".join(section("Note", answer.notes)))
    return "\n\n".join(blocks) + "\n"


def _match(match: Match, has_a_rival: bool) -> list[str]:
    implies = (", ".join(f"{name} {held}" for name, held in e.items()) for e in match.implies)
    seen = f"Seen on {len(match.stacks)} of the stacks run: compat explain {match.id}"
    read = f"Read from each release's source: compat symbol {match.id}"
    evidence = [seen] * bool(match.stacks) or [read] * (match.basis == "source")
    pins = match.pins
    return [
        f"{match.id}: the fault is in {_REMEDIES[match.remedy]}",
        *section("Error", [f"line {match.line}: {short(match.error)}"]),
        *section("Cause", [match.summary]),
        *section("You have it if", [match.sign] * has_a_rival),
        *section("Seen with" if match.stacks else "Strikes with", ["; or ".join(implies)]),
        *section("Fix", [match.fix]),
        *section("", [f"{pins.install}  # {pins.verdict}"] if pins else [], wrap=False),
        *section("Evidence", [*evidence, match.upstream]),
    ]
