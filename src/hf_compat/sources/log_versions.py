"""The versions that a log says are installed."""

import re
from collections.abc import Mapping

from packaging.utils import canonicalize_name

_VERSION = re.compile(r"\.\d{1,3}\.\d")
_STATED = re.compile(
    r"(?<![\w./-])([A-Za-z][\w-]{0,40}?)[`'\"*]*"
    r"(?:(?:\.__version__|(?: info:)? version(?: \(GPU\?\))?)\W{0,2} ?[:=]|[`'\"]? ?(?:==?|:)|-| )"
    r"""[ \t]*['"(]?v?(\d+\.\d+\.\d+(?:\.post\d+)?)(?![\d.]*\.?(?:dev|rc|a\d|b\d)|\.?\d)""",
    re.I,
)
# After these comes what is installed, whatever the line says before.
_FACT = re.compile(r"Successfully installed|but (?:you have|found)|Requirement already satisfied:")
_SATISFIED = re.compile(r"^ ([\w-]+)\S* in \S+ (?:\(from .*\) )?(?=\(\d)")
_WISH_OR_PAST = re.compile(
    r"requir|instal|deprecat|remov|grad(?:e|ing)\b|support|since|please|download|collect|cached|"
    r"saved|need|recommend|expect|should|must|depend|\b(?:in|from|try|use) \S+ v?\d|^\s*- \S+==",
    re.I,
)


def stated(text: str, names: Mapping[str, str]) -> dict[str, str]:
    """`names` gives the package for each spelling. Of two statements, the later holds."""
    found, end = {}, 0
    while hit := _VERSION.search(text, end):
        start = text.rfind("\n", 0, hit.start()) + 1
        end = text.find("\n", hit.end()) % (len(text) + 1)
        line = text[start:end][:10_000]
        *before, line = _FACT.split(line)
        if before or not _WISH_OR_PAST.search(line):
            for name, version in _STATED.findall(_SATISFIED.sub(r"\1 ", line)):
                if package := names.get(canonicalize_name(name)):
                    found[package] = version
    return found
