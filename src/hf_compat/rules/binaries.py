"""Compiled packages that do not fit each other, and torch's builds for each CUDA version."""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.schema import EACH_MODEL, Catalog
from hf_compat.environment import Environment
from hf_compat.errors import UsageError
from hf_compat.names import LONGEST_NAME
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.versions import in_range, is_release, parse_version

CPU = "cpu"
NO_KERNEL_RAN = "The probes ran on a CPU: no GPU kernel was run."
_LABEL = re.compile(
    r"(?:(cpu|rocm|xpu)[\d.]*|cu(\d\d)(\d?))?\.?(?:torch(\d\.\d+)[\d.]*)?(?:cxx11abi(true|false))?"
)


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


class Build(NamedTuple):
    """What a label such as cu12torch2.4cxx11abiFALSE says. Each part may be empty."""

    device: str  # 12, 12.1, cpu, rocm or xpu
    torch: str
    new_abi: str

    @classmethod
    def labelled(cls, label: str) -> "Build":
        found = _LABEL.fullmatch(label.lower())
        other, major, minor, torch, new_abi = found.groups("") if found else [""] * 5
        return cls(other or f"{major}.{minor}".strip("."), torch, new_abi)


def binary_conflicts(catalog: Catalog, environment: Environment) -> list[Rule]:
    """Each rule holds for this environment. Its ranges alone do not tell, as labels play a part."""
    return [*_extensions(catalog, environment), *_built_for_old_numpy(catalog, environment)]


def _extensions(catalog: Catalog, environment: Environment) -> Iterator[Rule]:
    backend, versions = catalog.dependencies.backend, environment.versions
    if backend not in versions:
        return
    for name, extension in catalog.binaries.extensions.items():
        label = environment.builds.get(name, "")
        if not (name in versions and label):
            continue
        is_loaded = all(
            in_range(versions[k], e) for k, e in extension.eager.items() if k in versions
        )
        for topic, reason, is_certain in _misfits(catalog, environment, name, label):
            yield _rule(
                catalog,
                f"{name}-built-for-another-{topic}",
                f"{name} {versions[name]}+{label} {reason}",
                {each: f"=={versions[each]}" for each in (name, backend)},
                extension.breaks if is_certain and is_loaded else (),
                extension.source,
            )


def _misfits(
    catalog: Catalog, environment: Environment, name: str, label: str
) -> Iterator[tuple[str, str, bool]]:
    """Each with its topic, its words, and whether loading the package surely fails."""
    backend, build = catalog.dependencies.backend, Build.labelled(label)
    version, extension = environment.versions[backend], catalog.binaries.extensions[name]
    devices = _devices_of_torch(catalog, environment)
    on_cuda = all(each[0].isdigit() for each in devices)
    # Without CUDA, nothing loads a package of GPU kernels.
    is_loaded = on_cuda or not build.torch
    if build.torch and build.torch != minor_of(version):
        may_load = extension.outlives and in_range(
            build.torch, f">={extension.outlives},<{version}"
        )
        words = f"was built for {backend} {build.torch}, not {version}"
        yield backend, words, is_loaded and not may_load
    if build.device and devices and not any(_agree(build.device, e, 2) for e in devices):
        digits = 2 if extension.same_cuda == "minor" else 1
        may_load = build.device == CPU or any(_agree(build.device, e, digits) for e in devices)
        # Wheels that name a torch are built once for each major CUDA release.
        if not (may_load and build.torch):
            theirs = " or ".join(map(_in_words, devices))
            words = f"was built for {_in_words(build.device)}, and {backend} {version} for {theirs}"
            yield "device", words, is_loaded and not may_load
    known = catalog.binaries.torch.get(minor_of(version))
    if build.new_abi and known and on_cuda and environment.target.platform == "linux-x86_64":
        abis = {str(each not in known.old_abi).lower() for each in devices}
        # FALSE means only that the new ABI was not forced: the wheel has that of its torch.
        is_new = (
            build.new_abi == "true"
            or not known.old_abi
            or any(
                in_range(environment.versions[name], own) and in_range(version, theirs)
                for own, theirs in extension.forced_abi.items()
            )
        )
        if abis and str(is_new).lower() not in abis:
            kind = "new" if is_new else "old"
            yield "abi", f"has the {kind} C++ ABI, unlike this {backend} {version}", True


def _devices_of_torch(catalog: Catalog, environment: Environment) -> tuple[str, ...]:
    """What this torch may have been built for, or nothing if it could be anything."""
    backend, versions = catalog.dependencies.backend, environment.versions
    if backend in environment.builds:
        return tuple(filter(None, [Build.labelled(environment.builds[backend]).device]))
    known = catalog.binaries.torch.get(minor_of(versions[backend]))
    if not (known and is_release(versions[backend])):
        return ()
    runtimes = (minor_of(versions[e]) for e in catalog.binaries.runtimes if e in versions)
    if known.default in runtimes:
        return (known.default,)
    # With no label, a whole listing's torch is from conda or from source. A requirement's may
    # come from any of torch's own indexes.
    asks_for_cuda = not any(Build.labelled(e).device.isalpha() for e in environment.builds.values())
    return (
        known.cuda if asks_for_cuda and not (known.partial or environment.lists_untracked) else ()
    )


def _agree(one: str, other: str, digits: int) -> bool:
    pairs = zip(one.split(".")[:digits], other.split("."), strict=False)
    return all(mine == theirs for mine, theirs in pairs)


def _in_words(device: str) -> str:
    return {CPU: "the CPU", "rocm": "ROCm", "xpu": "XPU"}.get(device, f"CUDA {device}")


def _built_for_old_numpy(catalog: Catalog, environment: Environment) -> Iterator[Rule]:
    change, versions = catalog.binaries.numpy, environment.versions
    for name, rebuilt in change.rebuilt.items():
        ranges = {name: f"<{rebuilt.release}", change.package: f">={change.from_release}"}
        if all(
            in_range(versions.get(each), held) and is_release(versions[each])
            for each, held in ranges.items()
        ):
            yield _rule(
                catalog,
                f"{name}-built-for-older-{change.package}",
                f"{name} before {rebuilt.release} was built for an older {change.package}, "
                f"and cannot use {change.package} {change.from_release} or newer",
                ranges,
                rebuilt.breaks,
                change.source,
            )


def _rule(
    catalog: Catalog,
    name: str,
    summary: str,
    ranges: dict[str, str],
    breaks: Iterable[str],
    source: str,
) -> Rule:
    checks = tuple(
        ProbeCase(probe, ANY_MODEL * (catalog.probes[probe].model == EACH_MODEL))
        for probe in breaks
    )
    return Rule(
        id=name,
        kind="breakage" if checks else "hazard",
        summary=summary,
        error="",
        packages=tuple(ranges),
        ranges=ranges,
        checks=checks,
        releases_run={},
        stacks=(),
        upstream=source,
        basis="declared",
    )
