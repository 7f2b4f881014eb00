"""Rewrites a copy of the code until nothing more can be mended. One edit may uncover the next."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from hf_compat.answers import Edit, Left, Location
from hf_compat.errors import UsageError
from hf_compat.migration import arguments, keywords
from hf_compat.migration.calls import Calls
from hf_compat.migration.texts import edited
from hf_compat.rules.rule import Rule
from hf_compat.scripts.api import Code, read_script_text, read_to_rewrite
from hf_compat.scripts.edits import Change
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.terms import dotted_name
from hf_compat.scripts.reader.uses import Place, Use
from hf_compat.scripts.rewrites import Rewriter

COMMAND = "the command.sh"
_MOST_PASSES = 4
Versions = Mapping[str, str]


class Rewritten(NamedTuple):
    contents: dict[str, bytes]  # of each file that changes
    left: list[Left]
    notes: list[str]


def read(paths: Sequence[str], command: str = "") -> Code:
    """A folder alone is a project, in which a file that does not parse only gets a note."""
    is_project = len(paths) == 1 and os.path.isdir(paths[0])
    return read_to_rewrite(paths, not is_project, {COMMAND: command} if command else {})


def rewritten(
    code: Code, paths: Sequence[str], old: Versions, new: Versions, unsafe: bool, command: str = ""
) -> Rewritten:
    """`paths` are relative. The `command` is rewritten as if it were a file."""
    here = os.getcwd()
    originals = {
        e: command.encode() if e == COMMAND else Path(e).read_bytes() for e in code.sources
    }
    with tempfile.TemporaryDirectory(prefix="compat-") as folder:

        def read_again(contents: Mapping[str, bytes]) -> Code:
            files = {name: each for name, each in contents.items() if name != COMMAND}
            _lay_out(Path(folder, *Path(here).parts[1:]), paths, files)
            return read(paths, contents.get(COMMAND, b"").decode())

        try:
            return _until_settled(code, originals, read_again, old, new, unsafe)
        finally:
            os.chdir(here)


def rewritten_text(text: str, name: str, old: Versions, new: Versions) -> Rewritten:
    """No file is opened."""

    def read_again(contents: Mapping[str, bytes]) -> Code:
        return read_script_text(contents[name].decode(), name)

    originals = {name: text.encode()}
    return _until_settled(read_again(originals), originals, read_again, old, new, unsafe=False)


def _until_settled(
    code: Code,
    originals: Mapping[str, bytes],
    read_again: Callable[[Mapping[str, bytes]], Code],
    old: Versions,
    new: Versions,
    unsafe: bool,
) -> Rewritten:
    contents, refused, notes = dict(originals), dict[str, str](), code.notes
    for number in range(_MOST_PASSES + 1):
        edits, unmended = _one_pass(code, old, new, unsafe, refused, number < _MOST_PASSES, notes)
        for file, own in groupby(sorted(edits, key=attrgetter("file")), attrgetter("file")):
            try:
                contents[file] = edited(contents[file], file, list(own))
            except UsageError as error:
                contents[file], refused[file] = originals[file], str(error)
        if not edits:
            break
        code = read_again(contents)
    left = _grouped(unmended)
    for file, reason in refused.items():
        place = Location(file, 1)
        left.append(Left("not-rewritten", f"it was left whole: {reason}", place, (place,)))
    changed = {name: each for name, each in contents.items() if each != originals[name]}
    return Rewritten(changed, left, list(dict.fromkeys(notes)))


def _lay_out(folder: Path, paths: Sequence[str], contents: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    for file, content in contents.items():
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_bytes(content)
    for each in (each for each in paths if not os.path.exists(each)):
        os.makedirs(each)


def _one_pass(
    code: Code,
    old: Versions,
    new: Versions,
    unsafe: bool,
    refused: Mapping[str, str],
    may_edit: bool,
    notes: list[str],
) -> tuple[list[Edit], list[tuple[Rule, Place, str]]]:
    rewriter, failing = code.failing(new)
    renames = rewriter.changes([use for each in failing for use in each.uses], reads_may_stay=True)
    proposed: list[tuple[Rule, Place, list[Change], bool]] = []
    for rule, _, uses in failing:
        for use in uses:
            changes, is_unsafe = (
                (renames[use], False) if renames[use] else _other(code, rewriter, use)
            )
            proposed.append((rule, use.place, changes, is_unsafe))
            if changes and (declared := arguments.declared_for(use, rewriter.stack)):
                notes += [declared.says] if declared.says else []
    for met in (*code.behaviours.crashes(new), *code.behaviours.between(old, new)):
        changes = []
        if met.tree and met.node and met.write:
            changes = Calls(rewriter.editor, met.tree).written(met.node, met.seen, met.write)
        proposed.append((met.rule, met.place, changes, bool(met.write and met.write.unsafe)))
    chosen, unmended = defaultdict[Place, set[Change]](set), []  # by the line
    for rule, place, changes, is_unsafe in proposed:
        is_allowed = may_edit and place.file not in refused and (unsafe or not is_unsafe)
        if changes and is_allowed:
            for each in changes if _fit_beside(changes, chosen) else ():  # or in the next pass
                chosen[replace(each.place, column=0)].add(each)
        else:
            hint = " --unsafe rewrites it." if changes and is_unsafe and not unsafe else ""
            unmended.append((rule, place, hint))
    edits = rewriter.editor.edits(each for own in chosen.values() for each in own)
    return list(dict.fromkeys(edits.values())), unmended


def _other(code: Code, rewriter: Rewriter, use: Use) -> tuple[list[Change], bool]:
    """With whether it may change the result."""
    declared, file = arguments.declared_for(use, rewriter.stack), use.place.file
    is_unsafe = bool(declared and declared.unsafe)
    if not parsing.is_python(file):
        if not declared or rewriter.is_beside(use.place, declared.new):
            return [], False
        rewrite = keywords.in_config if parsing.is_config(file) else keywords.in_flags
        return rewrite(rewriter.editor, use.place, use.need.args[1], declared), is_unsafe
    calls = Calls(rewriter.editor, code.behaviours.tree(file))
    if use.need.op == "keyword":
        return arguments.in_python(calls, use, rewriter.stack), is_unsafe
    if use.need.op == "from" and dotted_name(use.need).endswith(".AdamW"):
        return arguments.of_adamw(calls, rewriter.editor, use), True  # eps enters it otherwise
    return [], False


def _fit_beside(changes: Iterable[Change], chosen: Mapping[Place, set[Change]]) -> bool:
    """No change may start or end inside the text that another takes out."""
    return not any(
        one != other
        and one.place.column < other.place.column + other.length
        and other.place.column < one.place.column + one.length
        for one in changes
        for other in chosen[replace(one.place, column=0)]
    )


def _grouped(unmended: Iterable[tuple[Rule, Place, str]]) -> list[Left]:
    """Once for each cause."""
    found: dict[str, tuple[str, dict[Location, None]]] = {}
    for rule, place, hint in unmended:
        _, places = found.setdefault(rule.id, (f"{rule.summary}.{hint}", {}))
        places[Location(place.file, place.line, place.cell or None)] = None
    return [Left(name, text, next(iter(e)), tuple(e)) for name, (text, e) in found.items()]
