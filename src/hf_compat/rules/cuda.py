"""Which releases of torch have a build for a CUDA version, and how to install that build."""

import re
import shlex
from collections.abc import Iterable

from hf_compat.catalog.tables import Catalog
from hf_compat.errors import UsageError
from hf_compat.names import LONGEST_NAME
from hf_compat.versions import parse_version

CPU = "cpu"
NO_KERNEL_RAN = "The probes ran on a CPU: no GPU kernel was run."


def minor_of(version: str) -> str:
    return ".".join(map(str, (*parse_version(version).release, 0)[:2]))


def cuda_named(catalog: Catalog, typed: str) -> str:
    """`12.1` for any of 12.1, 12.1.1 and cu121, or `cpu`."""
    text = typed.strip().lower().removeprefix("+")
    if text == CPU:
        return CPU
    known = {cuda for builds in catalog.binaries.torch.values() for cuda in builds.cuda}
    found = re.fullmatch(r"(?:cu(?:da)?[ -]?)?(\d\d)\.?(\d)(?:\.\d+)?", text)
    cuda = f"{found[1]}.{found[2]}" if found else ""
    if cuda in known:
        return cuda
    ordered = sorted(known, key=parse_version)
    older = [each for each in ordered if cuda[:3] == each[:3] and each < cuda]
    hint = f" A driver for {cuda} also runs builds for {older[-1]}." if older else ""
    raise UsageError(
        f"no release of torch has a build for CUDA {typed[:LONGEST_NAME]!r}.{hint} "
        f"Choose from: {', '.join((*ordered, CPU))}."
    )


def torch_range(catalog: Catalog, cuda: str) -> str:
    """A specifier for the releases that are known to have the build."""
    if cuda == CPU:
        return ""
    minors = list(catalog.binaries.torch)
    having = [each for each in minors if cuda in catalog.binaries.torch[each].cuda]
    between = minors[minors.index(having[0]) : minors.index(having[-1])]
    major, minor = parse_version(having[-1]).release
    gaps = (f"!={each}.*" for each in between if each not in having)
    return ",".join((f">={having[0]}", f"<{major}.{minor + 1}", *gaps))


def install_command(cuda: str, requirements: Iterable[str], options: Iterable[str] = ()) -> str:
    """uv takes torch and its companions from that build's index, and the rest from the usual."""
    backend = CPU if cuda == CPU else f"cu{cuda.replace('.', '')}"
    return shlex.join(
        ("uv", "pip", "install", f"--torch-backend={backend}", *options, *requirements)
    )
