"""Finds in a deprecation notice what it is about and what replaces that."""

import re
from collections.abc import Container

MENTION = re.compile(r"[Dd]eprecat|DEPRECAT|renamed|will be removed")
_NAME = r"[`'\"]+[-~]*([A-Za-z_][\w.]*)(?:\([^`]*?\)|=[^`]*?)?[`'\"]+"
_CODE_WORD = r"([A-Za-z]\w*[._][\w.]*\w|[A-Z][a-z]+[A-Z]\w*)"
_ADVICE = re.compile(
    r"\b(?i:use|using|in favou?r of|replaced (?:by|with)|renamed(?: to)?|moved to|switch to)\s+"
    rf"(?:(?:the|new|argument|parameter|method|class|implementation)\s+)*\[?(?:{_NAME}|{_CODE_WORD})"
)
_WORD = re.compile(rf"{_NAME}|{_CODE_WORD}")


def replacement(notice: str, old: str) -> str:
    said = MENTION.search(notice)
    for advice in _ADVICE.finditer(notice, said.start() if said else 0):
        name = (advice[1] or advice[2]).removeprefix("self.").strip(".")
        if name != old and name not in ("True", "False", "None"):
            return name
    return ""


def subject(notice: str, candidates: Container[str]) -> str:
    """The first of the candidates that is named before the word "deprecated"."""
    said = MENTION.search(notice)
    for word in _WORD.finditer(notice, 0, said.start() if said else 0):
        is_of_a_value = notice.endswith("` for ", 0, word.start())  # "using `X` for `name` is ..."
        if (name := (word[1] or word[2]).rpartition(".")[2]) in candidates and not is_of_a_value:
            return name
    return ""
