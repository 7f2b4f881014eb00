"""Unpacks the wheels that hold a model's own code or vocabulary."""

import sys
import tempfile
from pathlib import Path

from hf_compat import locations
from hf_compat.catalog.schema import Asset
from hf_compat.runner import uv


def unpacked(asset: Asset) -> Path:
    folder = locations.cache() / "assets" / asset.sha256[:16]
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        target = Path(staging, "wheel")
        uv.run(
            *("pip", "install", "--requirements=-", "--no-deps", "--require-hashes"),
            *("--only-binary=:all:", f"--target={target}", f"--python={sys.executable}"),
            stdin=f"{asset.requirement} --hash=sha256:{asset.sha256}",
        )
        try:
            target.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another run got there first
                raise
    return folder
