"""A complaint with no error: what silently changes between the two sets of versions in it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hf_compat.answers import Match
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.store.values import history
from hf_compat.versions import parse_version

NO_ERROR = "none: the change is silent"
_VERSION = r"v?(\d+\.\d+(?:\.\d+)?)\b"
_BETWEEN = r"\W*(?:to|->|→|=>|vs|versus|and)\W*"
_WORD = re.compile(r"[a-z]{4,}")


def jumps_in(text: str, today: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The oldest and the newest release that it names of each measured package."""
    found = {}
    for package in load_behaviours().packages:
        stated = rf"(?i)\b{package}[^\w\n]*(?:version\W*)?(?:from\W*)?{_VERSION}"
        stated += f"(?:{_BETWEEN}{_VERSION})?"
        named = {each for pair in re.findall(stated, text) for each in pair} | {today.get(package)}
        if len(versions := sorted(filter(None, named), key=parse_version)) > 1:
            found[package] = versions[0], versions[-1]
    return found


def silent_changes(text: str, jumps: Mapping[str, tuple[str, str]]) -> list[Match]:
    """Those that share the most words with the complaint come first."""
    words = {each[:5] for each in _WORD.findall(text.lower())}
    found = [each for package, pair in jumps.items() for each in _between(package, *pair)]
    return sorted(
        found, key=lambda e: -len(words & {w[:5] for w in _WORD.findall(e.id + e.summary)})
    )


def _between(package: str, old: str, new: str) -> Iterator[Match]:
    known = load_behaviours()
    for name in known.probes(package):
        before, now = (history(package, name).at(each) for each in (old, new))
        change = known.changes.get(name)
        if before and now and before.value != now.value and (not change or change.silent):
            what = change.summary if change else f"the default of {name} is {now.value}"
            advice = change.advice if change else f"set it to {before.value}"
            stretches = history(package, name).stretches
            first = stretches[stretches.index(before) + 1].first
            yield Match(
                id=name,
                kind="hazard",
                remedy="pin",
                packages=(package,),
                summary=f"since {package} {first}, {what}",
                fix=f"Go back to {package} {old}. Or, {advice}.",
                error=NO_ERROR,
                line=1,
            )


def how_to_settle(jumps: Mapping[str, Sequence[str]]) -> str:
    upgrades = " ".join(f"--upgrade {name}=={pair[1]}" for name, pair in jumps.items())
    return (
        "There is no error to go by. In the older environment, this shows what changes in your "
        f"own run: `compat rehearse {upgrades} --bisect -- python train.py`."
    )
