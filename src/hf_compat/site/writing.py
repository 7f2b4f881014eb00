"""Writing the site into a folder, which may hold an earlier one."""

from pathlib import Path

from hf_compat.errors import UsageError
from hf_compat.site.pages import Site

_MANIFEST = ".compat-site"


def write(site: Site, folder: Path) -> int:
    """Returns the number of files. It removes only those that an earlier site listed as its own."""
    manifest = folder / _MANIFEST
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, and the site needs a folder.")
    if not manifest.exists() and any(each.name[0] != "." for each in folder.glob("*")):
        raise UsageError(f"{folder} has other files in it. Give a new or empty folder.")
    earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    folder.mkdir(parents=True, exist_ok=True)
    manifest.write_text("\n".join(sorted({*earlier, *site.files})), encoding="utf-8")
    for name, render in site.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(render())
    for path in (folder / name for name in earlier - site.files.keys()):
        if path.resolve().is_relative_to(folder.resolve()) and path.is_file():
            path.unlink()
    manifest.write_text("\n".join(sorted(site.files)), encoding="utf-8")
    return len(site.files)
