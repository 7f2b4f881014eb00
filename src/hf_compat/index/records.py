"""What the index stores of one name. docs/maintaining.md describes the format."""

from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, unquote


class Record(NamedTuple):
    """`detail` depends on the kind.

    module, compiled: nothing.  alias: `module:name`, `module`, or `:name` in the same module.
    class: its bases, with `?` for one that is computed.  function: its parameters.
    value, attribute (set on instances), maybe (a name that `__getattr__` may give): nothing.
    """

    kind: str
    detail: str = ""
    flags: str = ""  # separated by spaces; some are `key=value`

    def has(self, flag: str) -> bool:
        return flag in self.flags.split()

    def values(self, key: str) -> list[str]:
        return [each[len(key) + 1 :] for each in self.flags.split() if each.startswith(f"{key}=")]

    def default(self, parameter: str = "") -> str | None:
        """A field's, or that of a function's parameter, as source. None unless it is a literal."""
        found = self.values(f"default.{parameter}" if parameter else "default")
        return unquote(found[0]) if found else None

    def may_compute(self, name: str) -> bool:
        """Whether a module may have this name though the index does not list it."""
        endings = tuple(self.values("ending"))
        return self.has("open") or name.startswith("__") or name.endswith(endings)

    def flagged(self, *flags: str) -> "Record":
        return self._replace(flags=" ".join(dict.fromkeys([*self.flags.split(), *flags])))


def default_flag(source: str, parameter: str = "") -> str:
    return (
        f"default{parameter and f'.{parameter}'}={quote(source, safe=punctuation.replace('%', ''))}"
    )


VALUE, ATTRIBUTE, MAYBE = Record("value"), Record("attribute"), Record("maybe")
Names = dict[str, Record]  # by qualified name; the module's own record is under ""
