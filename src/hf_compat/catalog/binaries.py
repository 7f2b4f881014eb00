"""matrix/binaries.toml: torch's builds, and what other compiled packages were built for."""

from typing import Literal

from hf_compat.catalog.declared import Declared


class TorchBuilds(Declared, frozen=True):
    cuda: tuple[str, ...]
    default: str
    partial: bool = False
    old_abi: tuple[str, ...] = ()


class Extension(Declared, frozen=True):
    same_cuda: Literal["major", "minor"] = "major"
    breaks: tuple[str, ...] = ()
    source: str = ""


class Rebuilt(Declared, frozen=True):
    release: str
    breaks: tuple[str, ...] = ()


class AbiChange(Declared, frozen=True):
    package: str
    from_release: str
    source: str
    rebuilt: dict[str, Rebuilt]


class Binaries(Declared, frozen=True):
    runtimes: tuple[str, ...]
    torch: dict[str, TorchBuilds]  # by minor release
    extensions: dict[str, Extension]
    numpy: AbiChange
