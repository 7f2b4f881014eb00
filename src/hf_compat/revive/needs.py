"""Everything that a project must have installed: what it declares, imports and implies."""

import glob
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from hf_compat.catalog.reviving import distributions_of, load_reviving, modules_of
from hf_compat.environment import Entry, ParsedRequirements, Target
from hf_compat.errors import UsageError
from hf_compat.inputs.requirement_files import declarations
from hf_compat.inputs.requirement_files.entries import canonical, shown
from hf_compat.inputs.text import read_text
from hf_compat.question.user_versions import read_files
from hf_compat.revive.entry_points import EntryPoint
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.snapshot.result_store import ResultStore

_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "Pipfile.lock")
_OTHERS = ("environment.yml", "environment.yaml", "Pipfile", "requirements.in")
_WHAT_COUNTS = ("*.py", "*.ipynb", "*requirements*", "*.toml", "*.lock", "*environment*.y*ml")


@dataclass
class Needs:
    target: Target
    declared: list[Entry] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)  # by each undeclared package, why
    sources: list[str] = field(default_factory=list)  # lines that name a repository or a folder
    unmapped: dict[str, str] = field(default_factory=dict)  # by each unknown module, its line
    notes: list[str] = field(default_factory=list)
    is_package: bool = False


def last_change() -> date | None:
    """The day on which the code or the dependencies in the current folder were last committed."""
    command = ["git", "-c", "log.showSignature=false", "log", "-1", "--format=%cs", "--"]
    try:
        done = subprocess.run([*command, *_WHAT_COUNTS], capture_output=True, text=True)
        return date.fromisoformat(done.stdout.strip())
    except (OSError, ValueError):
        return None


def declared(library: ResultStore, target: Target, script: str, given: Sequence[str]) -> Needs:
    needs = Needs(target)
    needs.is_package = os.path.isfile("setup.py") or "[build-system]" in _text("pyproject.toml")
    for file in given or _files(script):
        try:
            listing = _with_training_extras(library, file, needs.target)
        except UsageError as error:
            if given:
                raise
            needs.notes.append(f"Its imports stand in for a file that could not be read: {error}")
            continue
        needs.target = replace(listing.target, extras=target.extras)
        for each in listing.entries:
            if each.from_source:
                _from_source(needs, each)
            else:
                needs.declared.append(each)
    if made := re.search(r"create .{0,80}python=(3\.\d+)", _text("README.md")):
        needs.target = needs.target.stating(made[1])
    return needs


def _text(file: str) -> str:
    return read_text(file) if os.path.isfile(file) else ""


def _files(script: str) -> list[str]:
    """At the top, and on the way down to the script."""
    if lock := next(declarations.present(Path(), _LOCKS), None):
        return [lock]
    found: list[str] = []
    for folder in reversed(Path(script).parents):
        found += declarations.present(folder, ("requirements.txt", *declarations.OF_A_PACKAGE))
    for_training = (*glob.glob("requirements[-_/]*train*.txt"), *glob.glob("requirements/base.txt"))
    has_a_list = any(each.endswith(".txt") for each in found)
    return [
        *found,
        *sorted(for_training),
        *(() if has_a_list else declarations.present(Path(), _OTHERS)),
    ]


def _with_training_extras(library: ResultStore, file: str, target: Target) -> ParsedRequirements:
    listing = read_files(library, [file], target)
    if extras := load_reviving().extras.intersection(listing.options.extras) - target.extras:
        return read_files(library, [file], replace(target, extras=target.extras | extras))
    return listing


def _from_source(needs: Needs, entry: Entry) -> None:
    """A repository's head has moved on since, so the release of that day is nearer."""
    lines = _text(entry.place.file).split("\n")
    written = lines[entry.place.line - 1] if entry.place.line <= len(lines) else ""
    if "@ file:///" in written:  # pip freeze writes this for what conda installed
        needs.declared += [Entry(entry.name, entry.place)] if entry.name in modules_of() else []
    elif entry.name in modules_of():
        # A tag, or a fork's branch, may say which release it is.
        ref = re.search(r"@[\w./-]*?(?<![\d.])(\d+\.\d+\.\d+)\b", written)
        pin = f"=={ref[1]}" if ref else ""
        needs.declared.append(Entry(entry.name, entry.place, pin, entry.extras))
        needs.notes.append(f"{entry.place}: a release of {entry.name} replaces its repository.")
    elif found := re.search(r"""(git\+|https?://|\.\.?/)[^\s"']+""", written):
        needs.sources.append(re.sub(r"//[^/@\s]+@", "//", found[0]))
    elif entry.name:
        needs.notes.append(f"{entry.place}: install {shown(entry.name)} from its source yourself.")


def add_undeclared(needs: Needs, entries: Sequence[EntryPoint], reaches: Reaches) -> None:
    """A module's name alone never picks a package: a stranger may own that name on the index."""
    known, names = load_reviving(), {e.name for e in needs.declared if not e.only_constrains}
    for entry in entries:
        reach = reaches.of(entry.launch.script)
        for module, (place, is_sure) in reach.modules.items():
            having, where = distributions_of(module), f"{place.file}:{place.line}"
            if not names.isdisjoint((*having, canonical(module))):
                continue
            if having and (is_sure or having[0] not in known.large):
                needs.added.setdefault(having[0], f"imported at {where}")
            elif not having and is_sure:
                needs.unmapped.setdefault(module, where)
        text = "\n".join([*reach.texts.values(), *_settings(entry)])
        for name, pattern in known.implied.items():
            if name not in names and (found := re.search(pattern, text)):
                needs.added.setdefault(name, f"implied by {' '.join(found[0].split())[:40]}")


def _settings(entry: EntryPoint) -> Iterator[str]:
    launch = entry.launch
    yield from (launch.text, " ".join(each.text for each in launch.arguments))
    for each in re.findall(r"[\w./-]+\.ya?ml", launch.text):  # the launcher's own too
        yield _text(os.path.join(launch.folder, each))
