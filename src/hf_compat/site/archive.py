"""The stores as one zip, for `compat update`."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

from hf_compat.catalog.tables import OWN_PREFIX
from hf_compat.evidence import envelope


def archive(stores: Iterable[Path]) -> bytes:
    """Runs of somebody's own checkpoint stay out."""
    paths = {
        f"{folder}/{path.name}": path
        for store in stores
        for folder in ("runs", "releases")
        for path in envelope.files_in(store / folder)
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, path in sorted(paths.items()):
            if b'"model":"' + OWN_PREFIX.encode() not in (data := path.read_bytes()):
                packed.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
