"""A migration for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from hf_compat.answers import Edit, Left
from hf_compat.commands.migrate import Migration
from hf_compat.formats import rehearsal
from hf_compat.formats.layout import printable, section

_PLACES_SHOWN = 6


def diff(edits: Sequence[Edit]) -> Iterator[str]:
    for file, own in groupby(edits, lambda each: each.file):
        yield from (f"--- {file}", f"+++ {file}")
        shift = 0
        for each in own:
            new = each.new.split("\n") if each.new else []
            start = each.line + (0 if each.cell else shift) - (not new)
            cell = f" cell {each.cell}" if each.cell else ""
            yield f"@@ -{each.line} +{start},{len(new)} @@{cell}"
            yield from (f"-{each.old}", *(f"+{line}" for line in new))
            shift += len(new) - 1


def _left(each: Left, verbose: bool) -> Iterator[str]:
    shown = each.locations if verbose else each.locations[:_PLACES_SHOWN]
    rest = f" and {len(each.locations) - len(shown)} more" if shown != each.locations else ""
    yield each.summary
    yield from [f"  {', '.join(map(str, shown))}{rest}"] if shown else []


def text(answer: Migration, verbose: bool = False) -> str:
    count = len({each.file for each in answer.edits})
    files = f"{count} file{'' if count == 1 else 's'}"
    done = f"Rewrote {files}." if answer.written else f"--write rewrites {files}."
    moves = (f"{name} {e.old or 'none'} -> {e.new or 'none'}" for name, e in answer.changes.items())
    lines = [*map(printable, diff(answer.edits)), *([""] if answer.edits else [])]
    lines += section("Edits", [done if answer.edits else "Nothing to rewrite."])
    lines += section("Versions", filter(None, [", ".join(moves)]))
    lines += section("Install", filter(None, [answer.install]), wrap=False)
    lines += section("Left to you", [line for e in answer.left for line in _left(e, verbose)])
    unproven = [] if answer.rehearsal else ["Nothing was run. Add --run -- COMMAND to compare."]
    lines += section("Note", [*answer.notes, *unproven])
    lines += ["", rehearsal.text(answer.rehearsal, verbose)] if answer.rehearsal else [""]
    return "\n".join(lines)
