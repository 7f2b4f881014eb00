"""What to write in place of a symbol that is gone. It must exist in a release that fails."""

import re
from collections.abc import Iterator

from hf_compat.questions.diagnose.gaps import Gap, find, written_signature
from hf_compat.questions.diagnose.symbol_errors import SymbolError
from hf_compat.questions.diagnose.wording import dotted_name
from hf_compat.symbols.index import Index
from hf_compat.symbols.view import View


def replacement(
    index: Index, stack: View, gap: Gap, error: SymbolError, backend: str
) -> str | None:
    if gap.role == "subclass":
        return shortest(stack, gap.owner)
    if gap.role != "use":
        return None
    advised = index.history(dotted_name(gap, error)).replacement or ""
    if error.fault == "name":
        found = _new_names(index, stack, [gap.package, backend], error.name, advised)
    elif error.fault in ("attribute", "keyword"):
        found = _new_members(index, stack, gap, error, advised.rpartition(".")[2])
    else:
        return None
    return next(found, None)


def _new_names(
    index: Index, stack: View, packages: list[str], name: str, advised: str
) -> Iterator[str]:
    """What its notice advised, or the same name in another place, or in the backend."""
    if stack.find(advised).found:
        yield shortest(stack, advised)
    for package in packages:
        places = (e for e in index.search(name, [package]) if "._" not in e.removesuffix(name))
        found = {symbol: each for each in places if (symbol := stack.find(each).found)}
        if len(found) == 1 and (package == packages[0] or name[0].isupper()):
            yield shortest(stack, *found.values())


def _new_members(
    index: Index, stack: View, gap: Gap, error: SymbolError, advised: str
) -> Iterator[str]:
    owner = find(stack, gap.owner)
    if owner and advised:
        signature = written_signature(stack, owner, error.function) if error.function else None
        if advised in signature.names if signature else stack.member(owner, advised).found:
            yield dotted_name(gap, error._replace(name=advised))
    if error.function == "__init__":
        # A class's options often move to the config class that is named after it.
        moved = re.sub(r"\..*?(\w*)[A-Z][a-z]+$", rf".\1Config.{error.name}", gap.owner)
        if moved != gap.owner and (history := index.history(moved)).having:
            yield from (e for e in (moved, history.replacement) if e and stack.find(e).found)


def shortest(stack: View, dotted: str) -> str:
    """Through the outermost package that exports it."""
    parts, symbol = dotted.split("."), stack.find(dotted).found
    spellings = (".".join([*parts[:count], parts[-1]]) for count in range(1, len(parts)))
    return next((each for each in spellings if symbol and stack.find(each).found == symbol), dotted)
