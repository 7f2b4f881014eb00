"""Rewrites a copy of the code until nothing more can be mended. One edit may uncover the next."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hf_compat.answers import Edit, Left, Location
from hf_compat.errors import UsageError
from hf_compat.migration import arguments
from hf_compat.migration.calls import Calls
from hf_compat.migration.texts import edited
from hf_compat.rules.rule import Rule
from hf_compat.scripts.api import Code, read_project, read_scripts
from hf_compat.scripts.edits import Change
from hf_compat.scripts.reader import parsing
from hf_compat.scripts.reader.terms import dotted_name
from hf_compat.scripts.reader.uses import Place, Use
from hf_compat.scripts.rewrites import Rewriter

_MOST_PASSES = 4
Versions = Mapping[str, str]


class Rewritten(NamedTuple):
    contents: dict[str, bytes]  # of each file that changes
    left: list[Left]
    notes: list[str]


def read(paths: Sequence[str]) -> Code:
    """A folder alone is a project, in which a file that does not parse only gets a note."""
    is_project = len(paths) == 1 and os.path.isdir(paths[0])
    return read_project(paths[0]) if is_project else read_scripts(paths)


def rewritten(
    code: Code, paths: Sequence[str], old: Versions, new: Versions, unsafe: bool
) -> Rewritten:
    """`paths` are relative."""
    originals = {each: Path(each).read_bytes() for each in code.sources}
    contents, refused, notes, here = dict(originals), dict[str, str](), code.notes, os.getcwd()
    with tempfile.TemporaryDirectory(prefix="compat-") as folder:
        try:
            for number in range(_MOST_PASSES + 1):
                edits, unmended = _one_pass(code, old, new, unsafe, refused, number < _MOST_PASSES)
                for file in {each.file for each in edits}:
                    try:
                        contents[file] = edited(
                            contents[file], file, [e for e in edits if e.file == file]
                        )
                    except UsageError as error:
                        contents[file], refused[file] = originals[file], str(error)
                if not edits:
                    break
                _lay_out(Path(folder, *Path(here).parts[1:]), paths, contents)
                code = read(paths)
        finally:
            os.chdir(here)
    left = _grouped(unmended)
    for file, reason in refused.items():
        place = Location(file, 1)
        left.append(Left("not-rewritten", f"it was left whole: {reason}", place, (place,)))
    return Rewritten({k: e for k, e in contents.items() if e != originals[k]}, left, notes)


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
) -> tuple[list[Edit], list[tuple[Rule, Place, str]]]:
    rewriter, failing = code.failing(new)
    renames = rewriter.changes([use for each in failing for use in each.uses])
    proposed: list[tuple[Rule, Place, list[Change], bool]] = []
    for rule, _, uses in failing:
        for use in uses:
            changes, is_unsafe = (
                (renames[use], False) if renames[use] else _other(code, rewriter, use)
            )
            proposed.append((rule, use.place, changes, is_unsafe))
    for met in (*code.behaviours.crashes(new), *code.behaviours.between(old, new)):
        changes = []
        if met.tree and met.node and met.write:
            changes = Calls(rewriter.editor, met.tree).written(met.node, met.seen, met.write)
        proposed.append((met.rule, met.place, changes, bool(met.write and met.write.unsafe)))
    chosen, unmended = set[Change](), []
    for rule, place, changes, is_unsafe in proposed:
        is_allowed = may_edit and place.file not in refused and (unsafe or not is_unsafe)
        if changes and is_allowed:
            chosen.update(changes if _fit_beside(changes, chosen) else ())  # or in the next pass
        else:
            hint = " --unsafe rewrites it." if changes and is_unsafe and not unsafe else ""
            unmended.append((rule, place, hint))
    return list(dict.fromkeys(rewriter.editor.edits(chosen).values())), unmended


def _other(code: Code, rewriter: Rewriter, use: Use) -> tuple[list[Change], bool]:
    """With whether it may change the result."""
    if not parsing.is_python(use.place.file):
        return arguments.in_text(rewriter.editor, use), False
    calls = Calls(rewriter.editor, code.behaviours.tree(use.place.file))
    if use.need.op == "keyword":
        return arguments.in_python(calls, use, rewriter.stack), False
    if use.need.op == "from" and dotted_name(use.need).endswith(".AdamW"):
        return arguments.of_adamw(calls, rewriter.editor, use), True  # eps enters it otherwise
    return [], False


def _fit_beside(changes: Iterable[Change], chosen: set[Change]) -> bool:
    """No change may start or end inside the text that another takes out."""
    lines = {(e.place.file, e.place.cell, e.place.line) for e in changes}
    near = [e for e in chosen if (e.place.file, e.place.cell, e.place.line) in lines]
    return not any(
        one != other
        and (one.place.line, one.place.cell) == (other.place.line, other.place.cell)
        and one.place.column < other.place.column + other.length
        and other.place.column < one.place.column + one.length
        for one in changes
        for other in near
    )


def _grouped(unmended: Iterable[tuple[Rule, Place, str]]) -> list[Left]:
    """Once for each cause."""
    found: dict[str, tuple[str, dict[Location, None]]] = {}
    for rule, place, hint in unmended:
        _, places = found.setdefault(rule.id, (f"{rule.summary}.{hint}", {}))
        places[Location(place.file, place.line, place.cell or None)] = None
    return [Left(name, text, next(iter(e)), tuple(e)) for name, (text, e) in found.items()]
