"""Runs a command on Linux with a scratch layer over the disk, so that nothing it writes lasts.

As a script: `overlay.py SCRATCH PROJECT [KEPT...] -- COMMAND...`. Writes below KEPT do last.
It needs no privileges where the kernel lets users have namespaces, and exits with REFUSED if not.
"""

import ctypes
import itertools
import os
import re
import sys
from pathlib import Path

REFUSED = 125
_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 4096, 16384, 1 << 18
_OF_THE_SYSTEM = ("/proc", "/sys", "/dev")
_LIBC = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _mount(source: object, target: object, kind: str = "", flags: int = 0, data: str = "") -> None:
    source, target = (os.fsencode(str(each)) for each in (source, target))
    _checked(_LIBC.mount(source, target, kind.encode(), ctypes.c_ulong(flags), data.encode()))


def _held(path: Path | str) -> str:
    """A name for the folder that still leads to it once something is mounted above."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _enter_namespace() -> None:
    user, group = os.getuid(), os.getgid()
    if _LIBC.unshare(_NEW_MOUNTS):
        _checked(_LIBC.unshare(_NEW_USER | _NEW_MOUNTS))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)


def _layered(lower: Path, layers: Path, number: int) -> str:
    upper, work, merged = (layers / f"{each}{number}" for each in ("upper", "work", "merged"))
    for each in (upper, work, merged):
        each.mkdir(exist_ok=True)
    upper.chmod(lower.stat().st_mode | 0o700)
    options = f"lowerdir={_held(lower)},upperdir={_held(upper)},workdir={_held(work)},userxattr"
    _mount("overlay", merged, "overlay", data=options)
    return _held(merged)


def _mount_points() -> list[str]:
    lines = Path("/proc/self/mountinfo").read_text(errors="surrogateescape").splitlines()
    spelt = (each.split()[4] for each in lines)
    found = (re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), each) for each in spelt)
    return [each for each in found if not each.startswith(_OF_THE_SYSTEM)]


def contain(scratch: Path, project: Path, kept: list[Path]) -> None:
    _enter_namespace()
    points, layers, numbers = _mount_points(), scratch / "layers", itertools.count(1)
    layers.mkdir()
    try:
        merged = {project: _layered(project, layers, 0)}
    except OSError:  # the scratch folder's own file system may not serve as a layer
        _mount("tmpfs", layers, "tmpfs", data="size=4g")
        merged = {project: _layered(project, layers, 0)}
    tops = [e for e in Path("/").iterdir() if not (e.is_symlink() or str(e) in _OF_THE_SYSTEM)]
    inner = [Path(each) for each in points if each != "/"]
    for each in dict.fromkeys((*tops, Path.home(), *inner)):
        try:
            if each.is_dir() and each not in merged:
                merged[each] = _layered(each, layers, next(numbers))
        except OSError:
            continue  # it stays read-only
    for each in inner:  # a layer does not show what is mounted below its folder
        merged.setdefault(each, _held(each))
    writable = {each: _held(each) for each in (scratch, *kept)}
    for each, source in writable.items():
        _mount(source, each, flags=_BIND | _RECURSIVE)
    writable = {each: _held(each) for each in writable}
    for point in points:
        locked = os.statvfs(point).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        _mount("none", point, flags=_REMOUNT | _BIND | _READ_ONLY | locked)
    for each, source in sorted({**merged, **writable}.items()):
        _mount(source, each, flags=_BIND)
    _enter_new_top(scratch / "top")


def _enter_new_top(top: Path) -> None:
    """The same folders below one that can be written to, for an output such as /data/runs."""
    top.mkdir()
    for each in Path("/").iterdir():
        if each.is_symlink():
            (top / each.name).symlink_to(os.readlink(each))
        elif each.is_dir():
            (top / each.name).mkdir()
            _mount(each, top / each.name, flags=_BIND | _RECURSIVE)
        elif each.is_file():
            (top / each.name).touch()
            _mount(each, top / each.name, flags=_BIND)
    os.chroot(top)


if __name__ == "__main__":
    end, here = sys.argv.index("--"), os.getcwd()
    scratch, project, *kept = map(Path, sys.argv[1:end])
    try:
        contain(scratch, project, kept)
        os.chdir(here)
    except (OSError, AttributeError) as error:
        print(error, file=sys.stderr)
        sys.exit(REFUSED)
    os.execvp(sys.argv[end + 1], sys.argv[end + 1 :])
