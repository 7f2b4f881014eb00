"""Python's ways of saying that a name is missing, or that a call does not fit its function."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hf_compat.catalog.schema import SymbolFault as Fault
from hf_compat.tracebacks import Frame

CUES = (" attribute ", "cannot import name", "No module named", "keyword", "positional argument")

_OPEN, _CLOSE = r"\W{0,2}", r"['\"`\u2019\u201d]"
_CALL = r"(?:(?P<owner>\w+)\.)?[*]*(?P<function>\w+)[*]*\(\) "
WORDINGS: list[tuple[Fault, str]] = [
    ("module", rf"No module named {_OPEN}(?P<name>[\w.]+){_CLOSE}"),
    ("name", rf"cannot import name {_OPEN}(?P<name>\w+)\W+from {_OPEN}(?P<owner>[\w.]+){_CLOSE}"),
    ("name", rf"module {_OPEN}(?P<owner>[\w.]+)\W+has no attribute {_OPEN}(?P<name>\w+)"),
    ("name", r"No (?P<owner>[\w.]+) attribute (?P<name>\w+)"),
    ("name", rf"{_OPEN}(?P<owner>np)\.(?P<name>\w+)\W+was removed in"),
    ("attribute", rf"{_OPEN}(?P<owner>\w+)\W+object has no attribute {_OPEN}(?P<name>\w+)"),
    ("attribute", rf"type object {_OPEN}(?P<owner>\w+)\W+has no attribute {_OPEN}(?P<name>\w+)"),
    ("attribute", r"(?P<owner>[A-Z]\w+) has no attribute (?P<name>\w+)"),
    ("keyword", rf"{_CALL}got an unexpected keyword argument {_OPEN}(?P<name>\w+)"),
    (
        "too-many",
        rf"{_CALL}takes (?:from \d+ to )?(?P<most>\d{{1,3}}) positional arguments? "
        r"but (?P<given>\d{1,3}) ",
    ),
    ("required", rf"{_CALL}missing \d+ required \S+ arguments?: {_OPEN}(?P<name>\w+)"),
]
_PATTERNS = [(fault, re.compile(pattern, re.A)) for fault, pattern in WORDINGS]
_SHORT_NAMES = {"np": "numpy"}  # as NumPy's own errors spell it
_HOOKS = ("getattr", "getattribute", "import_module", "get_module")
_PASSES_ON = re.compile(r"\w\((?:\w+, )?(?:\*\w+, )?\*\*\w+\)|\(\*args\)")
_MARKED = re.compile(r"(?:-+>|❱) *\d+[ │]*(.*)")


class SymbolError(NamedTuple):
    fault: Fault
    owner: str = ""  # a dotted module, or a bare class; Python before 3.10 gives a method none
    function: str = ""
    name: str = ""  # of the module, attribute or parameter
    most: int = 0  # positional arguments, with self
    given: int = 0
    worded_by: str = ""  # its table in matrix/messages.toml, if a library words it itself

    @property
    def key(self) -> str:
        """What a table of known errors is looked up by."""
        return ".".join(filter(None, (self.owner, self.function, self.name)))


def parse(message: str) -> SymbolError | None:
    flat = " ".join(message.replace("\\_", "_").split())
    for fault, pattern in _PATTERNS:
        if found := pattern.match(flat):
            parts = found.groupdict("")
            owner, function = parts.get("owner", ""), parts.get("function", "")
            return SymbolError(
                fault,
                _SHORT_NAMES.get(owner, owner),
                "__init__" if function == "init" else function,  # Markdown eats underscores
                parts.get("name", ""),
                int(parts.get("most", 0)),
                int(parts.get("given", 0)),
            )
    return None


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
