"""Rules with basis `source`: the conflicts that reading the releases found."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.tables import EACH_MODEL, Catalog
from hf_compat.errors import ToolError
from hf_compat.rules.identity import cause_id, cause_of
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.symbols.conflicts import ANY, PYTHONS, TASKS, Conflict, group_file, read_conflicts
from hf_compat.symbols.manifest import FOLDER, read_manifest
from hf_compat.versions import ABSENT, OR, PYTHON, is_release


class SourceFinding(NamedTuple):
    rule: Rule
    certain: bool  # False where a guard on the way cannot be decided
    neighbour: str  # the neighbour whose import fails; its rule has no checks


class SourceRules:
    def __init__(self, catalog: Catalog, folder: Path = FOLDER) -> None:
        self._catalog, self._folder = catalog, folder
        self._manifest = read_manifest(folder)
        self._conflicts: dict[Path, list[Conflict]] = {}
        self._places: dict[str, dict[str, int]] = {}

    def striking(
        self,
        versions: Mapping[str, str],
        cases: Iterable[ProbeCase],
        neighbours: Iterable[str] = (),
        *,
        whole: bool,
    ) -> list[SourceFinding]:
        """For each check and pair of packages, the first fault that a run would meet.

        With `whole`, a package that `versions` lacks is absent. Without, it may be anything: one
        that the probe needs is taken to be current, and nothing is certain of any other.
        """
        stack = self._spelled(versions)
        groups = {TASKS: {case.probe for case in cases}}
        groups |= {name: {name} for name in neighbours if name in versions}
        own = self._on_demand_folder(stack)
        findings = []
        for group, asked in groups.items():
            shipped = self._read(group_file(self._folder, group)) if asked else []
            conflicts = shipped + (self._read(group_file(own, group)) if own else [])
            hits = []
            for conflict in conflicts:
                if not asked.isdisjoint(conflict.entries):
                    certain = self._strikes(conflict, stack, whole)
                    if certain is not None:
                        hits.append((certain and conflict.certain, conflict))
            told: set[tuple[str, str, str]] = set()
            for certain, conflict in sorted(hits, key=lambda hit: not hit[0]):
                news = {
                    (each, conflict.user, conflict.provider)
                    for each in conflict.entries
                    if each in asked
                }
                if not news <= told:
                    told |= news
                    findings.append(self._finding(conflict, group)._replace(certain=certain))
        return findings

    def all(self, groups: Iterable[str] | None = None) -> list[SourceFinding]:
        """Every shipped rule, or those of some groups: `tasks`, or a neighbour's name.

        The rules of one cause share its id.
        """
        return [
            self._finding(conflict, group)
            for group in ((TASKS, *self._catalog.neighbours) if groups is None else groups)
            for conflict in self._read(group_file(self._folder, group))
        ]

    def unread(self, versions: Mapping[str, str]) -> dict[str, str]:
        """The releases that the shipped index lacks, unless this stack was read on demand."""
        stack = self._spelled(versions)
        own = self._on_demand_folder(stack)
        return {} if own and group_file(own, TASKS).is_file() else self._unindexed(stack)

    def read_on_demand(self, versions: Mapping[str, str]) -> dict[str, str]:
        """Fetches and links the unread releases, and keeps the result for `striking`.

        It gives the reason for each package that could not be read, as when offline.
        """
        if not (unread := self.unread(versions)):
            return {}
        from hf_compat.symbols import on_demand
        from hf_compat.symbols.index import Index

        stack, index, reasons = self._spelled(versions), Index(self._folder), {}
        for package, version in unread.items():
            try:
                if not index.has(package, version):
                    on_demand.read_release(self._catalog, package, version)
            except ToolError as error:
                reasons[package] = str(error)
        if reasons:
            return {
                package: reasons.get(package, next(iter(reasons.values()))) for package in unread
            }
        own, read = self._on_demand_folder(stack), self._readable(stack)
        assert own
        # The tasks come last, so that their file shows that all was linked.
        groups = [*(name for name in self._catalog.neighbours if name in read), TASKS]
        files = {group: group_file(own, group) for group in groups}
        try:
            on_demand.link_stack(self._catalog, index, read, files)
        except ToolError as error:
            return dict.fromkeys(unread, str(error))
        self._conflicts.clear()
        return {}

    def _spelled(self, versions: Mapping[str, str]) -> dict[str, str]:
        """Versions as the index spells them."""
        stack = dict(versions)
        for package, version in versions.items():
            if package == PYTHON:
                stack[package] = ".".join(version.split(".")[:2])
            elif package in self._manifest.packages and version not in self._order(package):
                at = self._manifest.position(package, version)
                if at is not None:
                    stack[package] = self._manifest.releases(package)[at]
                elif is_release(version):
                    stack[package] = version.partition("+")[0]
        return stack

    def _order(self, package: str) -> dict[str, int]:
        if package not in self._places:
            releases = PYTHONS if package == PYTHON else self._manifest.releases(package)
            self._places[package] = {version: at for at, version in enumerate(releases)}
        return self._places[package]

    def _unindexed(self, stack: Mapping[str, str]) -> dict[str, str]:
        return {
            package: version
            for package, version in stack.items()
            if package in self._manifest.packages
            and version not in self._order(package)
            and is_release(version)
        }

    def _readable(self, stack: Mapping[str, str]) -> dict[str, str]:
        packages = sorted(self._manifest.packages.keys() & stack.keys())
        return {package: stack[package] for package in packages if is_release(stack[package])}

    def _on_demand_folder(self, stack: Mapping[str, str]) -> Path | None:
        if not self._unindexed(stack):
            return None
        key = repr((self._manifest.linked, self._readable(stack))).encode()
        return locations.cache() / "symbols" / hashlib.sha256(key).hexdigest()[:16]

    def _read(self, path: Path) -> list[Conflict]:
        if path not in self._conflicts:
            self._conflicts[path] = read_conflicts(path)
        return self._conflicts[path]

    def _strikes(self, conflict: Conflict, stack: Mapping[str, str], whole: bool) -> bool | None:
        """True if it surely does, False if it may, and None if it does not."""
        certain = True
        for package, spans in conflict.when.items():
            version = stack.get(package)
            if version is None and package != PYTHON and whole:
                if ABSENT not in spans:
                    return None
            elif version is not None:
                if not self._holds(package, version, spans):
                    return None
            elif package in (conflict.user, conflict.provider):
                return None
            elif package in self._needs(conflict):
                if not self._holds(package, next(reversed(self._order(package)), ""), spans):
                    return None
            elif ABSENT in spans:
                certain = False
            else:
                return None
        return certain

    def _needs(self, conflict: Conflict) -> set[str]:
        probes, parts = self._catalog.probes, self._catalog.dependencies
        needs = {name for each in conflict.entries if each in probes for name in probes[each].needs}
        return needs | {parts.backend, parts.leader}

    def _holds(self, package: str, version: str, spans: list[str]) -> bool:
        order = self._order(package)
        at = order.get(version, -1)
        for span in spans:
            first, _, last = span.partition("..")
            if span == ANY or version == first == last:
                return True
            if order.get(first, len(order)) <= at <= order.get(last, -2):
                return True
        return False

    def _finding(self, conflict: Conflict, group: str) -> SourceFinding:
        probes = self._catalog.probes
        entries = [each for each in conflict.entries if each in probes and group == TASKS]
        advice = [probes[each].hazard for each in entries]
        is_hazard = bool(advice) and all(advice)
        lacking = conflict.provider if conflict.when.get(conflict.provider) == [ABSENT] else ""
        is_lacking = lacking and conflict.error.startswith("ModuleNotFoundError")
        sides = (conflict.user, "" if is_lacking else conflict.provider)
        culprits = tuple(each for each in sides if each in conflict.when)
        cause = cause_of(conflict.error)
        rule = Rule(
            id=cause_id(cause, "hazard" if is_hazard else "breakage"),
            kind="hazard" if is_hazard else "breakage",
            summary=_summary(conflict, advice[0] if is_hazard else ""),
            error=conflict.error,
            packages=culprits,
            ranges={name: self._range(name, conflict) for name in conflict.when},
            checks=tuple(
                ProbeCase(
                    each, ANY_MODEL if probes[each].model == EACH_MODEL else probes[each].model
                )
                for each in entries
            ),
            releases_run={},
            stacks=(),
            basis="source",
            cause=cause,
            citations=tuple(conflict.citations),
        )
        return SourceFinding(rule, conflict.certain, "" if group == TASKS else group)

    def _range(self, package: str, conflict: Conflict) -> str:
        ranges = []
        for span in conflict.when[package]:
            first, _, last = span.partition("..")
            if span in (ANY, ABSENT):
                ranges.append("" if span == ANY else ABSENT)
            elif package == PYTHON:
                ranges.append(f">={first},<={last}.99")
            elif not conflict.user and self._order(package).get(first) == 0:
                ranges.append(f"<={last}")  # these releases predate what the probe asks for
            else:
                ranges.append(f"=={first}" if first == last else f">={first},<={last}")
        return OR.join(ranges)


def _summary(conflict: Conflict, advice: str) -> str:
    user, provider, error = conflict.user, conflict.provider, conflict.error
    message = error.partition(": ")[2].partition(" (")[0]
    if not user:
        return f"{provider}: {message}. {advice}".strip()
    if conflict.when.get(provider) == [ABSENT] and error.startswith("ModuleNotFoundError"):
        return f"{user} imports {provider} without requiring it."
    if error.startswith("TypeError") and "()" in message:
        return f"{user} makes a call that {provider} does not accept: {message}."
    if re.search("cannot import name|No module named|has no attribute", message):
        return f"{user} uses a name that {provider} lacks: {message}."
    return f"{user} fails with this {provider}: {message.rstrip('.')}."
