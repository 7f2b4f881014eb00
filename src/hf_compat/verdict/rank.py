"""The stacks that fit a question, and the order of preference among those that passed."""

from collections.abc import Iterator, Mapping

from packaging.specifiers import SpecifierSet

from hf_compat.answers import Question
from hf_compat.catalog.checklist import Checklist, needs
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.matrix import PLATFORM, by_fewest, union
from hf_compat.store.results import StackResults
from hf_compat.verdict import stand_ins
from hf_compat.verdict.assessment import able, worked_around
from hf_compat.versions import PYTHON, in_range


def within(known: Evidence, constraints: Mapping[str, SpecifierSet]) -> int:
    """A constrained package must be present: a pass without it says nothing of a stack with it."""
    return known.stacks.inside({name: str(each) for name, each in constraints.items()})


def usable(known: Evidence, question: Question) -> int:
    """Those that an installer can give, inside the model's cap, and with no other framework."""
    matrix = known.stacks
    others = (name for name in known.catalog.frameworks if name != question.framework)
    capped = within(known, stand_ins.caps(known.catalog, question.model))
    installable = matrix.released & ~matrix.pruned
    return installable & capped & ~union(matrix.within(name, "") for name in others)


def fitting(known: Evidence, question: Question) -> int:
    mask = usable(known, question) & within(known, question.constraints)
    return mask & known.stacks.having(PYTHON, question.python) if question.python_is_fixed else mask


def withdrawn(known: Evidence, question: Question) -> int:
    """As with installers, only an exact pin asks for a yanked release."""
    unasked = (pin for pin in known.yanked if not exact(question.constraints.get(pin[0])))
    return union(known.stacks.having(*pin) for pin in unasked)


def exact(held: SpecifierSet | None) -> str | None:
    pins = (e.version for e in held or () if e.operator in ("==", "===") and "*" not in e.version)
    return next(pins, None)


def nearest_first(known: Evidence, package: str, versions: str, stacks: int) -> Iterator[int]:
    """The stacks that hold the package, grouped by how many releases they are from the range."""
    releases = [each.version for each in known.releases.get(package, ())]
    inside = [number for number, each in enumerate(releases) if in_range(each, versions)]
    groups: dict[int, int] = {}
    for number, version in enumerate(releases if inside else ()):
        if held := stacks & known.stacks.having(package, version):
            steps = max(inside[0] - number, number - inside[-1], 0)
            groups[steps] = groups.get(steps, 0) | held
    return (groups[steps] for steps in sorted(groups))


def needed_packages(known: Evidence, listed: Checklist) -> list[str]:
    """The tracked packages that the required probes drive, in the order in which they rank."""
    needed = {name for case in listed.required for name in needs(known.catalog, case)}
    ordered, parts = [e for e in known.catalog.packages if e in needed], known.catalog.dependencies
    return sorted(ordered, key=lambda name: (name != parts.leader, name == parts.backend))


def best(
    known: Evidence, question: Question, listed: Checklist, stacks: int
) -> StackResults | None:
    """docs/details/verdicts.md gives this order, and the reasons for it."""
    matrix = known.stacks
    if not stacks:
        return None
    forced = matrix.overridden | union(worked_around(known, case) for case in listed.required)
    platform, python = (PLATFORM, question.platform), (PYTHON, question.python)
    for preferred in (matrix.having(*platform), ~forced, matrix.having(*python)):
        stacks = stacks & preferred or stacks
    stacks = next(by_fewest(stacks, _warned(known, listed)))
    for name in needed_packages(known, listed):
        stacks = matrix.newest(name, stacks)
    libraries = [name for name, each in known.catalog.packages.items() if each.role == "axis"]
    stacks = next(by_fewest(stacks, (matrix.within(name, "") for name in libraries)))
    for name in libraries:
        stacks = matrix.newest(name, stacks)
    smallest = min((size for size, mask in matrix.sizes.items() if mask & stacks), key=int)
    return max(matrix.stacks(stacks & matrix.sizes[smallest]), key=lambda each: each.id)


def _warned(known: Evidence, listed: Checklist) -> list[int]:
    """Hazards are left out: each needs some script or file, and they would favour old pins."""
    by_probe: dict[str, int] = {}
    for case in listed.warns:
        if not known.catalog.probes[case.probe].hazard:
            unmet = able(known, case) & ~known.stacks.column(case).passed
            by_probe[case.probe] = by_probe.get(case.probe, 0) | unmet
    return list(by_probe.values())
