"""The stores and the index as one zip, for `compat update`."""

import io
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.schema import OWN_PREFIX
from hf_compat.snapshot.result_store import PACKED_RUNS
from hf_compat.store import published


def archive(stores: Sequence[Path], index: Path) -> bytes:
    """Runs of somebody's own checkpoint stay out."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for name, data in sorted(dict(_files(stores, index)).items()):
            if b'"model":"' + OWN_PREFIX.encode() not in data:
                method = zipfile.ZIP_STORED if name.endswith(".zip") else zipfile.ZIP_DEFLATED
                packed.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def _files(stores: Sequence[Path], index: Path) -> Iterator[tuple[str, bytes]]:
    if locations.SHIPPED_RESULTS in stores and PACKED_RUNS.is_file():
        with tarfile.open(PACKED_RUNS) as runs:
            yield from ((e.name, file.read()) for e in runs if (file := runs.extractfile(e)))
    for store in (*stores, index.parent):
        for name in published.members(store):
            if store == index.parent if name.startswith("symbols/") else store in stores:
                yield name, (store / name).read_bytes()
