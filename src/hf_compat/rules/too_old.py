"""Releases that predate a model or feature. They fail whatever their companions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from packaging.version import Version

from hf_compat.catalog.checklist import ProbeCase, too_old_rules
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.results import StackResults
from hf_compat.rules.rule import Rule
from hf_compat.versions import parse_version


class _Refusal(NamedTuple):
    version: Version
    stack: str
    check: ProbeCase
    error: str


def too_old_releases(catalog: Catalog, stacks: Iterable[StackResults]) -> list[Rule]:
    """Each range ends at the newest release seen to be too old, and below every pass."""
    refused: dict[tuple[str, str], list[_Refusal]] = defaultdict(list)
    passed: dict[tuple[str, str], set[Version]] = defaultdict(set)
    rules_of = cache(partial(too_old_rules, catalog))
    for measured in stacks:
        for check, result in measured.results.items():
            for subject, rule in rules_of(check).items():
                if rule.package not in measured.versions:
                    continue
                version = parse_version(measured.versions[rule.package].partition("+")[0])
                if result.outcome == "pass" or check in measured.flaky:
                    passed[subject, rule.package].add(version)
                elif result.outcome == "unsupported" and rule.matches(result.error):
                    refusal = _Refusal(version, measured.id, check, result.error)
                    refused[subject, rule.package].append(refusal)

    found = []
    for (subject, package), seen in sorted(refused.items()):
        oldest_pass = min(passed[subject, package], default=None)
        inside = sorted(each for each in seen if oldest_pass is None or each.version < oldest_pass)
        if inside:
            newest = inside[-1]
            found.append(
                Rule(
                    id=f"{subject}-needs-newer-{package}",
                    kind="breakage",
                    summary=f"{package} up to {newest.version} predates {subject}",
                    error=newest.error,
                    packages=(package,),
                    ranges={package: f"<={newest.version}"},
                    checks=tuple(
                        each for each, _ in Counter(e.check for e in inside).most_common()
                    ),
                    releases_run={package: tuple(dict.fromkeys(str(e.version) for e in inside))},
                    stacks=tuple(dict.fromkeys(each.stack for each in inside)),
                )
            )
    return found
