"""A package's files, as the index lists them."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urljoin

import msgspec
import requests
from distlib.index import DEFAULT_INDEX
from mousebender import simple
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from requests.adapters import HTTPAdapter, Retry
from requests_file import FileAdapter

from hf_compat import uv_settings


class IndexFile(msgspec.Struct, frozen=True, rename="kebab"):
    filename: str
    url: str
    upload_time: datetime | None = None  # some mirrors give none
    requires_python: str | None = None
    yanked: bool | str | None = False  # a string is the reason
    core_metadata: bool | dict[str, str] | None = False

    @property
    def is_yanked(self) -> bool:
        return bool(self.yanked)

    @property
    def has_metadata(self) -> bool:
        """Whether its METADATA is served alone, at `url` + ".metadata"."""
        return self.core_metadata not in (False, None)

    @property
    def version(self) -> str | None:
        """None for what installers cannot use either, such as an egg."""
        parse = parse_wheel_filename if self.filename.endswith(".whl") else parse_sdist_filename
        with suppress(ValueError):
            return str(parse(self.filename)[1])
        return None


def session() -> requests.Session:
    """It retries as uv does, and reads a folder as it would a server."""
    if uv_settings.is_offline():
        raise requests.ConnectionError("uv is set to be offline")
    made = requests.Session()
    statuses = (429, 500, 502, 503, 504)
    retry = Retry(
        3, connect=0, backoff_factor=0.2, status_forcelist=statuses, raise_on_status=False
    )
    for scheme in ("http://", "https://"):
        made.mount(scheme, HTTPAdapter(max_retries=retry))
    made.mount("file://", FileAdapter())
    return made


def project_files(package: str, timeout: float) -> list[IndexFile]:
    """Whatever goes wrong is a `requests.RequestException`, and so an `OSError`."""
    index = uv_settings.default_index() or urljoin(DEFAULT_INDEX, "/simple")
    url = simple.create_project_url(
        index if "://" in index else Path(index).absolute().as_uri(), package
    )
    with session() as client:
        url += "index.html" if url.startswith("file:") else ""
        reply = client.get(url, headers={"Accept": simple.ACCEPT_SUPPORTED}, timeout=timeout)
    reply.raise_for_status()
    kind = reply.headers.get("Content-Type", "text/html").partition(";")[0]
    try:
        page = simple.parse_project_details(reply.content.decode(), kind, package)
        files = msgspec.convert(page["files"], list[IndexFile])
    except (
        ValueError,
        KeyError,
        simple.UnsupportedMIMEType,
        simple.UnsupportedAPIVersion,
    ) as error:
        raise requests.RequestException(f"its page for {package} is unreadable: {error}") from error
    return [msgspec.structs.replace(each, url=urljoin(reply.url, each.url)) for each in files]
