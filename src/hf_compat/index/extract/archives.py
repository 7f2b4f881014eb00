"""Takes the Python files out of a wheel or an sdist on the package index."""

import io
import re
import struct
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

import requests
from packaging.version import InvalidVersion, Version
from remotezip import RemoteZip, RemoteZipError

from hf_compat import package_index
from hf_compat.errors import ToolError
from hf_compat.index.extract.source_cache import Contents
from hf_compat.package_index import IndexFile, project_files

SINCE = date(2023, 1, 1)
TIMEOUT = 120
GAP = 256_000  # bytes between two wanted files that are cheaper to fetch than another request
LARGEST_FILE = 20_000_000
_LOCAL_HEADER = struct.Struct("<26xHH")
_COMPILED = re.compile(r"(.*?)(\.[^./]*)?\.(so|pyd)")


class Archive(NamedTuple):
    version: str
    url: str
    day: str  # empty where the index gives no dates


@contextmanager
def _reaching(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RemoteZipError) as error:
        raise ToolError(f"cannot read {what} from the index: {error}") from error
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, struct.error) as error:
        raise ToolError(f"{what} is not a sound archive: {error}") from error


def _by_version(package: str, timeout: float) -> dict[Version, list[IndexFile]]:
    with _reaching(f"{package}'s releases"):
        listed = project_files(package, timeout)
    by_version = defaultdict(list)
    for file in listed:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue
        if not version.is_prerelease and file.filename.endswith((".whl", ".tar.gz")):
            by_version[version].append(file)
    return by_version


def find_archive(package: str, version: str, timeout: float) -> Archive:
    if not (files := _by_version(package, timeout).get(Version(version))):
        raise ToolError(f"the package index has no {package} {version}")
    return Archive(version, max(files, key=_preference).url, _day(files))


def list_archives(package: str) -> list[Archive]:
    """A file for each final release since 2023, and for the one that was current then."""
    by_version = _by_version(package, TIMEOUT)
    old = [
        version
        for version, files in by_version.items()
        if any(file.upload_time and file.upload_time.date() < SINCE for file in files)
    ]
    return [
        Archive(str(version), max(files, key=_preference).url, _day(files))
        for version, files in sorted(by_version.items())
        if version not in old or version == max(old)
    ]


def _day(files: list[IndexFile]) -> str:
    return min((str(file.upload_time.date()) for file in files if file.upload_time), default="")


def _preference(file: IndexFile) -> tuple[bool, ...]:
    name = file.filename
    return (
        name.endswith(".whl"),
        "linux" in name and "x86_64" in name,
        "none-any" in name,
        "cp311" in name,
        "cp312" in name,
    )


def fetch(archive: Archive, roots: tuple[str, ...], seen: Callable[[str], bool]) -> Contents:
    """`roots` are the import names to take. A file's key is its CRC and size."""
    read = _from_wheel if ".whl" in archive.url else _from_sdist
    with _reaching(archive.url.rpartition("/")[2]), package_index.session() as session:
        return read(session, archive.url, roots, seen)


def _is_under(path: str, roots: tuple[str, ...]) -> bool:
    return path.partition("/")[0].partition(".")[0] in roots and "-" not in path.rpartition("/")[0]


def _others(paths: list[str], files: dict[str, str]) -> list[str]:
    compiled = {f"{match[1]}.so" for path in paths if (match := _COMPILED.fullmatch(path))}
    folders = {path.rpartition("/")[0] for path in paths}
    folders -= {path.rpartition("/")[0] for path in files}
    return sorted(compiled | {f"{folder}/" for folder in folders if 0 < folder.count("/") < 3})


def _deflated(text: bytes) -> bytes:
    return zlib.compress(text, 1)[2:-4]


def _from_wheel(
    session: requests.Session, url: str, roots: tuple[str, ...], seen: Callable[[str], bool]
) -> Contents:
    with RemoteZip(url, session=session, timeout=TIMEOUT, support_suffix_range=False) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.header_offset)
        names = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        metadata = archive.read(min(names, key=len)) if names else b""
        ends = [member.header_offset for member in members[1:]] + [archive.start_dir]
    files, paths, wanted = {}, [], {}
    for member, end in zip(members, ends, strict=True):
        path = re.sub(r"^[^/]*\.data/(purelib|platlib)/", "", member.filename)
        if not _is_under(path, roots):
            continue
        paths.append(path)
        if path.endswith(".py") and member.file_size <= LARGEST_FILE:
            files[path] = key = f"{member.CRC:08x}{member.file_size:x}"
            if key not in wanted and not seen(key):
                wanted[key] = (member, end)
    spans: list[list[tuple[str, zipfile.ZipInfo, int]]] = []
    for key, (member, end) in wanted.items():
        if not spans or member.header_offset - spans[-1][-1][2] > GAP:
            spans.append([])
        spans[-1].append((key, member, end))
    texts = {}
    for span in spans:
        start, end = span[0][1].header_offset, span[-1][2]
        reply = session.get(url, headers={"Range": f"bytes={start}-{end - 1}"}, timeout=TIMEOUT)
        reply.raise_for_status()
        if len(reply.content) != end - start:
            raise OSError("the server does not answer requests for a range")
        for key, member, _ in span:
            at = member.header_offset - start
            at += _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(reply.content, at))
            body = reply.content[at : at + member.compress_size]
            texts[key] = body if member.compress_type == zipfile.ZIP_DEFLATED else _deflated(body)
    return Contents(files, _others(paths, files), _headers(metadata), texts)


def _from_sdist(
    session: requests.Session, url: str, roots: tuple[str, ...], seen: Callable[[str], bool]
) -> Contents:
    reply = session.get(url, timeout=TIMEOUT)
    reply.raise_for_status()
    files, paths, texts, metadata, requires = {}, [], {}, b"", []
    with tarfile.open(fileobj=io.BytesIO(reply.content), mode="r|gz") as archive:
        for member in archive:
            path = member.name.partition("/")[2].removeprefix("src/")
            is_source = _is_under(path, roots) and path.endswith(".py")
            if member.isfile() and _is_under(path, roots):
                paths.append(path)
            described = path == "PKG-INFO" or re.fullmatch(r"[^/]*\.egg-info/requires\.txt", path)
            if not member.isfile() or member.size > LARGEST_FILE or not (is_source or described):
                continue
            text = (archive.extractfile(member) or io.BytesIO()).read()
            if is_source:
                files[path] = key = f"{zlib.crc32(text):08x}{len(text):x}"
                if not seen(key):
                    texts[key] = _deflated(text)
            elif path == "PKG-INFO":
                metadata = text
            else:
                requires = text.decode(errors="replace").partition("\n[")[0].split()
    # Older build tools left the requirements out of PKG-INFO.
    extra = "".join(f"\nRequires-Dist: {line}" for line in requires)
    return Contents(files, _others(paths, files), _headers(metadata) + extra, texts)


def _headers(metadata: bytes) -> str:
    lines = metadata.decode(errors="replace").splitlines()
    return "\n".join(line for line in lines if line.startswith("Requires-"))
