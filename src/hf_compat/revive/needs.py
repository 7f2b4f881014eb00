"""Everything that a project must have installed: what it declares, imports and implies."""

import glob
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from hf_compat.catalog.reviving import distributions_of, load_reviving, modules_of
from hf_compat.environment import Entry, ParsedRequirements, Place, Target
from hf_compat.errors import UsageError
from hf_compat.inputs.requirement_files import any_file, declarations
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.commands import Shell
from hf_compat.inputs.requirement_files.entries import canonical, shown
from hf_compat.inputs.requirement_files.requirements import logical_lines
from hf_compat.question.user_versions import read_files
from hf_compat.revive.entry_points import EntryPoint, readme_in
from hf_compat.scripts.reader.launches import shell_parts, text_of
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.snapshot.result_store import ResultStore

_LOCKS = ("uv.lock", "pylock.toml", "poetry.lock", "Pipfile.lock")
_OTHERS = ("environment.yml", "environment.yaml", "Pipfile", "requirements.in")
_INSTALL_SCRIPTS = ("install.sh", "setup.sh", "setup_env.sh")


@dataclass
class Needs:
    target: Target
    declared: list[Entry] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)  # by each undeclared package, why
    sources: list[str] = field(default_factory=list)  # lines that name a repository or a folder
    unmapped: dict[str, str] = field(default_factory=dict)  # by each unknown module, its line
    notes: list[str] = field(default_factory=list)
    named: set[str] = field(default_factory=set)  # in the authors' install commands
    folders: list[str] = field(default_factory=list)  # of the project's, that those install
    is_package: bool = False


def last_change(needs: Needs, entries: Sequence[EntryPoint], reaches: Reaches) -> date | None:
    """The day on which what they run, or the list of its packages, was last committed."""
    lists = (each.place.file for each in needs.declared if not each.place.file.endswith(".md"))
    files = set(lists)
    for each in entries:
        files |= {each.launch.script, *each.through, *each.launch.configs}
        files |= reaches.of(each.launch.script).texts.keys()
    inside = [each for each in map(os.path.relpath, files) if not each.startswith(os.pardir)]
    # A script that is not committed yet is as new as the rest of the project.
    return next(iter(_days("-1", "--", *inside) or _days("-1")), None)


def _days(*options: str) -> list[date]:
    """Of the commits that `git log` lists."""
    command = [
        "git",
        "--literal-pathspecs",
        "-c",
        "log.showSignature=false",
        "log",
        "--no-textconv",
    ]
    try:
        done = subprocess.run([*command, "--format=%cs", *options], capture_output=True, text=True)
        return list(map(date.fromisoformat, done.stdout.split()))
    except (OSError, ValueError):
        return []


def declared(library: ResultStore, target: Target, script: str, given: Sequence[str]) -> Needs:
    needs = Needs(target)
    needs.is_package = os.path.isfile("setup.py") or "[build-system]" in text_of("pyproject.toml")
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
                _from_source(library, needs, each)
            else:
                needs.declared.append(each)
    if not given:
        _add_instructions(library, needs, script)
    return needs


def _add_instructions(library: ResultStore, needs: Needs, script: str) -> None:
    """Beside a list they only add versions, since a README also installs what training lacks."""
    tracked, large = library.catalog.packages, load_reviving().large
    has_a_list = any(each.name in tracked for each in needs.declared)
    bounded = {each.name for each in needs.declared if each.versions}
    for listing in _instructions(needs.target, script, {*tracked, *modules_of()}):
        if listing.target.python_is_stated:
            needs.target = needs.target.stating(listing.target.python)
        for each in listing.entries:
            is_wanted = not has_a_list and (each.name not in large or each.name in tracked)
            if each.from_source:
                needs.folders += filter(None, [_own_folder(_line_at(each.place), each.place.file)])
                if is_wanted and each.name in modules_of():
                    _from_source(library, needs, each)
            elif each.name not in bounded:  # a later command is for another environment
                needs.named.add(each.name)
                bounded.update([each.name] if each.versions else [])
                if is_wanted or each.versions:
                    needs.declared.append(replace(each, only_constrains=not is_wanted))


def _instructions(target: Target, script: str, wanted: set[str]) -> Iterator[ParsedRequirements]:
    """Each install command in the READMEs and install scripts, from the script's folder upward."""
    for folder in Path(script).parents:
        for file in (readme_in(str(folder)), *declarations.present(folder, _INSTALL_SCRIPTS)):
            for first, part in shell_parts(text_of(file), file):
                for number, line in logical_lines(part):
                    if not re.search(r"\b(install|create) ", line):
                        continue
                    shell = Shell(Collector(target, wanted, True, any_file.of_project), file)
                    with suppress(UsageError):  # prose, or a file that is not there
                        if shell.read(line, Place(file, first + number - 1)):
                            yield shell.listing()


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


def _from_source(library: ResultStore, needs: Needs, entry: Entry) -> None:
    """A repository's head has moved on since, so the release of that day is nearer."""
    written = _line_at(entry.place)
    if "@ file:///" in written:  # pip freeze writes this for what conda installed
        needs.declared += [Entry(entry.name, entry.place)] if entry.name in modules_of() else []
    elif written.split()[-1:] == [os.curdir]:
        return  # the project itself is installed last anyway
    elif own := _own_folder(written, entry.place.file):
        # It may be a changed copy of a library, whose release brings what it depends on.
        needs.sources.append(own)
        needs.declared += [Entry(entry.name, entry.place)] if entry.name in modules_of() else []
    elif entry.name in modules_of():
        # A tag, or a fork's branch, may say which release it is.
        ref = re.search(r"@[\w./-]*?(?<![\d.])(\d+\.\d+\.\d+)\b", written)
        pin = f"=={ref[1]}" if ref else ""
        if (commit := re.search(r"@([0-9a-f]{7,40})\b", written)) and not pin:
            days = _days("--reverse", f"-S{commit[1]}", "--", entry.place.file)
            then = [e for e in library.releases.get(entry.name, ()) if days and e.date <= days[0]]
            pin = f"=={then[-1].version}" if then else ""  # of the day the line was written
        needs.declared.append(Entry(entry.name, entry.place, pin, entry.extras))
        needs.notes.append(f"{entry.place}: a release of {entry.name} replaces its repository.")
    elif found := re.search(r"""(git\+|https?://|\.\.?/)[^\s"']+""", written):
        needs.sources.append(re.sub(r"//[^/@\s]+@", "//", found[0]))
    elif entry.name:
        needs.notes.append(f"{entry.place}: install {shown(entry.name)} from its source yourself.")


def _line_at(place: Place) -> str:
    return "".join(text_of(place.file).split("\n")[place.line - 1 : place.line])


def _own_folder(line: str, file: str) -> str:
    word = re.sub(r"\[.*", "", (line.partition(" #")[0].split() or [""])[-1].strip("\"'`,"))
    for folder in (os.path.normpath(os.path.join(e, word)) for e in (os.path.dirname(file), "")):
        if folder != os.curdir and next(
            declarations.present(Path(folder), declarations.OF_A_PACKAGE), None
        ):
            return f"{os.curdir}/{folder}"
    return ""


def _has_package(folder: str, name: str) -> bool:
    return any(os.path.isdir(os.path.join(folder, top, name)) for top in ("", "src"))


def add_undeclared(needs: Needs, entries: Sequence[EntryPoint], reaches: Reaches) -> None:
    """A module's name alone never picks a package: a stranger may own that name on the index."""
    known, names = load_reviving(), {e.name for e in needs.declared if not e.only_constrains}
    for entry in entries:
        reach = reaches.of(entry.launch.script)
        for module, (place, is_sure) in reach.modules.items():
            having, where = distributions_of(module), f"{place.file}:{place.line}"
            for each in (e for e in needs.folders if e not in needs.sources):
                if _has_package(each, module):
                    needs.sources.append(each)
            if not names.isdisjoint((*having, canonical(module))):
                continue
            if having and (is_sure or having[0] not in known.large):
                needs.added.setdefault(having[0], f"imported at {where}")
            elif not having and canonical(module) in needs.named:
                needs.added.setdefault(canonical(module), f"imported at {where}")
            elif not having and is_sure:
                needs.unmapped.setdefault(module, where)
        text = "\n".join([*reach.texts.values(), *_settings(entry)])
        for name, pattern in known.implied.items():
            is_own = needs.is_package and _has_package(os.curdir, name)
            if name not in names and not is_own and (found := re.search(pattern, text)):
                needs.added.setdefault(name, f"implied by {' '.join(found[0].split())[:40]}")


def _settings(entry: EntryPoint) -> Iterator[str]:
    launch = entry.launch
    yield from (launch.text, " ".join(each.text for each in launch.arguments))
    for each in re.findall(r"[\w./-]+\.ya?ml", launch.text):  # the launcher's own too
        yield text_of(os.path.join(launch.folder, each))
