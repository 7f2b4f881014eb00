"""Lines of text: a requirements file, or anything that people paste to show their versions.

Each line is tried as a requirement, an install command, and a stated version, in any mix. The
collector decides about the lines that are none of these.
"""

import re
import unicodedata
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from hf_compat.environment import Entry, ParsedRequirements, Place
from hf_compat.inputs.host import platform_named
from hf_compat.inputs.requirement_files import requirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import (
    LONGEST_REQUIREMENT,
    NAME,
    VERSION,
    canonical,
    is_location,
    minor,
    pinned,
    reading,
    unreadable,
    usual_name,
)
from hf_compat.inputs.text import label

if TYPE_CHECKING:
    from hf_compat.inputs.requirement_files.commands import Shell

_PLAIN_PIN = re.compile(r"([a-z0-9]+(?:-[a-z0-9]+)*)(==\d+(?:\.\d+)*)(?: +--hash=.*)?", re.A)
# These stay strings, since a file of plain pins needs none of them compiled.
_STATED_PYTHON = (
    r"(?im)^#.{0,500}?(?:pip-compile with Python |--python(?:-version)?[ =]|compat: .* on Python )"
    r"(3\.\d+)"
)
_DECORATION = r"^(?:[>*+•-]+\s+|>+|\d+[.)]\s+|\[(?:pip3?|conda)\]\s*)+"
_PROMPT = (
    r"(?:\([^()]*\)\s*)*(?:[!%$]\s*|(?:In )?\[\d*\]:\s*[!%]?|PS [^>]*>\s*|[A-Z]:\\[^>]*>\s*"
    r"|(?:\[[^\]]*\]|\S+@\S+(?: [^\s$#%]+)?|\S*)\s?[$#%\u276f]\s+"
    r"|\u279c\s+\S+(?: git:\S+)?(?: \u2717)?\s+"
    r"|(?:Install|RUN|run:)\s+)"
)
# `torch 2.4.1`, `PyTorch version (GPU?): 2.4.1`, or ds_report's `torch version ..... 2.4.1`.
_FACT = (
    r"(?i)([\w.-]*\w)(?: (version|info)|\.__version__)?(?: \([^()]*\))?"
    r"(\s*[:,]\s*|\s+\.{3,}\s*|\s+=\s+|\s+)(\S.*)"
)
# What may follow a version in a row: a build and channel, a folder, a remark, or pip's complaint.
_AFTER_A_VERSION = (
    r"|(?=\S*[\d_]|main|<develop>|cuda|cpu)\S+(\s+\S+){0,2}|([/(]|[A-Za-z]:\\|requires |has req).*"
)
_PIN_IN_A_ROW = (
    rf"({NAME})(?:\[[\w,-]*\])?(?: ?== ?|[ -]v?)({VERSION})(?:[,;]\s*|\s+(?:and )?|\.?$)"
)


class _Item(msgspec.Struct):
    name: str
    version: str
    editable_project_location: str = ""


def read(into: Collector, text: str, name: str) -> ParsedRequirements:
    if "#" in text[:2000] and (stated := re.search(_STATED_PYTHON, text[:2000])):
        into.target = into.target.stating(stated[1])
    return _Paste(into, text, name).read()


def json_list(into: Collector, document: Any, name: str) -> ParsedRequirements:
    """From `pip list --format json` or `conda list --json`."""
    for each in msgspec.convert(document, list[_Item]):
        package, place = usual_name(each.name), Place(label(name))
        if package == "python":
            into.target = into.target.stating(minor(each.version))
        elif package in into.wanted or re.fullmatch(VERSION, each.version):
            with reading(place, f"{each.name} {each.version}"):
                editable = bool(each.editable_project_location)
                into.entries.append(pinned(package, each.version, place, editable))
    return into.listing(name, "pasted")


class _Paste:
    def __init__(self, into: Collector, text: str, name: str) -> None:
        self.into, self.text, self.name = into, text, name
        self.stated: list[Entry] = []  # said to be installed, where `into` has what is asked for
        self.by_conda: list[Entry] = []
        self.lone_words: dict[Entry, bool] = {}  # and whether each is inside a code fence
        self.in_fence = self.is_chatty = self.in_licence = False
        self.shown = ""  # the package of the `pip show` record that is being read

    @cached_property
    def shell(self) -> "Shell":
        from hf_compat.inputs.requirement_files.commands import Shell

        return Shell(self.into, self.name)

    def read(self) -> ParsedRequirements:
        into, file = self.into, label(self.name)
        is_diff = bool(re.search(r"\n ?\+ ?[\w.-]+==", f"\n{self.text}"))  # as uv reports
        for number, line in requirements.logical_lines(self.text):
            place = Place(file, number)
            if (plain := _PLAIN_PIN.fullmatch(line)) and plain[1] != "python":  # most lines
                into.entries.append(Entry(plain[1], place, plain[2]))
            elif not (is_diff and re.match(r"- ?[\w.-]+==", line)):
                self._line(line, place)
        replaced = {each.name for each in self.stated}  # pip's copy takes the place of conda's
        stated = [*(each for each in self.by_conda if each.name not in replaced), *self.stated]
        is_report = bool(into.absent) or any(each.name in into.wanted for each in stated)
        # Amid other text, a lone word such as `Thanks` or `done` is no package to install.
        is_session = is_report or ("shell" in vars(self) and self.shell.installs)
        words = {
            e for e, fenced in self.lone_words.items() if is_session or self.is_chatty > fenced
        }
        into.entries = [each for each in into.entries if each not in words] + stated * is_report
        for each in () if is_report else stated:
            into.pass_over(each.place, f"{each.name} {each.pin}", "it is not a requirement")
        return into.listing(self.name, "pasted" if is_report else "requirements")

    def _line(self, line: str, place: Place) -> None:
        if self.in_licence:  # `pip show` prints all of it
            self.in_licence = not re.match(r"Location:|Requires:|---$|```|[\w.-]+==", line)
            if self.in_licence:
                return
        if requirements.OPTION.fullmatch(line):
            requirements.read_option(self.into, line, place, self.name)
        elif re.fullmatch(r"(```|~~~)[`~\w -]*", line):
            self.in_fence, self.is_chatty = not self.in_fence, True
        elif not (line[0].isalnum() and not self._requirement(line, place)):
            self._other(line, place)

    def _requirement(self, line: str, place: Place) -> object:
        """Returns why the line is none, if it is not."""
        into = self.into
        if " " in line and is_location(line) and not re.search(r"\.(whl|gz|zip)\b|;| --", line):
            return "it is not a requirement"
        if len(line) > 1 and line[-1] in ":$#":
            return "it is not a requirement"
        try:
            found = requirements.parse(into, line, place)
        except ValueError as error:
            return error
        for each in found:
            if each.name == "python":
                into.target = into.target.stating(minor(each.versions.lstrip("=~")))
                return None
            joined = not each.versions and re.fullmatch(rf"(\D+?)[-_]?v?(?=\d+\.)({VERSION})", line)
            if joined and usual_name(joined[1]) in into.wanted:  # as in torch-2.4.1
                self.stated.append(pinned(usual_name(joined[1]), joined[2], place))
                return None
            if not (each.versions or each.name in into.wanted or "://" in line) and each.name:
                self.lone_words[each] = self.in_fence
        requirements.add(into, found, self.name)
        return None

    def _other(self, line: str, place: Place) -> None:
        bare = re.sub(r"`|\*\*|\x1b\[[\d;]*m|</?(?:pre|code|br|p|li)>", "", line)
        bare = re.sub(_DECORATION, "", unicodedata.normalize("NFKC", bare)).strip()
        if bare.startswith("|"):  # a row of a Markdown table
            bare = " ".join(bare.replace("|", " ").split())
        if not re.search(r"\w|^\.$", bare):
            return
        prompt = re.match(_PROMPT, f"{bare[:300]} ")
        command = bare[prompt.end() :] if prompt else bare
        may_install = re.search(r"install|\b(add|create|cd|clone)\b|^(export )?[A-Z_]+=", command)
        if may_install and self.shell.read(command, place):
            return
        if prompt:
            self.is_chatty = True
            self.into.pass_over(place, line)
            return
        bare = re.sub(r"""^(["'])(.*)\1,?$|,$""", lambda found: found[2] or "", bare)
        if bare.startswith("-e "):
            requirements.read_option(self.into, bare, place, self.name)
        elif (reason := self._requirement(bare, place)) and not (
            len(bare) < LONGEST_REQUIREMENT and (self._row(bare, place) or self._fact(bare, place))
        ):
            # A heading, or a message or field with its label, is expected in a paste.
            labelled = re.match(r"\[\w+\]|([\w -]+)(?:\([^()]*\))?:|Package\s+Version", bare[:200])
            expected = labelled and usual_name(labelled[1] or "") not in self.into.wanted
            self.into.pass_over(place, bare, "" if expected else reason)

    def _row(self, line: str, place: Place) -> bool:
        """Several versions on one line, perhaps after a label."""
        done = re.match(r"Successfully installed ", line)
        start = done or re.match(r"[\w ]{1,40}: +(?=[\w.-]+ ?==)", line)
        pattern, at, found = re.compile(_PIN_IN_A_ROW), start.end() if start else 0, []
        while pin := pattern.match(line, at):
            at = pin.end()
            found.append(pin)
        if at < len(line) or len(found) < 2 - bool(start):
            return False
        for pin in found:
            if usual_name(pin[1]) == "python":
                self.into.target = self.into.target.stating(minor(pin[2]))
            else:
                entries = self.into.entries if "==" in pin[0] else self.stated
                entries.append(pinned(usual_name(pin[1]), pin[2], place))
        return True

    def _fact(self, line: str, place: Place) -> bool:
        into = self.into
        if line.startswith("Editable project location:") and self.stated:
            self.stated[-1] = msgspec.structs.replace(self.stated[-1], from_source=True)
            return True
        if not (found := re.fullmatch(_FACT, line)):
            return False
        package, value = usual_name(found[1]), found[4]
        is_row = not (found[2] or found[3].strip())
        if package == "name":
            self.shown = canonical(value)
            return True
        if package == "version" and self.shown:
            package, self.shown, is_row = self.shown, "", True
        version, rest = [*value.split(None, 1), ""][:2]
        version = version.strip("\"',;.").removeprefix("v")
        if package == "license" and self.stated and not is_row:
            self.in_licence = True
        elif package == "platform":
            into.target = into.target.stating(platform=platform_named(value))
        elif package == "python":
            into.target = into.target.stating(minor(version))
        elif package in into.wanted and re.match(r"(?i)not (installed|found)|n/?a\b|none", value):
            into.absent.add(package)
        elif is_row and re.fullmatch(_AFTER_A_VERSION, rest):
            return self._table_row(found[1], package, version, rest, place)
        elif not is_row and package in into.wanted and re.fullmatch(VERSION, version):
            self.stated.append(pinned(package, version, place))
        elif package in into.wanted and (found[2] or "").lower() == "version":
            raise unreadable(place, line, f"{version!r} is not a version")
        else:
            return False
        return True

    def _table_row(self, spelt: str, package: str, version: str, rest: str, place: Place) -> bool:
        from hf_compat.inputs.requirement_files import conda

        by_conda = self._is_condas and rest and not re.search(r"pypi_0|<develop>", rest)
        if by_conda and not (package in self.into.wanted or conda.is_python_package(version, rest)):
            return True
        version = version.replace("-", "+", self._is_condas)
        if not re.fullmatch(VERSION, version):
            return False
        if by_conda and "+" not in version:
            version += conda.cpu_label(spelt, rest)
        editable = bool(re.search(r"(^|\s)(/|[A-Za-z]:\\|<develop>)", rest))
        (self.by_conda if by_conda else self.stated).append(
            pinned(package, version, place, editable)
        )
        return True

    @cached_property
    def _is_condas(self) -> bool:
        heading = r"(?m)^[> ]*# *(Name\s+Version|packages in env)|pypi_0|conda-forge|\[conda\]"
        return bool(re.search(heading, self.text))
