"""From a declared stack to a complete lock."""

from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.schema import Catalog
from hf_compat.errors import UnresolvableError
from hf_compat.inputs.host import current_platform
from hf_compat.plans.named_versions import named_versions
from hf_compat.runner.uv_lock import as_pins, resolve
from hf_compat.store.records import Releases, Stack
from hf_compat.store.timeline import Timeline


def lock(
    name: str, spec: StackSpec, catalog: Catalog, releases: Releases, cache: Path | None = None
) -> Stack:
    pins = named_versions(spec, catalog, Timeline(releases, catalog.plans))
    requirements = [f"{package}=={version}" for package, version in pins.items()]
    requirements += [each for each in spec.requires if each not in pins]
    overrides = tuple(f"{package}=={version}" for package, version in spec.overrides.items())
    locked = resolve(
        requirements,
        spec.python,
        constraints=spec.lock,
        overrides=overrides,
        until=spec.as_of,
        exempt=pins,
        cache=cache,
    )
    stack = Stack(
        python=spec.python,
        platform=current_platform(),
        lock=as_pins({name: each for name, each in locked.items() if name not in spec.without}),
        name=name,
        requested=tuple(sorted({canonicalize_name(Requirement(r).name) for r in requirements})),
        overrides=overrides,
        without=spec.without,
    )
    _enforce_python_bounds(stack, releases)
    return stack


def _enforce_python_bounds(stack: Stack, releases: Releases) -> None:
    """uv ignores upper bounds on Python. pip does not, and could not install such a lock."""
    for package, version in stack.versions.items():
        for release in releases.get(package, ()):
            if release.version == version and not release.supports(stack.python):
                raise UnresolvableError(
                    f"{stack.name}: {package} {version} needs Python {release.requires_python}"
                )
