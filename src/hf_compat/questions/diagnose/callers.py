"""Whose line used a symbol, among the frames of a traceback."""

import re
from collections.abc import Sequence

from hf_compat.questions.diagnose.symbol_errors import SymbolError
from hf_compat.tracebacks import Frame

_HOOKS = ("getattr", "getattribute", "import_module", "get_module")
_PASSES_ON = re.compile(r"\w\((?:\w+, )?(?:\*\w+, )?\*\*\w+\)|\(\*args\)")
_MARKED = re.compile(r"(?:-+>|❱) *\d+[ │]*(.*)")


def code_of(frame: Frame) -> str:
    """The line that ran. IPython and rich mark it among its neighbours."""
    marked = _MARKED.search(frame.after)
    return marked[1] if marked else "".join(frame.after.split("\n")[1:2]).strip()


def caller_of(error: SymbolError, frames: Sequence[Frame]) -> Frame | None:
    """The innermost frame that is not a hook, nor a decorator that passes arguments on."""
    for frame in reversed(frames):
        code = code_of(frame)
        is_hook = frame.function in _HOOKS or "importlib" in frame.path
        names_it = any(each and each in code for each in (error.owner, error.function))
        names_it &= frame.function != error.function.strip("_")  # as in a call to super()
        passes_on = error.function and frame.installed and _PASSES_ON.search(code) and not names_it
        if not (is_hook or passes_on):
            return frame
    return None


def module_of(frame: Frame) -> str:
    """Empty for a file that is not installed."""
    inside = frame.path.rpartition("-packages/")[2] if frame.installed else ""
    return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
