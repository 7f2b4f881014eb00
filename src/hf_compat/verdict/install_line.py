"""A stack as something to install, on a machine whose torch may come from elsewhere."""

import shlex
from collections.abc import Container, Mapping, Sequence

from hf_compat.evidence.records import Stack


def comes_with_torch(package: str, held: Container[str]) -> bool:
    """Each torch build pins these itself, and CPU, ROCm and other CUDA builds pin other ones."""
    return (package == "triton" or package.startswith(("nvidia-", "cuda-"))) and package not in held


def install_line(stack: Stack, pins: Mapping[str, str], held: Sequence[str]) -> str:
    """The tracked pins, and the other packages that the stack asked for by name."""
    versions = stack.versions
    names = dict.fromkeys((*pins, *stack.requested, *held))
    requirements = shlex.join(f"{name}=={versions[name]}" for name in names)
    if not stack.overrides:
        return f"pip install {requirements}"
    # pip cannot override a declared bound.
    write = f"printf '%s\\n' {shlex.join(stack.overrides)} > compat-overrides.txt"
    return f"{write} && uv pip install --overrides compat-overrides.txt {requirements}"
