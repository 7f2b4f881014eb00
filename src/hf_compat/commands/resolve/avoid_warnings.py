"""Also avoids the failures that only warn, unless that makes the answer less certain."""

from collections.abc import Callable

from hf_compat.answers import Resolution
from hf_compat.question.own_code import OwnCode
from hf_compat.versions import PYTHON

MOST_TRIED = 8


def avoiding_warnings(code: OwnCode, answer_for: Callable[[OwnCode], Resolution]) -> OwnCode:
    if not (scripts := code.scripts):
        return code
    found, tried = answer_for(code), set[str]()
    while len(tried) < MOST_TRIED:
        ids = (each.rule.id for each in scripts.findings(versions_of(found)))
        if not (name := next((each for each in ids if each not in tried), None)):
            break
        tried.add(name)
        stricter = code._replace(enforced_ids=code.enforced_ids | {name})
        if _standing(other := answer_for(stricter)) >= _standing(found):
            code, found = stricter, other
    return code


def versions_of(found: Resolution) -> dict[str, str]:
    """With the untracked packages that were asked for, and the lock's if there is one."""
    listed = {name: each for name, each in found.requested.items() if each[:1].isdigit()}
    listed |= {name: version for name, _, version in (e.partition("==") for e in found.lock)}
    return {**listed, **found.pins, PYTHON: found.python} if found.pins else {}


def _standing(found: Resolution) -> tuple[bool, bool, bool]:
    return bool(found.pins), found.stack_verdict == "verified", found.outlook != "unknown"
