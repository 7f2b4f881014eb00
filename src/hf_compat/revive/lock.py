"""A project's whole lock as of one day, loosened only where it cannot be installed."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, timedelta

from hf_compat.answers import Move, Question
from hf_compat.catalog.reviving import load_reviving
from hf_compat.environment import Target
from hf_compat.errors import NoSuchReleaseError, ToolError, UnresolvableError
from hf_compat.revive.needs import Needs
from hf_compat.runner.release_lists import wheels_of
from hf_compat.runner.uv_lock import resolve
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Release
from hf_compat.versions import in_range

_LATER = timedelta(days=120)  # a bound may name a release that was still to come
_MOST_TRIES = 12


@dataclass
class Locker:
    library: ResultStore
    needs: Needs
    question: Question  # for what the user holds
    day: date
    moved: dict[str, str] = field(default_factory=dict)  # these overrule the project's bounds
    loosened: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    unbuilt: set[str] = field(default_factory=set)  # uv could not build them here
    moves: list[Move] = field(default_factory=list)

    def bounds(self, name: str) -> str:
        is_overruled = name in self.loosened or name in self.question.constraints
        own = (e.specifier for e in self.needs.declared if e.name == name and not is_overruled)
        return ",".join(filter(None, [*own, str(self.question.constraints.get(name, ""))]))

    @property
    def names(self) -> list[str]:
        asked = (each.name for each in self.needs.declared if not each.only_constrains)
        every = dict.fromkeys((*asked, *self.needs.added, *self.question.constraints))
        comes_along = self.library.catalog.dependencies.comes_with_torch
        return [e for e in every if e not in self.left_out and not comes_along(e)]

    @property
    def built(self) -> list[str]:
        """They are installed last, against the torch that is then there."""
        known = {*self.library.catalog.dependencies.built_on_install, *load_reviving().built}
        return [each for each in self.names if each in known or each in self.unbuilt]

    def built_line(self, name: str) -> str:
        releases = self.library.releases.get(name, ())
        fitting = [
            e for e in releases if e.date <= self.day and in_range(e.version, self.bounds(name))
        ]
        return f"{name}=={fitting[-1].version}" if fitting else name + self.bounds(name)

    def target(self) -> Target:
        """Unless one is stated, a Python for which the packages of that day have wheels."""
        target, releases = self.needs.target, self.library.releases
        if target.python_is_stated:
            return target
        ready = [each for each, since in load_reviving().pythons.items() if since <= self.day]
        is_recent = self.day > date.today() - 3 * _LATER
        preferred = [target.python] if target.python in ready[-2:] or is_recent else []
        held = [
            [e for e in releases[name] if in_range(e.version, self.bounds(name))]
            for name in self.names
            if name in releases and self.bounds(name)
        ]
        held += ([each] for each in self._old_pins(ready[-1]))

        def suits(python: str) -> bool:
            return all(
                any(e.supports(python) and e.has_wheel(python, target.platform) for e in each)
                for each in held
                if each
            )

        options = [*preferred, *reversed(ready)]
        return Target(next(filter(suits, options), options[0]), target.platform)

    def _old_pins(self, python: str) -> list[Release]:
        """Those that may predate the Python. With no wheel, the build is long and may fail."""
        library, since = self.library, load_reviving().pythons[python]
        pins = {
            name: found[1]
            for name in self.names
            if name not in (*library.catalog.packages, *self.built)
            and (found := re.fullmatch(r"==([\w.]+)", self.bounds(name)))
        }
        newer = {
            name
            for name, version in pins.items()
            if any(e.version == version and e.date > since for e in library.releases.get(name, ()))
        }
        old = [each for each in pins.items() if each[0] not in newer]
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda each: wheels_of(*each), old))

    def lock(self, preferred: Mapping[str, str] | None = None) -> dict[str, str]:
        until, failure = max((self.day, *self._first_days())), None
        for _ in range(_MOST_TRIES):
            try:
                return self._resolved(until, preferred)
            except (UnresolvableError, ToolError) as error:
                failure = failure or error
                if isinstance(error, NoSuchReleaseError) and until < self.day + _LATER:
                    until = self.day + _LATER
                    try:
                        return self._resolved(until, preferred)
                    except (UnresolvableError, ToolError):
                        until = max((self.day, *self._first_days()))
                if not self._loosen(error):
                    raise
        raise UnresolvableError(str(failure))

    def lock_with(
        self, pins: Mapping[str, str], day: date, preferred: Mapping[str, str] | None = None
    ) -> dict[str, str] | None:
        """Moves to those pins and that day. If they give no lock, nothing moves."""
        before = self.day, dict(self.moved), set(self.loosened), list(self.moves)
        self.day, self.moved = day, {**self.moved, **pins}
        try:
            return self.lock(preferred)
        except (UnresolvableError, ToolError):
            self.day, self.moved, self.loosened, self.moves = before
            return None

    def _first_days(self) -> Iterator[date]:
        """No lock is older than the oldest release that each bound allows."""
        for name in self.library.releases.keys() & {*self.names, *self.moved} - {*self.built}:
            wanted = f"=={self.moved[name]}" if name in self.moved else self.bounds(name)
            days = (e.date for e in self.library.releases[name] if in_range(e.version, wanted))
            yield min(days, default=self.day) if wanted else self.day

    def _resolved(self, until: date, preferred: Mapping[str, str] | None) -> dict[str, str]:
        lines = []
        for name in (each for each in self.names if each not in self.built):
            extras = {e for each in self.needs.declared if each.name == name for e in each.extras}
            if name == "transformers" and "protobuf" in self.needs.added.keys() - self.left_out:
                extras.add("sentencepiece")  # which knows the protobuf that this release can use
            spelt = f"{name}[{','.join(sorted(extras))}]" if extras else name
            lines.append(spelt + ("" if name in self.moved else self.bounds(name)))
        only = {each.name for each in self.needs.declared} - {*self.names, *self.moved}
        comes_along = self.library.catalog.dependencies.comes_with_torch
        constraints = [e + self.bounds(e) for e in sorted(only) if not comes_along(e)]
        constraints += [f"{name}=={version}" for name, version in self.moved.items()]
        # `python -m venv` brought it along, and older packages import it without saying so.
        lines.append(self.library.catalog.dependencies.seeded)
        return resolve(
            lines, self.target(), constraints=constraints, until=until, preferred=preferred
        )

    def _loosen(self, error: Exception) -> bool:
        """Gives up the least that may help, among the packages that uv's message names."""
        text, tracked = " ".join(str(error).split()), self.library.catalog.packages
        if isinstance(error, ToolError) and not isinstance(error, NoSuchReleaseError):
            failed = re.search(r"Failed to (?:download and )?build `([\w.-]+)", text)
            chain = [failed[1], *re.findall(r"because `([\w.-]+)", text)] if failed else []
            name = next((e for e in chain if e in self.names and e not in self.built), None)
            self.unbuilt.update([name] if name else [])
            return name is not None
        words = set(re.findall(r"[a-z0-9][\w.-]*[a-z0-9]", text))
        listed = dict.fromkeys(
            (*self.names, *(e.name for e in self.needs.declared if self.bounds(e.name)))
        )
        named = [e for e in listed if e in words and e not in self.question.constraints]
        named = [each for each in named if each not in self.left_out]
        if words & self.moved.keys():  # a move takes along only what serves the libraries
            named = [e for e in named if e not in tracked or tracked[e].role == "support"]
            named = [e for e in named if self.bounds(e) and e not in self.moved]
        named.sort(key=lambda e: (e in tracked, e in tracked and tracked[e].role == "axis"))
        reason = text.partition(": ")[2][:300]
        # With no bound, a large package would fall back to a release that suits nothing else.
        spare = {*self.needs.added, *load_reviving().large} - tracked.keys()
        if name := next((e for e in named if e in spare and e in self.names), None):
            self.left_out.add(name)
            self.moves.append(Move(name, None, None, f"it was left out. {reason}"))
        elif name := next(filter(self.bounds, named), None):
            self.moves.append(
                Move(name, self.bounds(name), None, f"its bound was dropped. {reason}")
            )
            self.loosened.add(name)
        elif name := next((e for e in named if e not in tracked), None):
            self.left_out.add(name)
            self.moves.append(Move(name, None, None, f"it was left out. {reason}"))
        return name is not None
