"""Rules with basis `source`: the conflicts that reading the releases found."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.schema import EACH_MODEL, Catalog
from hf_compat.errors import ToolError
from hf_compat.index.conflicts import (
    ANY,
    PYTHONS,
    TASKS,
    Conflict,
    ConflictFile,
    Matcher,
    group_file,
)
from hf_compat.index.manifest import current_folder, read_manifest
from hf_compat.rules.identity import cause_id, cause_of
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.rules.wording import in_plain_words
from hf_compat.versions import ABSENT, OR, PYTHON, is_release, parse_version

_UNREADABLE = "unreadable"  # as a version: installed, and inside no span but `any`


class SourceFinding(NamedTuple):
    rule: Rule
    certain: bool  # False where a guard on the way cannot be decided
    neighbour: str  # the neighbour whose import fails; its rule has no checks


class SourceRules:
    def __init__(self, catalog: Catalog, folder: Path | None = None) -> None:
        self._catalog, self._folder = catalog, folder or current_folder()
        self._manifest = read_manifest(self._folder)
        self._matchers: dict[tuple[Path, str], Matcher] = {}
        self._findings: dict[tuple[Matcher, int], SourceFinding] = {}
        self._places: dict[str, dict[str, int]] = {}
        self._spellings: dict[tuple[str, str], str] = {}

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
        probes = {case.probe for case in cases}
        groups = {TASKS: probes} if probes else {}
        groups |= {name: {name} for name in neighbours if name in versions}
        own = self._on_demand_folder(stack)
        folders = (self._folder, own) if own else (self._folder,)
        findings = []
        for group, asked in groups.items():
            needed = None if whole else self._needs(asked)
            hits = [
                (inside and matcher.conflicts[at].certain, matcher, at)
                for matcher in (self._matcher(folder, group) for folder in folders)
                for at, inside in matcher.covering(stack, asked, needed)
                if self._is_real(matcher.conflicts[at])
            ]
            told: dict[tuple[str, str], set[str]] = {}
            for certain, matcher, at in sorted(hits, key=lambda hit: not hit[0]):
                conflict = matcher.conflicts[at]
                covered = told.setdefault((conflict.user, conflict.provider), set())
                if news := asked.intersection(conflict.entries) - covered:
                    covered |= news
                    if (matcher, at) not in self._findings:
                        self._findings[matcher, at] = self._finding(conflict, group)
                    findings.append(self._findings[matcher, at]._replace(certain=certain))
        return findings

    def all(self) -> list[SourceFinding]:
        """Every shipped rule. The rules of one cause share its id."""
        return [
            self._finding(conflict, group)
            for group in (TASKS, *self._catalog.neighbours)
            for conflict in self._shipped(group)
        ]

    def certain_of(self, rule_id: str) -> list[Rule]:
        """The tasks' rules of one cause. Building all of them would slow each compilation."""
        found = (self._finding(each, TASKS).rule for each in self._by_id.get(rule_id, ()))
        return [each for each in found if each.id == rule_id]

    @cached_property
    def _by_id(self) -> dict[str, list[Conflict]]:
        found = defaultdict(list)
        for conflict in self._shipped(TASKS):
            for kind in ("breakage", "hazard") if conflict.certain else ():
                found[cause_id(cause_of(conflict.error), kind)].append(conflict)
        return found

    def _shipped(self, group: str) -> Iterable[Conflict]:
        return filter(self._is_real, ConflictFile(group_file(self._folder, group)))

    def _is_real(self, conflict: Conflict) -> bool:
        """The linker does not follow changes to sys.path."""
        copies = self._catalog.dependencies.vendored.get(conflict.user, ())
        return _absent_provider(conflict) not in copies

    def unread(self, versions: Mapping[str, str]) -> dict[str, str]:
        """The releases that came after the shipped index, unless this stack was read on demand."""
        stack = self._spelled(versions)
        own = self._on_demand_folder(stack)
        return {} if own and group_file(own, TASKS).is_file() else self._unindexed(stack)

    def read_on_demand(self, versions: Mapping[str, str]) -> dict[str, str]:
        """Fetches and links the unread releases, and keeps the result for `striking`.

        It gives the reason for each package that could not be read, as when offline.
        """
        if not (unread := self.unread(versions)):
            return {}
        from hf_compat.index.lookup import Index
        from hf_compat.linker import update

        stack, index, reasons = self._spelled(versions), Index(self._folder), {}
        for package, version in unread.items():
            try:
                if not index.has(package, version):
                    update.read_release(self._catalog, package, version)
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
            update.link_stack(self._catalog, index, read, unread, files)
        except ToolError as error:
            return dict.fromkeys(unread, str(error))
        self._matchers.clear()
        return {}

    def _spelled(self, versions: Mapping[str, str]) -> dict[str, str]:
        """Versions as the index spells them."""
        stack = dict(versions)
        for package in self._manifest.packages.keys() & stack.keys():
            if (version := stack[package]) not in self._order(package):
                if (package, version) not in self._spellings:
                    self._spellings[package, version] = self._spelling(package, version)
                stack[package] = self._spellings[package, version]
        if PYTHON in stack:
            stack[PYTHON] = ".".join(stack[PYTHON].split(".")[:2])
        return stack

    def _spelling(self, package: str, version: str) -> str:
        """`_UNREADABLE` for a build from source, or a release from before the index begins."""
        releases, at = self._manifest.releases(package), self._manifest.position(package, version)
        if at is not None:
            return releases[at]
        if is_release(version) and parse_version(version) > parse_version(releases[0]):
            return version.partition("+")[0]
        return _UNREADABLE

    def _order(self, package: str) -> dict[str, int]:
        if package not in self._places:
            releases = PYTHONS if package == PYTHON else self._manifest.releases(package)
            self._places[package] = {version: at for at, version in enumerate(releases)}
        return self._places[package]

    def _unindexed(self, stack: Mapping[str, str]) -> dict[str, str]:
        readable = self._readable(stack).items()
        return {name: version for name, version in readable if version not in self._order(name)}

    def _readable(self, stack: Mapping[str, str]) -> dict[str, str]:
        packages = (each for each in self._manifest.packages if each in stack)
        return {each: stack[each] for each in packages if stack[each] != _UNREADABLE}

    def _on_demand_folder(self, stack: Mapping[str, str]) -> Path | None:
        if not self._unindexed(stack):
            return None
        key = repr((self._manifest.linked, self._readable(stack))).encode()
        return locations.cache() / "symbols" / hashlib.sha256(key).hexdigest()[:16]

    def _matcher(self, folder: Path, group: str) -> Matcher:
        if (folder, group) not in self._matchers:
            conflicts = ConflictFile(group_file(folder, group))
            self._matchers[folder, group] = Matcher(conflicts, self._order)
        return self._matchers[folder, group]

    def _needs(self, entries: Iterable[str]) -> set[str]:
        probes, parts = self._catalog.probes, self._catalog.dependencies
        needs = {name for each in entries if each in probes for name in probes[each].needs}
        return needs | {parts.backend, parts.leader}

    def _finding(self, conflict: Conflict, group: str) -> SourceFinding:
        probes = self._catalog.probes
        entries = [each for each in conflict.entries if each in probes and group == TASKS]
        advice = [probes[each].hazard for each in entries]
        is_hazard = bool(advice) and all(advice)
        lacking = _absent_provider(conflict)
        is_lacking = lacking and conflict.error.startswith("ModuleNotFoundError")
        sides = (conflict.user, "" if is_lacking else conflict.provider)
        culprits = tuple(each for each in sides if each in conflict.when)
        cause = cause_of(conflict.error)
        rule = Rule(
            id=cause_id(cause, "hazard" if is_hazard else "breakage"),
            kind="hazard" if is_hazard else "breakage",
            summary=_summary(conflict, culprits, group, advice[0] if is_hazard else ""),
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
            lacking=lacking if is_lacking else "",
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


def _absent_provider(conflict: Conflict) -> str:
    return conflict.provider if conflict.when.get(conflict.provider) == [ABSENT] else ""


def _summary(conflict: Conflict, culprits: tuple[str, ...], group: str, advice: str) -> str:
    case = ProbeCase(conflict.entries[0] if group == TASKS else f"importing {group}")
    sentence = in_plain_words(conflict.error, culprits, case, conflict.user)
    return f"{sentence}. {advice}" if advice and not conflict.user else sentence
