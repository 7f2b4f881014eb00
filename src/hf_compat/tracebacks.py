"""An exception as a log shows it."""

import re
from typing import NamedTuple

_FRAME = re.compile(
    r"""([^\s"'“”`│|>]{1,400}\.(?:py|pyx|pxi))"""
    r"""(?:["”']?, line \d+, in |:\d+,? ?in ?| in )([\w<>.*]{1,100})"""
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/([^/]+)/")


class Frame(NamedTuple):
    folders: tuple[str, ...]  # its package, or if that cannot be told, every folder above it
    file: str
    function: str


class Raised(NamedTuple):
    kind: str  # the class's own name; empty where the log does not give it
    message: str  # with the next few lines, over which a terminal may have wrapped it
    line: int
    before: str = ""  # the traceback, as far back as the log has it
    is_whole: bool = False  # whether that includes its first frame

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, (self.kind, self.message.partition("\n")[0])))


def frames_in(text: str) -> list[Frame]:
    """In Python's, IPython's and rich's styles, outermost first. Markdown eats underscores."""
    found = []
    for path, function in _FRAME.findall(text):
        *folders, file = path.replace("\\", "/").split("/")
        installed = _INSTALLED.findall("/".join([*folders, ""]))
        name = function.rpartition(".")[2].strip("_*")
        found.append(Frame(tuple(installed[-1:] or folders), file.replace("_", ""), name))
    return found
