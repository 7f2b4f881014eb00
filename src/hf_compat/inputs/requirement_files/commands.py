"""Install commands, as a shell, a Dockerfile or a notebook holds them. None is ever run."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hf_compat.environment import Entry, ParsedRequirements, Place
from hf_compat.errors import UsageError
from hf_compat.inputs.requirement_files import conda, requirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import canonical, minor, reading
from hf_compat.versions import in_range

LONGEST_COMMAND = 100_000
MOST_INSTALLS, MOST_PACKAGES = 500, 10_000
_LONGEST_VALUE = 2000
_INSTALLER = re.compile(r"pip[\d.]*|uv|(micro)?mamba|conda")
_BEFORE_A_COMMAND = re.compile(
    r"sudo|env|time|export|then|else|do|exec|uv|py(thon)?[\d.]*|\{.*\}|\$.*|-.*|\w+=.*", re.S
)
_VERBS = {"install", "add", "create", "uninstall"}
# From the help of pip, uv and conda.
_TAKES_A_VALUE = re.compile(
    r"-[rcetCifbPpn]|--(requirements?(-from-script)?|(build-)?constraints?|overrides?|excludes?"
    r"|editable|target|platform|python(-version|-platform)?|implementation|abi|root|prefix|src"
    r"|(upgrade|index|fork)-strategy|config-(settings?|file)|progress-bar|root-user-action|report"
    r"|group|extra|optional|all-releases|only-final|(no|only)-binary|(default-)?index"
    r"|(extra-)?index-url|[\w-]+-package|find-links|uploaded-prior-to|exclude-newer|log(-file)?"
    r"|keyring-provider|proxy|(resume-)?retries|(default-)?timeout|exists-action|trusted-host"
    r"|(client-)?cert|cache-dir|use-(feature|deprecated)|torch-backend|resolution|prerelease"
    r"|link-mode|color|allow-insecure-host|directory|project|(global|install)-option"
    r"|name|channel|file|solver)"
)


class Shell:
    """Follows a session's commands in order, so that a later install replaces an earlier one."""

    def __init__(self, into: Collector, name: str) -> None:
        self.into, self.name = into, name
        self.installs = 0
        self.copies: dict[str, str] = {}  # a Dockerfile's files, by their names in the image
        self.clones: set[str] = set()
        self.folder = ""  # the name of the one that it has changed to

    def read(self, line: str, place: Place) -> bool:
        """Whether the line installs anything, or sets a variable."""
        understood = False
        with reading(place, line):
            commands = list(_simple_commands(line))
        for words in commands:
            if all(re.fullmatch(r"export|[A-Z_][A-Z\d_]*=(?!=).*", each) for each in words):
                self.assign(words)
                understood = True
            elif words[0].lstrip("%!") == "cd":
                self.change_folder(words[-1])
            elif words[:2] == ["uv", "sync"] and self.into.may_include:
                self._sync(place)
                understood = True
            elif words[:2] == ["git", "clone"]:
                self.clones.update(_last_part(each).removesuffix(".git") for each in words[2:])
            understood |= self.run(words, place)
        return understood

    def listing(self) -> ParsedRequirements:
        return self.into.listing(self.name, "requirements")

    def change_folder(self, path: str) -> None:
        self.folder = _last_part(self.expanded(path))

    def assign(self, words: list[str]) -> None:
        for variable, is_set, value in (each.partition("=") for each in words):
            if is_set:
                self.into.variables[variable] = self.expanded(value)[:_LONGEST_VALUE]

    def expanded(self, word: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self.into.variables.get(found[1] or found[3]) or found[2] or found[0]

        return re.sub(r"\$\{(\w+)(?::?-([^{}]*))?\}|\$(\w+)", value, word)[:LONGEST_COMMAND]

    def run(self, words: list[str], place: Place) -> bool:
        names = [_last_part(each).removesuffix(".exe") for each in words]
        verb = next((index for index, each in enumerate(words) if each in _VERBS), 0)
        at = max((i for i in range(verb) if _INSTALLER.fullmatch(names[i])), default=None)
        if at is None:
            return False
        is_wrapped = names[0] in ("conda", "mamba", "micromamba", "poetry", "uv") and "run" in words
        lead = zip(words[:at], names, strict=False)
        if not (is_wrapped or all(any(map(_BEFORE_A_COMMAND.fullmatch, each)) for each in lead)):
            return False
        self.installs += 1
        if self.installs > MOST_INSTALLS or len(self.into.entries) > MOST_PACKAGES:
            limits = f"{MOST_INSTALLS} install commands, or {MOST_PACKAGES} packages in them"
            raise UsageError(f"{place}: more than {limits}.")
        arguments = [self.expanded(each) for each in words[verb + 1 :]]
        if words[verb] == "uninstall":
            gone = set(map(canonical, arguments))
            self.into.entries[:] = [each for each in self.into.entries if each.name not in gone]
            return True
        if "--dry-run" in arguments:
            return True
        if self.into.entries and any(re.match("-t$|--target", each) for each in arguments):
            self.into.notes.append(
                f"{place} installs into a folder of its own, so it was left out."
            )
            return True
        start = len(self.into.entries)
        upgrades = self._install(arguments, names[at].endswith(("conda", "mamba")), place)
        self._replace_earlier(start, upgrades)
        if self.installs > 1 and start:
            self.into.notes.append("The install commands were taken together, as one.")
        return True

    def _install(self, arguments: list[str], by_conda: bool, place: Place) -> bool:
        """Returns whether it upgrades what is there."""
        into, upgrades, rest = self.into, False, iter(arguments)
        for word in rest:
            flag, value = "", word
            if word.startswith("--"):
                flag, _, value = word.partition("=")
            elif short := re.fullmatch(r"-([qvUIy]*)([a-zA-Z]?)(.*)", word, re.S):
                upgrades |= bool({"U", "I"} & set(short[1]))
                flag, value = f"-{short[2]}", short[3]
            if not value and _TAKES_A_VALUE.fullmatch(flag):
                value = next(rest, "")
            if flag in ("--upgrade", "--force-reinstall", "--reinstall", "--ignore-installed"):
                upgrades = True
            elif by_conda:
                conda.read_specs(into, [] if flag else [(place.line, value)], self.name)
            elif flag in requirements.INCLUDES:
                self._include(flag, value, place)
            elif flag in ("-e", "--editable"):
                self._add(requirements.as_location(value), place)
            elif flag in ("-p", "--python", "--python-version"):
                into.target = into.target.stating(minor(value.removeprefix("python")))
            elif flag.endswith(("index-url", "find-links", "-i", "-f", "index")):
                into.notes.append(requirements.INDEX_NOTE)
            elif not flag:
                for each in value.split() if re.search(r"\d [A-Za-z]", value) else [value]:
                    self._add(each, place)
        return upgrades

    def _add(self, word: str, place: Place) -> None:
        if self.folder in self.clones and re.fullmatch(r"\./?(\[.*)?", word):
            word = f"./{self.folder}{word.lstrip('./')}"
        try:
            requirements.add(self.into, requirements.parse(self.into, word, place), self.name)
        except ValueError as error:
            self.into.pass_over(place, word, error)

    def _sync(self, place: Place) -> None:
        """What the project's lock has takes the place of all that was installed."""
        for folder in () if self.folder in self.clones else requirements.nearby_folders(self.name):
            if found := self.into.read_project(
                folder, self.into.target, ("uv.lock", "pyproject.toml")
            ):
                self.into.entries[:] = found.entries
                return
        self.into.notes.append(f"{place} installs a project that is not beside this file.")

    def _include(self, flag: str, path: str, place: Place) -> None:
        """A file inside an image or on another machine is looked for near this one."""
        if self.folder in self.clones or re.search(r"[${]", path):
            self.into.notes.append(f"{place} installs from a file that exists only once it is run.")
            self.into.entries.append(Entry("", place, from_source=True))
            return
        base, folders = _last_part(path), requirements.nearby_folders(self.name)
        spellings = (self.copies.get(base, path), path, base) if "://" not in path else ()
        nearby = (folder / each for each in spellings for folder in folders)
        if self.into.may_include and (found := next(filter(os.path.isfile, nearby), None)):
            path = os.path.relpath(found, Path(self.name).parent)
        requirements.read_option(self.into, f"{flag} {path}", place, self.name)

    def _replace_earlier(self, start: int, upgrades: bool) -> None:
        """An installer keeps what is there if it fits, unless it is told to upgrade."""
        earlier, new = self.into.entries[:start], self.into.entries[start:]
        asked = {each.name: each for each in new if not each.only_constrains}

        def stays(old: Entry) -> bool:
            if not (later := asked.get(old.name)):
                return True
            if upgrades or later.from_source or later.pin:
                return False
            return (
                in_range(old.pin.partition("+")[0], later.public_versions)
                if old.pin
                else not later.versions
            )

        self.into.entries[:] = [*filter(stays, earlier), *new]


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _simple_commands(line: str) -> Iterator[list[str]]:
    if len(line) > LONGEST_COMMAND:
        raise ValueError(f"it is longer than {LONGEST_COMMAND} characters")
    line = line.translate(
        dict.fromkeys((0x201C, 0x201D), '"') | dict.fromkeys((0x2018, 0x2019), "'")
    )
    # An unquoted `trl>=0.12` would be a redirection too, but it is meant as a bound.
    line = re.sub(r"(?<!\S)[\d&]?>>?(?!=)(&\d|\s*[^\s;&|'\"]+)(?![^\s;&|])", " ", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        tokens = list(lexer)
    except ValueError:  # an apostrophe in prose
        return
    words: list[str] = []
    is_fallback = False  # it runs only if an install before it failed
    for token in (*tokens, ";"):
        if token.strip(";&|"):
            words.append(token)
        elif words:
            yield from [] if is_fallback else [words]
            is_fallback, words = token == "||" and (is_fallback or "install" in words), []
