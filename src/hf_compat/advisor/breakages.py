"""Version ranges that fail whatever their companions: releases that predate a model or feature."""

from collections import defaultdict
from collections.abc import Iterable

from packaging.version import Version

from hf_compat.advisor.knowledge import Knowledge
from hf_compat.model.answers import Breakage
from hf_compat.model.catalog import TooOld
from hf_compat.model.checklist import Check, too_old_rules
from hf_compat.model.versions import parse_version


def derive(known: Knowledge) -> list[Breakage]:
    """Each range ends at the newest release seen to be too old, and below every pass."""
    refused: dict[tuple[str, str], list[tuple[Version, str, str]]] = defaultdict(list)
    passed: dict[tuple[str, str], set[Version]] = defaultdict(set)
    rules: dict[Check, dict[str, TooOld]] = {}
    for measured in known.stacks.values():
        for check, result in measured.results.items():
            if check not in rules:
                rules[check] = too_old_rules(known.catalog, check)
            for subject, rule in rules[check].items():
                if rule.package not in measured.versions:
                    continue
                version = parse_version(measured.versions[rule.package])
                if result.outcome == "pass" or check in measured.flaky:
                    passed[subject, rule.package].add(version)
                elif result.outcome == "unsupported" and rule.matches(result.error):
                    refused[subject, rule.package].append((version, measured.id, result.error))

    found = []
    for (subject, package), seen in sorted(refused.items()):
        oldest_pass = min(passed[subject, package], default=None)
        inside = sorted({each for each in seen if oldest_pass is None or each[0] < oldest_pass})
        if inside:
            newest, _, error = inside[-1]
            found.append(
                Breakage(
                    id=f"{subject}-needs-newer-{package}",
                    summary=f"{package} up to {newest} predates {subject}",
                    subject=subject,
                    ranges={package: f"<={newest}"},
                    error=error,
                    releases_run=tuple(dict.fromkeys(str(each[0]) for each in inside)),
                    stacks=tuple(dict.fromkeys(each[1] for each in inside)),
                )
            )
    return found


def affecting(known: Knowledge, checks: Iterable[Check]) -> list[Breakage]:
    subjects = {subject for check in checks for subject in too_old_rules(known.catalog, check)}
    return [breakage for breakage in derive(known) if breakage.subject in subjects]
