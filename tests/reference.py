"""Writes docs/reference.md from the commands' own options and the answers' own types."""

import inspect
import re
from argparse import SUPPRESS, ArgumentParser
from typing import get_args

from msgspec import Struct, structs

from hf_compat import answers
from hf_compat.cli.main import COMMANDS, add_options
from hf_compat.commands.migrate import Migration
from hf_compat.rehearsal.api import Rehearsal

DOCUMENTS = {
    "resolve": answers.Resolution,
    "check": answers.Checked,
    "rehearse": Rehearsal,
    "migrate": Migration,
    "diagnose": answers.Diagnosis,
    "preflight": answers.Preflight,
    "symbol": answers.SymbolHistory,
    "explain": answers.Explanation,
}
START = """# Flags and JSON

`nox -s readme` writes this page from the program. An answer goes to stdout, and progress to stderr.

| Exit code | Meaning |
|---|---|
| 0 | `verified`, or a listing was printed |
| 1 | `broken` |
| 2 | Bad input, a damaged store or a tool's failure; stderr names the cause |
| 3 | `untested`, or nothing was found |
"""
OF_JSON = """
## JSON

Every document has `"schema": 1`. Later releases may add keys, and will not rename or drop any.
A listing is `{"items": [...]}`. The [Python functions](details/commands.md#python) return objects
with these fields.
"""


def _table(heads, rows):
    lines = (" | ".join(each.replace("|", r"\|") for each in row) for row in (heads, *rows))
    first, *rest = (f"| {each} |\n" for each in lines)
    return "".join(["\n", first, "|---" * len(heads) + "|\n", *rest])


def _options(command):
    add_options(command, parser := ArgumentParser(add_help=False))
    for each in (each for each in parser._actions if each.help != SUPPRESS):
        value = "|".join(each.choices) if each.choices else each.metavar or each.dest.upper()
        words = [", ".join(each.option_strings), "" if each.nargs == 0 else value]
        is_repeated = type(each).__name__ == "_AppendAction" and "repeat" not in (each.help or "")
        meaning = "; ".join(filter(None, (each.help, "repeatable" if is_repeated else "")))
        yield f"`{' '.join(words).strip()}`", meaning


def _within(kind):
    if inspect.isclass(kind) and not get_args(kind) and issubclass(kind, Struct):
        yield kind
    for each in get_args(kind):
        yield from _within(each)


def _keys(struct):
    source = inspect.getsource(struct)
    for each in structs.fields(struct):
        comment = re.search(rf"(?m)^    {each.name}: .*?  # (.*)", source)
        kind = each.type.__name__ if inspect.isclass(each.type) else str(each.type)
        kind = re.sub(r"(\w+\.)+(?=\w)", "", kind).replace("None", "null")
        kind = re.sub(r"tuple\[(.*), \.\.\.\]", r"list[\1]", kind)
        yield f"`{each.encode_name}`", f"`{kind}`", comment[1] if comment else ""


def text():
    parts, kinds = [START], list(DOCUMENTS.values())
    common = [
        each for each in _options("list") if each[0].startswith(("`-o", "`-v", "`--d", "`--r"))
    ]
    parts += ["\nMost commands take these:\n", _table(("Option", "Meaning"), common)]
    for name, (_, summary) in COMMANDS.items():
        parts += [f"\n## `{name}`\n\n{summary[0].upper()}{summary[1:]}.\n"]
        parts += [_table(("Option", "Meaning"), (e for e in _options(name) if e not in common))]
    parts.append(OF_JSON)
    for struct in kinds:  # which grows as it is read
        commands = [f"From `{name}`." for name, each in DOCUMENTS.items() if each is struct]
        words = " ".join(filter(None, (*commands, struct.__dict__.get("__doc__"))))
        parts += [f"\n### {struct.__name__}\n", f"\n{words}\n" if words else ""]
        parts += [_table(("Key", "Type", "Meaning"), _keys(struct))]
        inner = (each for field in structs.fields(struct) for each in _within(field.type))
        kinds += (each for each in dict.fromkeys(inner) if each not in kinds)
    return "".join(parts)
