"""Probing a user's own versions: rebuilt apart from their environment, or in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from hf_compat.catalog.checklist import ProbeCase, needs, workarounds
from hf_compat.catalog.schema import Probe
from hf_compat.environment import Environment
from hf_compat.errors import ToolError, UsageError
from hf_compat.inputs.host import current_platform
from hf_compat.inputs.requirement_files.installed import Interpreter
from hf_compat.runner import environments, observe
from hf_compat.runner.uv_lock import as_pins, resolve
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.files import RunWriter
from hf_compat.store.records import Observation, Stack
from hf_compat.verdict import declared, scope
from hf_compat.verdict.judge import Judgement
from hf_compat.versions import SOURCE_LABEL

SCRIPT = ProbeCase("script")
SCRIPT_SECONDS = 600


@dataclass(frozen=True)
class OwnRun:
    known: Evidence
    store: Path
    script: Path | None
    progress: Callable[[str], None]

    def measure(self, judgement: Judgement, python: Interpreter | None) -> Observation | None:
        """Saves what was not known before. Returns the script's result, which is never saved."""
        setup, catalog = judgement.setup, self.known.catalog
        if setup.target.platform != current_platform():
            raise UsageError(f"--run needs a {setup.target.platform} machine for these versions.")
        listed = judgement.listed
        checks = [
            e for e in (*listed.required, *listed.warns) if not scope.lacking(catalog, setup, [e])
        ]
        stack = self._as_installed(setup, checks) if python else self._locked(setup, checks)
        if stack.overrides:
            checks += [other for check in checks for other in workarounds(catalog, check)]
        done = self.known.stacks[stack.id].results if stack.id in self.known.stacks else {}
        checks = [e for e in checks if e not in done and needs(catalog, e) <= stack.versions.keys()]
        if not (checks or self.script):
            return None
        with self._environment(stack, python) as interpreter:
            variables = python.variables if python else {}
            writer, trouble = RunWriter(self.store, stack), []
            results = observe.observe(
                catalog, interpreter, checks, self.known.device, "forked", variables=variables
            )
            with closing(results):
                for number, seen in enumerate(results, 1):
                    writer.add(seen)
                    self.progress(f"[{number}/{len(checks)}] {seen.check}: {seen.outcome}")
                    trouble += [seen] if seen.outcome == "error" else []
            if required := [each for each in trouble if each.check in listed.required]:
                raise ToolError(f"could not measure {required[0].check}: {required[0].error}")
            return self._run_script(interpreter, variables) if self.script else None

    def _is_familiar(self, name: str) -> bool:
        """Some stack has installed it before, or the libraries take it up where they find it."""
        catalog = self.known.catalog
        public = (catalog.packages, catalog.neighbours, catalog.dependencies.used_if_present)
        return any(name in each for each in (self.known.stacks.packages, *public))

    def _overrides(self, setup: Environment) -> tuple[str, ...]:
        found = declared.conflicts(self.known, setup, filter(self._is_familiar, setup.versions))
        missed = {name for each in found for name in each.packages[1:]}
        return tuple(f"{e}=={setup.versions[e]}" for e in sorted(missed) if e in setup.versions)

    def _as_installed(self, setup: Environment, checks: Sequence[ProbeCase]) -> Stack:
        """Only familiar names are stored, so that a shared store gives no private one away."""
        needed = {name for check in checks for name in needs(self.known.catalog, check)}
        names = (each for each in setup.versions if each in needed or self._is_familiar(each))
        lock = tuple(sorted(f"{name}=={setup.versions[name]}" for name in names))
        target = setup.target
        return Stack(target.python, target.platform, lock, overrides=self._overrides(setup))

    def _locked(self, setup: Environment, checks: Sequence[ProbeCase]) -> Stack:
        """Tracked packages are pinned. Others keep the user's versions where bounds allow."""
        catalog = self.known.catalog
        versions = {
            name: version
            for name, version in setup.versions.items()
            if not catalog.dependencies.comes_with_torch(name) and SOURCE_LABEL not in version
        }
        # Familiar ones too, since libraries import some packages without declaring them.
        names = {e for e in versions if self.script or self._is_familiar(e)}
        # These would have to be built first, and most of them only beside a GPU.
        names -= catalog.dependencies.built_on_install
        names |= {name for check in checks for name in needs(catalog, check)}
        asked = [f"{e}=={versions[e]}" if e in catalog.packages else e for e in sorted(names)]
        overrides = self._overrides(setup)
        self.progress(f"Locking {len(asked)} packages for Python {setup.target.python}")
        public = as_pins(
            resolve(asked, setup.target.python, overrides=overrides, preferred=versions)
        )
        target = setup.target
        return Stack(target.python, target.platform, public, "", tuple(sorted(names)), overrides)

    @contextmanager
    def _environment(self, stack: Stack, python: Interpreter | None) -> Iterator[Path]:
        if python:
            yield Path(python.path)
            return
        self.progress(f"Installing {len(stack.lock)} packages, apart from your environment")
        with environments.spare() as folder:
            yield environments.install_reusing(stack, folder)

    def _run_script(self, python: Path, variables: dict[str, str]) -> Observation:
        probe = Probe("your script", "own_script:run", 1, (), timeout=SCRIPT_SECONDS)
        catalog = replace(self.known.catalog, probes={SCRIPT.probe: probe})
        variables = {**variables, "COMPAT_SCRIPT": str(self.script)}
        (seen,) = observe.observe(catalog, python, [SCRIPT], self.known.device, variables=variables)
        self.progress(f"{self.script}: {seen.outcome}")
        return seen
