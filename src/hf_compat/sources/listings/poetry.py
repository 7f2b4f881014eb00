"""Poetry's own way of writing versions."""

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version


def as_specifier(constraint: str) -> str:
    if "|" in constraint:
        raise ValueError("alternatives with || cannot be resolved here; check poetry.lock instead")
    clauses = re.findall(r"([\^~<>=!]*)\s*([^\s,]+)", constraint)
    return str(SpecifierSet(",".join(_clause(*each) for each in clauses if each[1] != "*")))


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{operator if operator not in ('', '=') else '=='}{version}"
    release = Version(version).release
    if operator == "^":
        raised = next((index for index, part in enumerate(release) if part), len(release) - 1)
    else:
        raised = min(1, len(release) - 1)
    return f">={version},<{'.'.join(map(str, (*release[:raised], release[raised] + 1)))}"
