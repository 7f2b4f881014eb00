"""What a Dockerfile installs."""

import os
import re
import shlex
from contextlib import suppress

import msgspec

from hf_compat.environment import Entry, ParsedRequirements, Place, Target
from hf_compat.inputs.host import platform_named
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.commands import Shell
from hf_compat.inputs.requirement_files.entries import VERSION, minor, pinned, shown, usual_name
from hf_compat.inputs.requirement_files.requirements import Lines
from hf_compat.inputs.text import label


def read(into: Collector, text: str, name: str) -> ParsedRequirements:
    into.variables = {}  # a build does not see this shell's
    shell, of_env = Shell(into, name), set[str]()
    stages: dict[str, tuple[list[Entry], Target]] = {}
    stage, start = "", into.target
    for number, line in _instructions(text):
        place, (word, rest) = Place(label(name), number), [*line.split(None, 1), ""][:2]
        word = word.upper()
        if word == "FROM":
            base, *alias = [e for e in shell.expanded(rest).lower().split() if e[:2] != "--"] or [
                ""
            ]
            if stage:
                stages[stage] = list(into.entries), into.target
                into.entries[:], into.target = stages.get(base, ([], start))
            stage = alias[-1] if alias else str(len(stages))
            _base_image(into, shell.expanded(rest), place)
        elif word in ("ARG", "ENV"):
            with suppress(ValueError):
                words = shlex.split(rest)
                words = words if "=" in rest else ["=".join(words[:2])]
                names = [each.partition("=")[0] for each in words]
                # An ENV wins over an ARG of the same name, whichever comes first.
                pairs = zip(words, names, strict=True)
                shell.assign([each for each, key in pairs if word == "ENV" or key not in of_env])
                of_env.update(names if word == "ENV" else ())
        elif word == "WORKDIR":
            shell.change_folder(rest)
        elif word in ("COPY", "ADD"):
            *sources, goal = [each for each in rest.split() if not each.startswith("--")] or [""]
            for each in sources:
                shell.copies |= {os.path.basename(each): each, os.path.basename(goal): each}
        elif word == "RUN" and (words := _exec_form(rest)):
            if not shell.run(words, place):
                shell.read(words[-1], place)  # as after `sh -c`
        else:  # a line of a here-document has no instruction before it
            folder = shell.folder
            if not shell.read(rest if word == "RUN" else line, place) and "pip" in line:
                into.pass_over(place, line)
            shell.folder = folder if word == "RUN" else shell.folder  # a `cd` ends with its RUN
    if stages:
        _choose_stage(into, {**stages, stage: (list(into.entries), into.target)})
    machine = into.target.platform.partition("-")[2]
    into.target = into.target.stating(platform=platform_named(f"linux-{machine}"))
    return shell.listing()


def _choose_stage(into: Collector, stages: dict[str, tuple[list[Entry], Target]]) -> None:
    """The one with the most libraries is the one that trains. Of equals, the last is built."""
    counts = {
        k: len({e.name for e in own if e.name in into.wanted}) for k, (own, _) in stages.items()
    }
    chosen = max(reversed(counts), key=counts.__getitem__)
    into.entries[:], into.target = stages[chosen]
    if sum(map(bool, counts.values())) > 1:
        into.notes.append(f"The Dockerfile has several stages, and this is about {shown(chosen)}.")


def _instructions(text: str) -> Lines:
    """Unlike in a shell, a comment or an empty line may stand inside a continued line."""
    first, parts = 0, list[str]()
    for number, line in enumerate([*map(str.strip, text.split("\n")), ";"], 1):
        if line and not line.startswith("#"):
            first = first if parts else number
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield first, re.split(r"\s#", " ".join(parts).strip())[0]
                parts = []


def _exec_form(text: str) -> list[str]:
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        return []


def _base_image(into: Collector, text: str, place: Place) -> None:
    """Images such as python:3.11-slim and pytorch/pytorch:2.4.1-cuda12.1 name their version."""
    if platform := re.search(r"--platform=(\S+)", text):
        into.target = into.target.stating(platform=platform_named(platform[1]))
    if python := re.search(r"\bpy(?:thon)?:?(3\.\d+)", text):
        into.target = into.target.stating(minor(python[1]))
    # Only an image of the project itself: NVIDIA's are numbered by the month.
    own = re.search(rf"([\w-]+)/\1:({VERSION})", text[:1000])
    if own and usual_name(own[1]) in into.wanted:
        into.entries.append(pinned(usual_name(own[1]), own[2], place))
