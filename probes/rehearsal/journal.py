"""What compat asks of a rehearsal, and what the rehearsal reports back."""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

with open(os.environ["COMPAT_REHEARSAL"], encoding="utf-8") as _file:
    REQUEST: dict[str, Any] = json.load(_file)
STEPS: int = REQUEST["steps"]
PROBES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_NOT_THE_USERS = (PROBES, sysconfig.get_path("stdlib"), "<")
_PASSES_ON = re.compile(r"original\(|(load|load_file|__getattribute__)\(")
_told: set[str] = set()


class Unavailable(OSError):
    """A model or a dataset cannot be had. That says nothing of the code or the versions."""


def obstacle_in(error: BaseException) -> str:
    """Why the rehearsal itself raised this, if it did."""
    if isinstance(error, Unavailable):
        return str(error)
    last = traceback.extract_tb(error.__traceback__)[-1:]
    # A call that does not fit, or that fails in compiled code, ends in the line that passes it on.
    if last and last[0].filename.startswith(PROBES) and not _PASSES_ON.search(last[0].line or ""):
        return f"the rehearsal's own code raised {type(error).__name__}: {error}"
    return ""


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def write(kind: str, **fields: Any) -> None:
    """One line, so that a process which is killed leaves all that it had seen."""
    if is_first_rank() or kind in ("error", "obstacle"):
        line = json.dumps({"type": kind, **fields}, default=str)
        with open(REQUEST["journal"], "a", encoding="utf-8") as file:
            file.write(f"{line}\n")


def replaced(what: str, by: str) -> None:
    if what not in _told:
        _told.add(what)
        write("replaced", what=what, by=by)


def is_users(file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (
        is_installed or file.startswith(_NOT_THE_USERS) or file.startswith(sys.prefix + "/bin")
    )


def frames() -> Iterator[FrameType]:
    """From the caller outwards, without the rehearsal's own and the import system's."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith((PROBES, "<frozen")):
            yield frame
        frame = frame.f_back


def called_by_user() -> bool:
    return is_users(next((each.f_code.co_filename for each in frames()), "<"))


def place() -> dict[str, Any] | None:
    """The innermost line of the user's that is running."""
    found = next((each for each in frames() if is_users(each.f_code.co_filename)), None)
    if found is None:
        return None
    return {"file": os.path.abspath(found.f_code.co_filename), "line": found.f_lineno}
