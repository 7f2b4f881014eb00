"""An exception as a log shows it."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

_FRAME = re.compile(
    r"""([^\s"'“”`│|>]{1,400}\.(?:py|pyx|pxi))"""
    r"""(?:["”']?, line (\d+), in |:(\d+),? ?in ?| in )([\w<>.*]{1,100})"""
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/([^/]+)/")
_NARROWEST_TERMINAL = 38


class Frame(NamedTuple):
    folders: tuple[str, ...]  # its package, or if that cannot be told, every folder above it
    file: str
    function: str
    path: str = ""
    line: int = 0
    after: str = ""  # what the log shows up to the next frame, which is mostly its code

    @property
    def installed(self) -> str:
        """The top-level module, if the file lies among an environment's packages."""
        return "".join(_INSTALLED.findall(self.path)[-1:])

    @property
    def is_model_code(self) -> bool:
        """Whether it came with a checkpoint, and so is the user's to run but not to edit."""
        return "transformers_modules/" in self.path


class Raised(NamedTuple):
    kind: str  # the class's own name; empty where the log does not give it
    message: str  # with the next few lines, over which a terminal may have wrapped it
    line: int
    before: str = ""  # the traceback, as far back as the log has it
    is_whole: bool = False  # whether that includes its first frame

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, (self.kind, self.message.partition("\n")[0])))


def readings(message: str) -> Iterator[str]:
    """As it stands, and then with each line end that may have split a word taken out."""
    first, *rest = message.split("\n")
    may_split = [True, *(len(each) >= _NARROWEST_TERMINAL for each in rest[:2])]
    ends = [("\n", "") if all(may_split[: n + 1]) and n < 3 else ("\n",) for n in range(len(rest))]
    for chosen in product(*ends):
        yield first + "".join(map(str.__add__, chosen, rest))


def frames_in(text: str) -> list[Frame]:
    """In Python's, IPython's and rich's styles, outermost first. Markdown eats underscores."""
    found, parts = [], _FRAME.split(text)
    for index in range(1, len(parts), 5):
        path, line, other_line, function, after = parts[index : index + 5]
        path = path.replace("\\", "/")
        *folders, file = path.split("/")
        place = (tuple(_INSTALLED.findall(path)[-1:] or folders), file.replace("_", ""))
        name = function.rpartition(".")[2].strip("_*")
        found.append(Frame(*place, name, path, int((line or other_line or "0")[:9]), after))
    return found
