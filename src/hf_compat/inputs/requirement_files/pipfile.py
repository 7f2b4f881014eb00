"""Pipenv's Pipfile and Pipfile.lock."""

from typing import Any

import msgspec

from hf_compat.environment import Entry, Options, ParsedRequirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import (
    Mentions,
    canonical,
    located,
    minor,
    reading,
    requirement_entries,
)
from hf_compat.inputs.requirement_files.pyproject import declared
from hf_compat.inputs.text import label

_Section = dict[str, str | dict[str, Any]]
_NOT_PACKAGES = ("source", "requires", "scripts", "pipenv", "_meta")
_GROUPS = {"packages": "", "default": "", "dev-packages": "dev", "develop": "dev"}
_MARKER_KEYS = ("os_name", "sys_platform", "platform_machine", "platform_system", "python_version")


def read(into: Collector, document: dict[str, Any], text: str, name: str) -> ParsedRequirements:
    is_lock = "_meta" in document
    settings = msgspec.convert(document.get("_meta", document), dict[str, Any])
    needs = msgspec.convert(settings.get("requires", {}), dict[str, str])
    python = needs.get("python_version") or needs.get("python_full_version", "")
    target = into.target = into.target.stating(minor(python))
    sections = {
        _GROUPS.get(key, canonical(key)): msgspec.convert(value, _Section)
        for key, value in document.items()
        if key not in _NOT_PACKAGES
    }
    mentions, options = Mentions(text, label(name)), Options.named((), filter(None, sections))
    for group in sorted(sections):
        if not group or group in target.groups or (is_lock and not target.groups):
            # A lock's main section overrules the others.
            earlier = {each.name for each in into.entries} if is_lock else set()
            for package, rule in sections[group].items():
                with reading(mentions.place(package), package):
                    found = _entries(into, package, rule, mentions)
                into.entries += [each for each in found if each.name not in earlier]
    if not is_lock:
        return declared(into, name, options)
    return ParsedRequirements(label(name), "lock", target, tuple(into.entries), options=options)


def _entries(
    into: Collector, package: str, rule: str | dict[str, Any], mentions: Mentions
) -> list[Entry]:
    table, place = {"version": rule} if isinstance(rule, str) else rule, mentions.place(package)
    markers = [table.get("markers", ""), *(f"{e} {table[e]}" for e in _MARKER_KEYS if e in table)]
    if not all(into.target.meets(str(each)) for each in markers):
        return []
    if location := next((table[key] for key in ("git", "path", "file") if key in table), None):
        return [located(package, str(location), place)]
    version = str(table.get("version", "*")).strip()
    version = "" if version == "*" else "==" * version[:1].isdigit() + version
    extras = ",".join(msgspec.convert(table.get("extras", []), list[str]))
    return requirement_entries(
        package + (f"[{extras}]" if extras else "") + version, place, into.target
    )
