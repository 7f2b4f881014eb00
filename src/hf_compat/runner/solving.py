"""A complete lock for a question, from uv."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from hf_compat.environment import Target
from hf_compat.log import step
from hf_compat.runner import uv
from hf_compat.runner.locking import compile_pins


def solve(
    target: Target,
    requirements: Sequence[str],
    constraints: Sequence[str],
    preferred: Mapping[str, str],
    until: date | None = None,
    exempt: Collection[str] = (),
) -> dict[str, str]:
    """With `until`, only the `exempt` packages may be newer than that day."""
    options = uv.target_options(target.python, target.platform)
    if until:
        options.append(f"--exclude-newer={until}T23:59:59Z")
        options += [f"--exclude-newer-package={name}=false" for name in exempt]
    # uv prefers the versions that its output file already has.
    pins = [f"{name}=={version}" for name, version in preferred.items()]
    step(f"asking uv to lock {' '.join(requirements)}")
    lock = compile_pins(
        requirements, options, {"--constraints": constraints, "--output-file": pins}
    )
    return {name: version.partition("+")[0] for name, version in (e.split("==") for e in lock)}
