"""Asks uv for a complete lock. Every lock that compat makes comes from here."""

import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path

from hf_compat.environment import Target
from hf_compat.errors import NoSuchReleaseError, ToolError, UnresolvableError
from hf_compat.log import step
from hf_compat.runner import uv

# uv says "No solution found" for these too, and none of them is a conflict between bounds.
_UNREACHED = re.compile(r"network|offline|in the cache|could not be queried", re.I)
_NOT_OFFERED = re.compile(
    r"not found in the|no versions? of|exclude.newer|has no (usable )?wheels|index", re.I
)


def resolve(
    requirements: Sequence[str],
    target: Target | str,
    *,
    constraints: Sequence[str] = (),
    overrides: Sequence[str] = (),
    preferred: Mapping[str, str] | None = None,
    until: date | None = None,
    exempt: Collection[str] = (),
    cache: Path | None = None,
) -> dict[str, str]:
    """The version of every package. A `target` that is only a Python's version means this machine.

    With `until`, only the `exempt` packages may be newer than that day.
    """
    if isinstance(target, str):
        options = [f"--python={uv.interpreter(target)}"]
    else:
        options = uv.target_options(target.python, target.platform)
    if until:
        options.append(f"--exclude-newer={until}T23:59:59Z")
        options += [f"--exclude-newer-package={name}=false" for name in exempt]
    # uv prefers the versions that its output file already has.
    files = {
        "constraints": constraints,
        "overrides": overrides,
        "output-file": as_pins(preferred or {}),
    }
    step(f"asking uv to lock {' '.join(requirements)}")
    with tempfile.TemporaryDirectory() as folder:
        for option, lines in files.items():
            if lines:
                path = Path(folder, f"{option}.txt")
                path.write_text("\n".join(lines), encoding="utf-8")
                options.append(f"--{option}={path}")
        return _versions(_compiled(requirements, options, cache))


def as_pins(versions: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(sorted(f"{name}=={version}" for name, version in versions.items()))


def _compiled(requirements: Sequence[str], options: Sequence[str], cache: Path | None) -> str:
    command = ("pip", "compile", "-", "--no-header", "--no-annotate", *options)
    try:
        return uv.run(*command, stdin="\n".join(requirements), cache=cache)
    except ToolError as error:
        reason = str(error).partition("No solution found")[2]
        if not reason or _UNREACHED.search(str(error)):
            raise
        words = re.sub(r"^[^:]*:[\s╰─▶]*(cause: )?", "", " ".join(reason.split()))
        if _NOT_OFFERED.search(words):
            raise NoSuchReleaseError(f"uv found no release to install: {words}") from error
        raise UnresolvableError(f"declared bounds conflict: {words}") from error


def _versions(compiled: str) -> dict[str, str]:
    """Without builds' labels. Index options and URLs must never reach a stored record."""
    versions = {}
    for line in compiled.splitlines():
        if found := re.fullmatch(r"([a-z0-9-]+)==([\w.!]+)(\+[\w.]+)?", line):
            versions[found[1]] = found[2]
        elif line and not line.startswith(("#", "-")):
            raise ToolError(f"uv locked something that is not a release: {line}")
    return versions
