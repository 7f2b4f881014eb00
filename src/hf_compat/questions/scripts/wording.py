"""A finding's id and summary."""

import hashlib
import re

from hf_compat.questions.scripts.ranges import Span
from hf_compat.sources.scripts.terms import Term, dotted_name
from hf_compat.versions import EVERY_RELEASE, in_range, parse_version

LONGEST_ID = 60


def rule_id(need: Term) -> str:
    """The same for the same use in any file, however the name was imported."""
    top, *rest = (each for each in dotted_name(need).split(".") if each != "__init__")
    kind = [need.op] if need.op in ("override", "arguments") else []
    words = " ".join(["code", top, *rest[-1 if need.op == "from" else -2 :], *kind])
    name = "-".join(re.findall(r"[a-z0-9]+", words.lower()))
    if len(name) <= LONGEST_ID:
        return name
    return f"{name[: LONGEST_ID - 5].rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:4]}"


def summary(need: Term, span: Span, version: str, advice: str) -> str:
    parts = [each for each in dotted_name(need).split(".") if each != "__init__"]
    name, owner = parts[-1], ".".join(parts[:-1])
    short = parts[-2] if len(parts) > 1 else owner
    when = _when(span, version)
    if need.op == "override":
        words = f"{need.args[2].owner}.{name} does not fit the way {short} calls it {when}"
    elif need.op == "keyword":
        callee = f"{parts[-3]}.{short}" if len(parts) > 3 and parts[-3][0].isupper() else short
        words = f"{callee} takes no {name} {when}"
    elif need.op == "arguments":
        words = f"{name} does not take these arguments {when}"
    elif need.op == "import":
        words = f"there is no module {owner}.{name} {when}"
    else:
        words = f"{short if short[:1].isupper() else owner} has no {name} {when}"
    return f"{words}; {advice}" if advice else words


def _when(span: Span, version: str) -> str:
    here = parse_version(version.partition("+")[0])
    earlier = [each for each in span.meeting if parse_version(each) < here]
    later = [each for each in span.meeting if parse_version(each) > here]
    if earlier and later:
        return f"in {span.package} after {earlier[-1]} and before {later[0]}"
    if earlier:
        after = span.releases[span.releases.index(earlier[-1]) + 1 :]
        first = next((each for each in after if in_range(each, span.failing)), after[0])
        return f"since {span.package} {first}"
    if later:
        return f"before {span.package} {later[0]}"
    if span.failing != EVERY_RELEASE:  # of the other releases, nothing is known
        return f"in {span.package} {version}"
    return f"in any {span.package} release from {span.releases[0]} to {span.releases[-1]}"
