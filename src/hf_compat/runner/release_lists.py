"""Refreshes the stored release lists from the package index."""

import io
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import product
from pathlib import Path
from zipfile import BadZipFile

import requests
from msgspec.structs import replace
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from remotezip import RemoteZip, RemoteZipError

from hf_compat.catalog.schema import Catalog
from hf_compat.errors import ToolError
from hf_compat.package_index import IndexFile, project_files, session
from hf_compat.store.files import read_releases, read_runs, write_releases
from hf_compat.store.records import WHEEL_PLATFORMS, Release

# Requirements cost a request per release, and older releases are outside every plan.
REQUIREMENTS_SINCE = date(2023, 1, 1)
COMMON_FROM = 25  # stacks
TIMEOUT = 120


def refresh(catalog: Catalog, store: Path, log: Callable[[str], None]) -> None:
    """The tracked packages, their neighbours, and the dependencies that stacks commonly hold."""
    stacks = {run.stack for run in read_runs([store])}
    counts = Counter(name for each in stacks for name in each.versions)
    common = sorted(name for name, count in counts.items() if count >= COMMON_FROM)
    known = read_releases([store])
    others = (name for name in common if not catalog.dependencies.comes_with_torch(name))

    def renew(package: str) -> None:
        releases = fetch_releases(package, catalog.packages, known.get(package, ()))
        write_releases(store, package, releases)
        log(f"{package}: {len(releases)} releases")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(renew, dict.fromkeys((*catalog.packages, *catalog.neighbours, *others))))


def fetch_releases(
    package: str, tracked: Container[str], known: tuple[Release, ...]
) -> list[Release]:
    """Final releases, oldest version first. Requirements already in `known` are not read again."""
    earlier = {release.version: release for release in known}

    def describe(version: Version, files: list[IndexFile]) -> Release:
        # Where a mirror gives no upload times, a release is dated by the day it was first seen.
        seen = earlier.get(str(version), Release(str(version), date.today()))
        times = [file.upload_time.date() for file in files if file.upload_time]
        release = replace(
            seen,
            date=min(times, default=seen.date),
            yanked=all(file.is_yanked for file in files),
            wheels=_wheels(files) if package in tracked else None,
            requires_python=_valid_specifier(files[0].requires_python or ""),
        )
        if release.depends is not None or release.date < REQUIREMENTS_SINCE:
            return release
        if (lines := _declared(client, files)) is None:
            return release
        found = list(_requirements(lines))
        return replace(
            release,
            requires=tuple(line for name, line in found if name in tracked),
            depends=tuple(line for name, line in found if name not in tracked),
        )

    try:
        with session() as client, ThreadPoolExecutor(8) as pool:
            by_version = _final_releases(project_files(package, TIMEOUT))
            return list(pool.map(lambda item: describe(*item), sorted(by_version.items())))
    except (requests.RequestException, RemoteZipError) as error:
        raise ToolError(f"cannot read {package}'s releases from the index: {error}") from error


@cache
def wheels_of(package: str, version: str) -> Release:
    """For a package whose wheels the stored lists leave out. Unknown if the index fails."""
    try:
        files = _final_releases(project_files(package, TIMEOUT)).get(Version(version), [])
    except (requests.RequestException, InvalidVersion):
        files = []
    return Release(version, date.today(), wheels=_wheels(files))


def _final_releases(files: list[IndexFile]) -> dict[Version, list[IndexFile]]:
    found = defaultdict(list)
    for file in files:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue  # installers cannot see it either
        if not version.is_prerelease:
            found[version].append(file)
    return found


def _wheels(files: list[IndexFile]) -> dict[str, str] | None:
    """None for a release that any platform can install, or that is always built from source."""
    names = (file.filename for file in files if file.filename.endswith(".whl"))
    tags = [tag for name in names for tag in parse_wheel_filename(name)[3]]
    if not tags or any(tag.platform == "any" for tag in tags):
        return None
    found: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for tag, (platform, pattern) in product(tags, WHEEL_PLATFORMS.items()):
        python = re.fullmatch(r"(?:cp|py)3(\d*)", tag.interpreter)
        if python and re.fullmatch(pattern, tag.platform) and not tag.abi.endswith("t"):
            found[platform].add((int(python[1] or 0), "+" if tag.abi in ("abi3", "none") else ""))
    if "linux-x86_64" not in found and any(file.filename.endswith(".tar.gz") for file in files):
        return None
    return {
        platform: " ".join(f"3.{minor}{more}" for minor, more in sorted(pythons))
        for platform, pythons in sorted(found.items())
    }


def _valid_specifier(text: str) -> str:
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        return ""  # installers ignore it too


def _declared(client: requests.Session, files: list[IndexFile]) -> list[str] | None:
    """The release's Requires-Dist lines. None where they cannot be read."""
    wheels = [file for file in files if file.filename.endswith(".whl")]
    if not wheels:
        sdist = next((file for file in files if file.filename.endswith(".tar.gz")), None)
        return _declared_in_sdist(client, sdist) if sdist else None
    wheel = max(wheels, key=lambda file: ("linux" in file.filename, "x86_64" in file.filename))
    if wheel.has_metadata:
        reply = client.get(f"{wheel.url.partition('#')[0]}.metadata", timeout=TIMEOUT)
        reply.raise_for_status()
        metadata = reply.content
    else:
        try:
            with RemoteZip(
                wheel.url, session=client, timeout=TIMEOUT, support_suffix_range=False
            ) as archive:
                names = [e for e in archive.namelist() if e.endswith(".dist-info/METADATA")]
                metadata = archive.read(min(names, key=len))
        except BadZipFile:  # the next refresh tries again
            return None
    return parse_email(metadata)[0].get("requires_dist", [])


def _declared_in_sdist(client: requests.Session, sdist: IndexFile) -> list[str] | None:
    """As recorded when the archive was made. Nothing in it is executed."""
    with (
        client.get(sdist.url, stream=True, timeout=TIMEOUT) as response,
        suppress(tarfile.TarError),
        tarfile.open(fileobj=response.raw, mode="r|gz") as archive,
    ):
        for member in archive:
            is_metadata = member.name.partition("/")[2] == "PKG-INFO"
            if is_metadata or member.name.endswith(".egg-info/requires.txt"):
                content = (archive.extractfile(member) or io.BytesIO()).read()
                if not is_metadata:  # sections hold extras and markers
                    return f"\n{content.decode(errors='replace')}".partition("\n[")[0].split("\n")
                if lines := parse_email(content)[0].get("requires_dist"):
                    return lines
    return None


def _requirements(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each package's name with its requirement, but for those of extras."""
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if "extra" not in str(requirement.marker):
            name = canonicalize_name(requirement.name)
            marker = f"; {requirement.marker}" if requirement.marker else ""
            yield name, f"{name}{requirement.specifier}{marker}"
