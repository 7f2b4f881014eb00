"""Poetry's own way of writing dependencies."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from hf_compat.environment import Entry, Place, Target
from hf_compat.inputs.requirement_files.entries import canonical, located
from hf_compat.versions import OR

Rules = str | dict[str, Any] | list[dict[str, Any] | str]


class _Rule(msgspec.Struct):
    version: str = ""
    python: str = "*"
    platform: str = ""
    markers: str = ""
    extras: tuple[str, ...] = ()
    optional: bool = False
    url: str = ""
    path: str = ""
    git: str = ""


def entries(
    package: str, rules: Rules, place: Place, target: Target, optional: bool = False
) -> Iterator[Entry]:
    """With `optional`, also what only an extra asks for."""
    for each in rules if isinstance(rules, list) else [rules]:
        rule = msgspec.convert({"version": each} if isinstance(each, str) else each, _Rule)
        applies = (
            (optional or not rule.optional)
            and (rule.python == "*" or target.allows(as_range(rule.python)))
            and target.meets(_platform_marker(rule.platform))
            and target.meets(rule.markers)
        )
        if applies and (location := rule.url or rule.path or rule.git):
            yield located(package, location, place)
        elif applies:
            yield Entry(canonical(package), place, as_range(rule.version), rule.extras)


def as_range(constraint: str) -> str:
    alternatives = []
    for each in re.split(r"\|\|?", constraint):
        clauses = re.findall(r"([\^~<>=!]*)\s*([^\s,()^~<>=!]+)", each)
        specifier = ",".join(_clause(*clause) for clause in clauses if clause[1] != "*")
        alternatives.append(str(SpecifierSet(specifier)))
    return OR.join(alternatives) if all(alternatives) else ""


def _platform_marker(constraint: str) -> str:
    """The key constrains sys_platform, as in `linux`, `!=win32` or `linux || darwin`."""
    return " or ".join(
        " and ".join(
            f"sys_platform {'!=' if negated else '=='} '{name}'"
            for negated, name in re.findall(r"(!?)=*\s*(\w+)", each)
        )
        for each in re.split(r"\|\|?", constraint)
    )


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{operator if operator not in ('', '=') else '=='}{version}"
    release = Version(version).release
    if operator == "^":
        raised = next((index for index, part in enumerate(release) if part), len(release) - 1)
    else:
        raised = min(1, len(release) - 1)
    upper = ".".join(map(str, (*release[:raised], release[raised] + 1)))
    return f">={version.partition('+')[0]},<{upper}"
