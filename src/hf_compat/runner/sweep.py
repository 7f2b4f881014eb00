"""The fast path: many stacks through a few reused environments, forking for each probe."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from hf_compat.catalog.plans import StackSpec
from hf_compat.errors import ToolError, UnresolvableError
from hf_compat.runner import disk, environments, observe, stack_lock
from hf_compat.runner.selection import checks_for
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.files import RunWriter


@dataclass
class Visit:
    """What became of one stack."""

    name: str
    outcomes: Counter[str] = field(default_factory=Counter)
    unfinished: bool = False
    problem: str = ""
    unresolvable: bool = False

    @property
    def troubled(self) -> bool:
        """A conflict between declared bounds is an answer. Anything else left a gap."""
        return bool(self.problem and not self.unresolvable) or "error" in self.outcomes


@dataclass(frozen=True)
class Sweep:
    known: Evidence
    store: Path
    deadline: float
    disk_budget: int | None = None
    _stop: threading.Event = field(default_factory=threading.Event)
    _installing: threading.Lock = field(default_factory=threading.Lock)

    def run(
        self, specs: Mapping[str, StackSpec], jobs: int, report: Callable[[Visit], None]
    ) -> None:
        queue = deque(specs.items())

        def work() -> None:
            try:
                with environments.spare() as folder:
                    while queue and not self._out_of_time():
                        try:
                            name, spec = queue.popleft()
                        except IndexError:  # another job took the last one
                            return
                        backend = spec.pins.get(self.known.catalog.dependencies.backend)
                        with disk.downloads(backend, self.disk_budget) as cache:
                            report(self._visit(name, spec, folder, cache))
            except BaseException:
                self._stop.set()
                raise

        with ThreadPoolExecutor(jobs) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(jobs)]:
                    worker.result()
            finally:
                self._stop.set()  # on Ctrl-C, each job ends after its current probe

    def _out_of_time(self) -> bool:
        return self._stop.is_set() or time.monotonic() > self.deadline

    def _visit(self, name: str, spec: StackSpec, folder: Path, cache: Path | None) -> Visit:
        visit, known = Visit(name), self.known
        try:
            stack = stack_lock.lock(name, spec, known.catalog, known.releases, cache)
            done = known.stacks[stack.id].results if stack.id in known.stacks else {}
            checks = [each for each in checks_for(known.catalog, spec, stack) if each not in done]
            if not checks:
                return visit
            with self._installing:  # two uv processes would each download and keep the same torch
                python = environments.install_reusing(stack, folder, cache)
            writer = RunWriter(self.store, stack)
            with closing(
                observe.observe(known.catalog, python, checks, known.device, "forked")
            ) as run:
                for observation in run:
                    writer.add(observation)
                    visit.outcomes[observation.outcome] += 1
                    if self._out_of_time():
                        break
            visit.unfinished = visit.outcomes.total() < len(checks)
        except (ToolError, UnresolvableError) as error:
            visit.problem = str(error)
            visit.unresolvable = isinstance(error, UnresolvableError)
        return visit
