"""Naming a stack's versions. Left to itself, an installer may take an ancient release."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any

from hf_compat.catalog.plans import StackSpec
from hf_compat.catalog.schema import Catalog
from hf_compat.errors import UnresolvableError
from hf_compat.store.timeline import Timeline
from hf_compat.versions import bounds


def named_versions(spec: StackSpec, catalog: Catalog, timeline: Timeline) -> dict[str, str]:
    """Each unpinned axis, in order, takes the newest release of the stack's day that fits."""
    pins = {**spec.pins, **spec.overrides}
    for name in spec.requires:
        if name not in pins and name in catalog.packages and catalog.packages[name].role == "axis":
            fitting = [
                release.version
                for release in timeline.releases.get(name, ())
                if release.date <= spec.as_of
                and not release.yanked
                and release.supports(spec.python)
                and timeline.fits(name, release.version, pins)
            ]
            if not fitting:
                raise UnresolvableError(
                    f"no release of {name} up to {spec.as_of} fits the stack's pins and Python"
                )
            pins[name] = fitting[-1]
    return pins


def of_the_day(timeline: Timeline, packages: Iterable[str], day: date) -> dict[str, str]:
    """The day's releases of the packages, and then of their tracked dependencies."""
    names = list(dict.fromkeys(packages))
    for package in names:  # grows as it goes
        names += [each for each in bounds(timeline.on(package, day).requires) if each not in names]
    # triton is torch's to pick, and tokenizers bounds huggingface-hub.
    ordered = sorted(
        (name for name in names if name != "triton"), key=lambda name: name == "huggingface-hub"
    )
    return {name: timeline.on(name, day).version for name in ordered}


def compose(
    timeline: Timeline,
    fixed: Mapping[str, str],
    wished: Mapping[str, str],
    extras: Collection[str] = (),
    **options: Any,
) -> StackSpec | None:
    """A stack with the `fixed` versions, as near to the `wished` as bounds allow, or None."""
    pins = timeline.settle(fixed, wished)
    if pins and (for_torch := timeline.plans.torch.get(pins.get("torch", ""))):
        pins = timeline.settle({**for_torch, **fixed, "torch": pins["torch"]}, wished)
    if pins is None:
        return None
    as_of = timeline.latest_day(pins.items())
    return StackSpec(timeline.python, as_of, tuple(extras), pins, **options)
