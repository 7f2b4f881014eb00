"""Environment markers, for a Python and platform that need not be this machine's.

Importing packaging.markers would take a fifth of an answer's time, and it knows of one extra where
a lock tests for several. So it gets only the comparisons that tools do not usually write.
"""

import re
from functools import cache

from hf_compat.errors import UsageError
from hf_compat.versions import in_range

_OPERAND = r"""([\w.]+|'[^']*'|"[^"]*")"""
_TOKEN = re.compile(
    rf"\s*(?:([()]|and\b|or\b)|{_OPERAND}\s*([<>=!~]=?=?|in\b|not\s+in\b)\s*{_OPERAND})"
)
_SYSTEMS = {"windows": "win32"}


@cache
def holds(
    marker: str,
    python: str,
    platform: str,
    extras: frozenset[str] = frozenset(),
    groups: frozenset[str] = frozenset(),
) -> bool:
    levels = [[True]]  # for each open bracket, the value of each run of `and`s in it
    text, at, wants_value = marker.strip(), 0, True
    while found := _TOKEN.match(text, at):
        word = found[1]
        if wants_value != (word in ("(", None)) or (word == ")" and len(levels) == 1):
            break
        if word == "(":
            levels.append([True])
        elif word == "or":
            levels[-1].append(True)
        elif word == ")":
            value = any(levels.pop())
            levels[-1][-1] &= value
        elif word is None:
            levels[-1][-1] &= _compare(*found.group(2, 3, 4), python, platform, extras, groups)
        at, wants_value = found.end(), word not in (")", None)
    if at < len(text) or wants_value or len(levels) > 1:
        raise UsageError(f"{marker[:200]!r} is not a marker")
    return any(levels[0])


@cache
def _compare(
    left: str,
    operator: str,
    right: str,
    python: str,
    platform: str,
    extras: frozenset[str],
    groups: frozenset[str],
) -> bool:
    values, quoted = _values(python, platform), right[0] in "'\""
    if right == "extra":
        left, right = right, left
    if left == "extra" and operator in ("==", "!="):
        return (_name(right) in extras) == (operator == "==")
    if right in ("extras", "dependency_groups") and operator.endswith("in"):
        return (_name(left) in (extras if right == "extras" else groups)) == (operator == "in")
    if quoted and left in values and operator in ("==", "!=") and "version" not in left:
        return (values[left] == right[1:-1]) == (operator == "==")
    if left in ("python_version", "python_full_version") and re.fullmatch(
        r"""([<>]=?|[=!]=)['"]\d+(\.\d+)*['"]|[=!]=['"](\d+\.)+\*['"]""", operator + right
    ):
        return in_range(values[left], operator + right[1:-1])

    from packaging.markers import Marker

    comparison = f"{left} {operator} {right}"
    try:
        return Marker(comparison).evaluate(values)
    except (ValueError, KeyError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"cannot evaluate the marker {comparison!r}: {reason}") from error


def _name(quoted: str) -> str:
    return re.sub(r"[-_.]+", "-", quoted[1:-1]).lower()


@cache
def _values(python: str, platform: str) -> dict[str, str]:
    system, _, machine = platform.partition("-")
    if system == "windows":
        machine = machine.replace("x86_64", "amd64").upper()
    return {
        "python_version": python,
        **dict.fromkeys(("python_full_version", "implementation_version"), f"{python}.99"),
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "nt" if system == "windows" else "posix",
        "sys_platform": _SYSTEMS.get(system, system),
        "platform_system": system.capitalize(),
        "platform_machine": machine,
    }
