"""Compiled packages that do not fit, and torch's builds."""

import subprocess

import pytest
from support import CATALOG, LINUX, RELEASES
from uv import find_uv_bin

from hf_compat.environment import Environment, Target
from hf_compat.errors import UsageError
from hf_compat.rules.binaries import (
    binary_conflicts,
    cuda_named,
    install_command,
    minor_of,
    torch_range,
)
from hf_compat.versions import in_range

FLASH = "flash-attn==2.7.4+cu12torch{}cxx11abi{}".format


def conflicts(pins, whole=False):
    listed = dict(pin.split("==") for pin in pins.split())
    environment = Environment(
        "pins",
        Target("3.11", LINUX),
        {name: version.partition("+")[0] for name, version in listed.items()},
        builds={name: v.partition("+")[2].lower() for name, v in listed.items() if "+" in v},
        lists_untracked=whole,
    )
    rules = binary_conflicts(CATALOG, environment)
    assert all(each.basis == "declared" and each.covers(environment.versions) for each in rules)
    return " ".join(f"{each.kind}:{each.id.rpartition('-')[2]}" for each in rules)


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        (f"torch==2.4.1 {FLASH('2.4', 'FALSE')}", ""),
        (f"torch==2.5.1 {FLASH('2.4', 'FALSE')}", "breakage:torch"),
        (f"torch==2.10.0 {FLASH('2.1', 'TRUE')}", "breakage:torch"),
        (f"torch==2.4.1 {FLASH('2.4', 'TRUE')}", "breakage:abi"),
        (f"torch==2.7.1 {FLASH('2.7', 'FALSE')}", ""),
        (f"torch==2.6.0+cu124 {FLASH('2.6', 'FALSE')}", ""),
        ("torch==2.6.0+cu124 flash-attn==2.8.2+cu12torch2.6cxx11abiFALSE", "breakage:abi"),
        ("torch==2.9.1 flash-attn==2.8.3+cu12torch2.8cxx11abiTRUE", "hazard:torch"),
        (f"torch==2.5.1 transformers==4.57.6 {FLASH('2.4', 'FALSE')}", "hazard:torch"),
        (f"torch==2.6.0 {FLASH('2.6', 'TRUE')}", ""),
        (f"torch==2.6.0+cu126 {FLASH('2.6', 'TRUE')}", ""),
        (f"torch==2.6.0 nvidia-cuda-runtime-cu12==12.4.127 {FLASH('2.6', 'TRUE')}", "breakage:abi"),
        (f"torch==2.4.1+cu118 {FLASH('2.4', 'FALSE')}", "breakage:device"),
        (f"torch==2.4.1+cpu {FLASH('2.4', 'FALSE')}", "hazard:device"),
        ("torch==2.4.1+cu121 flash-attn==2.6.3+cu123torch2.4cxx11abiFALSE", ""),
        ("torch==2.4.1+cu121 flash-attn==2.6.3+cu124torch2.5", "breakage:torch"),
        ("torch==2.4.1+cu121 flash-attn==2.6.3+mybuild", ""),
        ("torch==2.4.1+cu121 torchvision==0.19.1+cu121", ""),
        ("torch==2.4.1+cu121 torchvision==0.19.1+cu118", "breakage:device"),
        ("torch==2.4.1+cu121 torchvision==0.19.1+cu124", "hazard:device"),
        ("torch==2.4.1+cpu torchvision==0.19.1+cu121", "breakage:device"),
        ("torch==2.4.1+cu121 torchvision==0.19.1+cpu", "hazard:device"),
        ("torch==2.4.1+cu121 torchaudio==2.4.1+cu124", "hazard:device"),
        ("torch==2.4.1+rocm6.1 torchvision==0.19.1+rocm6.1", ""),
        ("torch==2.4.1 torchvision==0.19.1+cu118", ""),
        ("torch==2.4.1 torchvision==0.19.1+cpu", ""),
        ("torchvision==0.19.1+cu118", ""),
        ("numpy==2.0.0 pandas==2.2.1", "breakage:numpy"),
        ("numpy==2.0.0 pandas==2.2.2", ""),
        ("numpy==1.26.4 pandas==2.1.1 torch==2.2.2", ""),
        ("numpy==2.1.0 scipy==1.11.4", "hazard:numpy"),
    ],
)
def test_misfits(pins, expected):
    assert conflicts(pins) == expected


def test_a_torch_from_conda_or_source_may_have_either_abi():
    assert conflicts(f"torch==2.4.1 {FLASH('2.4', 'TRUE')}", whole=True) == ""


@pytest.mark.parametrize("typed", ["12.1", "cu121", "+CU121", " 12.1.1", "121", "CUDA 12.1"])
def test_a_cuda_version_has_many_spellings(typed):
    assert cuda_named(CATALOG, typed) == "12.1"


def test_a_cuda_version_without_builds_names_one_that_its_driver_runs():
    with pytest.raises(UsageError, match=r"also runs builds for 12\.1\. Choose from: 11\.7"):
        cuda_named(CATALOG, "12.2")
    with pytest.raises(UsageError, match="Choose from"):
        cuda_named(CATALOG, "")


def test_each_range_holds_the_releases_with_that_build_and_uv_knows_its_name():
    table = CATALOG.binaries.torch
    for cuda in {cuda for builds in table.values() for cuda in builds.cuda} | {"cpu"}:
        for release in RELEASES["torch"]:
            builds = table.get(minor_of(release.version))
            has_it = cuda == "cpu" or bool(builds and cuda in builds.cuda)
            assert in_range(release.version, torch_range(CATALOG, cuda)) == has_it
        _, *arguments = install_command(cuda, ["--help"]).split()
        subprocess.run([find_uv_bin(), *arguments], check=True, capture_output=True)
