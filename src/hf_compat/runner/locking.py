"""From a declared stack to a complete lock."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.tables import Catalog
from hf_compat.errors import NoSuchReleaseError, ToolError, UnresolvableError
from hf_compat.evidence.records import Releases, Stack
from hf_compat.evidence.timeline import Timeline
from hf_compat.planner.composing import named_versions
from hf_compat.runner import uv
from hf_compat.sources.host import current_platform

# uv says "No solution found" for these too, and none of them is a conflict between bounds.
_UNREACHED = re.compile(r"network|offline|in the cache|could not be queried", re.I)
_NOT_OFFERED = re.compile(
    r"not found in the|no versions? of|exclude.newer|has no (usable )?wheels|index", re.I
)


def lock(
    name: str, spec: StackSpec, catalog: Catalog, releases: Releases, cache: Path | None = None
) -> Stack:
    pins = named_versions(spec, catalog, Timeline(releases, catalog.plans))
    requirements = [f"{package}=={version}" for package, version in pins.items()]
    requirements += [each for each in spec.requires if each not in pins]
    overrides = tuple(f"{package}=={version}" for package, version in spec.overrides.items())
    options = [
        f"--python={uv.interpreter(spec.python)}",
        f"--exclude-newer={spec.as_of}T23:59:59Z",
        # The cutoff would filter exact pins too.
        *(f"--exclude-newer-package={package}=false" for package in pins),
    ]
    locked = compile_pins(
        requirements, options, {"--overrides": overrides, "--constraints": spec.lock}, cache
    )
    stack = Stack(
        python=spec.python,
        platform=current_platform(),
        lock=tuple(pin for pin in locked if pin.partition("==")[0] not in spec.without),
        name=name,
        requested=tuple(sorted({canonicalize_name(Requirement(r).name) for r in requirements})),
        overrides=overrides,
        without=spec.without,
    )
    _enforce_python_bounds(stack, releases)
    return stack


def compile_pins(
    requirements: Sequence[str],
    options: Sequence[str],
    files: Mapping[str, Sequence[str]],
    cache: Path | None = None,
) -> tuple[str, ...]:
    """`files` gives, for each of uv's options that takes a file, the lines to put in it."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {option: Path(folder, f"{option.strip('-')}.txt") for option in files}
        for option, path in paths.items():
            path.write_text("\n".join(files[option]), encoding="utf-8")
        try:
            output = uv.run(
                *("pip", "compile", "-", "--no-header", "--no-annotate", *options),
                *(f"{option}={path}" for option, path in paths.items()),
                stdin="\n".join(requirements),
                cache=cache,
            )
        except ToolError as error:
            reason = str(error).partition("No solution found")[2]
            if not reason or _UNREACHED.search(str(error)):
                raise
            words = re.sub(r"^[^:]*:[\s╰─▶]*(cause: )?", "", " ".join(reason.split()))
            if _NOT_OFFERED.search(words):
                raise NoSuchReleaseError(f"uv found no release to install: {words}") from error
            raise UnresolvableError(f"declared bounds conflict: {words}") from error
    return tuple(sorted(_pins(output)))


def _pins(compiled: str) -> list[str]:
    """Only `name==version`: index options and URLs must never reach a stored record."""
    lines = [line for line in compiled.splitlines() if line and not line.startswith(("#", "-"))]
    for line in lines:
        if not re.fullmatch(r"[a-z0-9-]+==[\w.+!]+", line):
            raise ToolError(f"uv locked something that is not a release: {line}")
    return lines


def _enforce_python_bounds(stack: Stack, releases: Releases) -> None:
    """uv ignores upper bounds on Python. pip does not, and could not install such a lock."""
    for package, version in stack.versions.items():
        for release in releases.get(package, ()):
            if release.version == version and not release.supports(stack.python):
                raise UnresolvableError(
                    f"{stack.name}: {package} {version} needs Python {release.requires_python}"
                )
