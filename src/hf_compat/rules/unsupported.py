"""Releases that were seen to predate a model or feature. They fail whatever their companions."""

from collections import defaultdict

from hf_compat.catalog.checklist import ProbeCase, too_old_rules
from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.matrix import Matrix, union
from hf_compat.rules.identity import cause_of
from hf_compat.rules.rule import Rule
from hf_compat.rules.space import Space


def too_old_releases(catalog: Catalog, matrix: Matrix) -> list[Rule]:
    """Each range ends at the newest release seen to be too old, and below every pass."""
    refused: dict[tuple[str, str], dict[tuple[ProbeCase, str], int]] = defaultdict(dict)
    passed: dict[tuple[str, str], int] = defaultdict(int)
    for case in matrix.cases:
        column = matrix.column(case)
        for subject, sign in too_old_rules(catalog, case).items():
            having = matrix.within(sign.package, "") & matrix.released
            passed[subject, sign.package] |= (column.passed | column.flaky) & having
            for error, mask in matrix.errors(case).items():
                if (stacks := mask & column.unsupported & having) and sign.matches(error):
                    refused[subject, sign.package][case, error] = stacks

    found, space = [], Space(matrix)
    for (subject, package), seen in sorted(refused.items()):
        axis, passes = space[package], passed[subject, package]
        older = axis.between(0, axis.span(passes)[0] - 1) if passes else matrix.everything
        if not (stacks := union(seen.values()) & older):
            continue
        run = axis.held(stacks)
        newest = axis.masks[axis.span(stacks)[1]]
        error = max(error for (_, error), mask in seen.items() if mask & newest)
        counts: dict[ProbeCase, int] = defaultdict(int)
        for (case, _), mask in seen.items():
            counts[case] += (mask & stacks).bit_count()
        found.append(
            Rule(
                id=f"{subject}-needs-newer-{package}",
                kind="breakage",
                summary=f"{package} up to {run[-1]} predates {subject}",
                error=error,
                packages=(package,),
                ranges={package: f"<={run[-1]}"},
                checks=tuple(sorted(filter(counts.get, counts), key=lambda e: (-counts[e], e))),
                releases_run={package: run},
                stacks=matrix.ids_of(stacks),
                cause=cause_of(error),
            )
        )
    return found
