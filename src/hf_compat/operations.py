"""The pure operations that tests of versions are made of, as both readers of Python do them."""

import operator
from collections.abc import Callable
from typing import Any

from packaging.version import InvalidVersion

from hf_compat.versions import parse_version

TEXT_METHODS = frozenset(
    ("endswith", "lower", "partition", "replace", "split", "startswith", "strip", "upper")
)
VERSION_PARTS = frozenset(
    ("base_version", "is_devrelease", "major", "micro", "minor", "public", "release")
)


def attempt(function: Callable[..., Any], *arguments: object) -> Any:
    """NotImplemented where Python would raise. A list becomes a tuple, so that it can be a key."""
    try:
        result = function(*arguments)
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return NotImplemented
    return tuple(result) if isinstance(result, list) else result


def compare(name: str, left: object, right: object) -> Any:
    """`name` is one of `operator`'s, such as lt. NotImplemented where the result is not sure.

    torch's `__version__` is text that compares as a version does, and the others' are plain text.
    So where both sides are versions, the two ways must agree.
    """
    test = getattr(operator, name)
    result = attempt(test, left, right)
    if not (isinstance(left, str) and isinstance(right, str)):
        return result
    try:
        as_versions = test(parse_version(left), parse_version(right))
    except InvalidVersion:
        return result
    return result if result == as_versions else NotImplemented
