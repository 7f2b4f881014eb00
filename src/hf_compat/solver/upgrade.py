"""What `pip install --upgrade SPEC` would do to a user's tracked packages."""

from collections.abc import Container, Mapping

from packaging.specifiers import SpecifierSet

from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment, Target
from hf_compat.errors import UsageError
from hf_compat.snapshot.evidence import Evidence
from hf_compat.versions import in_range, parse_version


def upgraded(
    known: Evidence, setup: Environment, wanted: Mapping[str, SpecifierSet]
) -> Environment:
    """A dependency moves only if its bound is missed, and then to the newest release that fits."""
    timeline, target = known.timeline, setup.target
    moved: dict[str, str] = {}

    def newest(package: str, versions: str, beside: Mapping[str, str]) -> str | None:
        choices = (e for e in timeline.installable(package, target.python) if in_range(e, versions))
        return next((each for each in choices if timeline.fits(package, each, beside)), None)

    for package, versions in wanted.items():
        exact = [
            e.version for e in versions if e.operator in ("==", "===") and "*" not in e.version
        ]
        if exact and not versions.to_range().is_empty:
            moved[package] = timeline.spelling(package, str(parse_version(exact[0])))
        elif package not in known.catalog.packages:
            raise UsageError(f"{package} is not tracked, so --upgrade needs its exact version.")
    for package, versions in wanted.items():
        if package not in moved:
            version = newest(package, str(versions), moved) or newest(package, str(versions), {})
            if version is None:
                raise UsageError(f"no known release for this Python matches {package}{versions}.")
            moved[package] = version

    pending = list(moved)
    for package in pending:  # grows as it goes
        for each in target.requirements(timeline.release(package, moved[package])):
            name, bound = each.name, str(each.specifier)
            if name in moved or not setup.is_certain(name):
                continue
            if not in_range(setup.versions.get(name), bound):
                # As installers do, it keeps within the bounds of the packages that stay, if it can.
                staying = {e: v for e, v in setup.versions.items() if e in known.catalog.packages}
                users = {e: v for e, v in staying.items() if not timeline.requires(name, e)}
                if version := newest(name, bound, {**users, **moved}) or newest(name, bound, moved):
                    moved[name] = version
                    pending.append(name)
    return setup.moved(moved)


def relocked(
    catalog: Catalog, versions: Mapping[str, str], pinned: Container[str], target: Target | str
) -> dict[str, str]:
    """A whole lock around the pinned packages, in which the others stay if they can."""
    from hf_compat.runner.uv_lock import resolve

    parts, numpy = catalog.dependencies, catalog.binaries.numpy
    kept = {
        name: each
        for name, each in versions.items()
        if not (parts.comes_with_torch(name) or "+" in each or name in parts.built_on_install)
    }
    asked = [f"{name}=={each}" if name in pinned else name for name, each in kept.items()]
    lock = resolve(asked, target, preferred=kept)
    # Old wheels declare no bound against the NumPy that they cannot use.
    floors = {name: f">={each.release}" for name, each in numpy.rebuilt.items()}
    stale = [
        k + e
        for k, e in floors.items()
        if k in lock and k not in pinned and not in_range(lock[k], e)
    ]
    if stale and in_range(lock.get(numpy.package), f">={numpy.from_release}"):
        return resolve(asked, target, constraints=stale, preferred=kept)
    return lock
