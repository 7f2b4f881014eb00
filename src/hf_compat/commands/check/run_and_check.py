"""Judges versions, and under `--run` measures them first. Each run adds to what is known."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat.commands.check.request import CheckRequest
from hf_compat.environment import Environment
from hf_compat.errors import UnresolvableError, UsageError
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.records import Observation
from hf_compat.verdict.faults import Fault
from hf_compat.verdict.judge import Judge, Judgement
from hf_compat.verdict.outlook import Doubt

if TYPE_CHECKING:
    from hf_compat.inputs.requirement_files.installed import Interpreter

MOST_FIXES_RUN = 3
# The script runs offline, on a CPU, in an empty folder and with no arguments.
_OF_THE_SANDBOX = re.compile(
    r"^(SystemExit: 2|FileNotFoundError|OSError|ConnectionError|EOFError)|Offline"
    r"|LocalEntryNotFound|\b(CUDA|NVIDIA|GPU|gpu)\b|^IndexError: list index|^KeyError: '[A-Z_]+'"
)


class RunAndCheck:
    def __init__(self, library: ResultStore, judge: Judge, request: CheckRequest) -> None:
        self.library, self.judge, self.request = library, judge, request
        self.script = Path(request.smoke_test).absolute() if request.smoke_test else None

    def settle(self, setup: Environment, python: "Interpreter | None" = None) -> Judgement:
        judgement = self.judge.judge(setup)
        if not self.request.run or setup.refusal or (judgement.chosen and not self.script):
            return judgement
        catalog = self.library.catalog
        if not (python or setup.can_be_rebuilt(catalog.packages, catalog.dependencies.seeded)):
            if self.script:
                raise UsageError(
                    f"{setup.source} does not give every version: use --env to run it."
                )
            return judgement
        # Its imports would triple the time of a plain check.
        from hf_compat.commands.check.own_run import OwnRun

        own = OwnRun(self.judge.known, self.library.own_store, self.script, self.request.progress)
        try:
            script_result = own.measure(judgement, python)
        except UnresolvableError as error:
            return self.judge.judge(replace(setup, refusal=str(error)))
        self.library = self.library.reopened()
        self.judge = replace(self.judge, known=self.library.evidence())
        judgement = self.judge.judge(setup)
        return self._with_script(judgement, script_result) if script_result else judgement

    def fix(self, judgement: Judgement, keep: Collection[str]) -> Judgement | None:
        """A fix that fails when it is run becomes evidence, and the search starts again."""
        for _ in range(MOST_FIXES_RUN if judgement.faults else 0):
            from hf_compat.solver.fix import find_fix

            fixed = find_fix(self.judge, judgement, keep)
            if fixed is None or not self.request.run:
                return fixed
            self.request.progress("Proving the fix")
            if not (fixed := self.settle(fixed.setup)).faults:
                return fixed
            if not any(each.checks for each in fixed.faults):
                break
        return None

    def _with_script(self, judgement: Judgement, seen: Observation) -> Judgement:
        """The user's own smoke test is one more required probe."""
        if seen.outcome == "pass":
            return replace(
                judgement, not_run="", doubts=[] if judgement.chosen else judgement.doubts
            )
        if seen.probe in self.judge.ignored:
            return judgement
        if seen.outcome != "fail" or _OF_THE_SANDBOX.search(seen.error):
            doubt = Doubt(f"Your script could not be measured here: {seen.error}")
            return replace(judgement, doubts=[doubt], chosen=None)
        named = (e for e in seen.touched.split() if f"{e.replace('-', '_')}/" in seen.traceback)
        rule = Rule(
            id=seen.probe,
            kind="breakage",
            summary=seen.error,
            error=seen.error,
            packages=tuple(named),
            ranges={},
            checks=(),
            releases_run={},
            stacks=(),
        )
        fault = Fault(rule, "observed", subject="your script", is_in_users_code=True)
        return replace(judgement, faults=[*judgement.faults, fault], chosen=None, variants={})
