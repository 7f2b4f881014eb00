"""Refreshes the stored release lists from the package index."""

import os
from collections import defaultdict
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import requests
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, DistributionPackage, NoSuchProjectError, PyPISimple
from remotezip import RemoteZip, RemoteZipError

from hf_compat.errors import ToolError
from hf_compat.evidence.records import Release

# Requirements cost a request per release, and older releases are outside every plan.
REQUIREMENTS_SINCE = date(2023, 1, 1)
TIMEOUT = 120


def fetch_releases(
    package: str, tracked: Container[str], known: tuple[Release, ...]
) -> list[Release]:
    """Final releases, oldest version first. Requirements already in `known` are not read again."""
    settings = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
    endpoint = next(filter(None, map(os.environ.get, settings)), PYPI_SIMPLE_ENDPOINT)
    already_read = {release.version: release.requires for release in known}

    def describe(version: Version, files: list[DistributionPackage]) -> Release:
        times = [file.upload_time for file in files if file.upload_time]
        if not times:
            raise ToolError(f"the index gives no upload time for {package} {version}")
        requires = already_read.get(str(version))
        if requires is None and min(times).date() >= REQUIREMENTS_SINCE:
            requires = _requirements(client, files, tracked)
        return Release(
            version=str(version),
            date=min(times).date(),
            yanked=all(file.is_yanked for file in files),
            requires_python=_valid_specifier(files[0].requires_python or ""),
            requires=requires,
        )

    try:
        with PyPISimple(endpoint) as client, ThreadPoolExecutor(4) as pool:
            by_version = _final_releases(client.get_project_page(package, TIMEOUT).packages)
            return list(pool.map(lambda item: describe(*item), sorted(by_version.items())))
    except (requests.RequestException, NoSuchProjectError, RemoteZipError) as error:
        raise ToolError(f"cannot read {package}'s releases from the index: {error}") from error


def _final_releases(files: list[DistributionPackage]) -> dict[Version, list[DistributionPackage]]:
    found = defaultdict(list)
    for file in files:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue  # installers cannot see it either
        if not version.is_prerelease:
            found[version].append(file)
    return found


def _valid_specifier(text: str) -> str:
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        return ""  # installers ignore it too


def _requirements(
    client: PyPISimple, files: list[DistributionPackage], tracked: Container[str]
) -> tuple[str, ...] | None:
    """None for a release without wheels, whose requirements only a build would tell."""
    wheels = [file for file in files if file.package_type == "wheel"]
    if not wheels:
        return None
    wheel = max(wheels, key=lambda file: ("linux" in file.filename, "x86_64" in file.filename))
    if wheel.has_metadata:
        metadata = client.get_package_metadata_bytes(wheel, verify=False, timeout=TIMEOUT)
    else:
        with RemoteZip(wheel.url, timeout=TIMEOUT, support_suffix_range=False) as archive:
            names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
            metadata = archive.read(min(names, key=len))
    found = []
    for line in parse_email(metadata)[0].get("requires_dist", []):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        name = canonicalize_name(requirement.name)
        if name in tracked and "extra" not in str(requirement.marker):
            marker = f"; {requirement.marker}" if requirement.marker else ""
            found.append(f"{name}{requirement.specifier}{marker}")
    return tuple(found)
