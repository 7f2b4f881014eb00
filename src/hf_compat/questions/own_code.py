"""The user's scripts, project and model code, as one more reader for the judge."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hf_compat.answers import Location
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.environment import Environment
from hf_compat.log import step
from hf_compat.questions.model.subject import Subject
from hf_compat.rules.rule import Rule
from hf_compat.verdict.faults import Fault
from hf_compat.versions import PYTHON

if TYPE_CHECKING:
    from hf_compat.questions.scripts.api import Code
    from hf_compat.questions.scripts.model_code import ModelCode

_ONLY_WARNS = (
    "The project's code was read, and only warns. To make it count, give --script, or list it as "
    "scripts in [tool.compat]."
)


class OwnCode(NamedTuple):
    """Each is read only if there is one, since importing the reader takes an answer's time."""

    scripts: "Code | None" = None
    project: "Code | None" = None  # nobody named it, so its findings only warn
    model: "ModelCode | None" = None
    heeded: frozenset[str] = frozenset()  # ids that count, even on a line that may not run

    @property
    def codes(self) -> "list[Code]":
        return [e for e in (self.scripts, self.project, self.model and self.model.code) if e]

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file for code in self.codes for file in code.files)

    @property
    def packages(self) -> Sequence[str]:
        return self.scripts.packages if self.scripts else ()

    @property
    def tasks(self) -> Sequence[str]:
        return self.scripts.tasks if self.scripts else ()

    @property
    def not_covered(self) -> tuple[str, ...]:
        limit = "What your code does: only its names and arguments were read, and it was not run."
        return (limit,) * bool(self.scripts)

    def notes(self, versions: Mapping[str, str]) -> Iterator[str]:
        """`versions` are those of the answer, and empty if it has none."""
        for code in self.codes:
            yield from code.notes
        if self.model:
            yield from self.model.notes(versions)
        if self.project and self.project.findings(versions):
            yield _ONLY_WARNS
        if unchecked := self.scripts and versions and self.scripts.unchecked(versions):
            yield f"Your code's use of these was not checked: {'; '.join(unchecked)}."

    def touches(self, rule: Rule) -> bool | None:
        """None where none of the user's scripts was read."""
        if not any(code and code.files for code in (self.scripts, self.project)):
            return None
        return any(code.touches(rule) for code in self.codes)

    def faults(self, versions: Mapping[str, str], model_ran: bool = False) -> Iterator[Fault]:
        for code in self.codes:
            counts, subject = code is self.scripts, "your code"
            if self.model and code is self.model.code:
                counts, subject = not model_ran and self.model.loads(versions), "the model's code"
            for each in code.findings(versions):
                yield Fault(
                    each.rule,
                    each.rule.basis,
                    certain=counts and (each.certain or each.rule.id in self.heeded),
                    subject=subject,
                    location=Location(each.file, each.line, each.cell),
                )

    def with_edits(self, faults: Sequence[Fault], setup: Environment) -> list[Fault]:
        """Only the versions that the user has need them, and they take a second reading."""
        edits = {
            (each.rule.id, Location(each.file, each.line, each.cell)): each.edits
            for code in self.codes
            if code is not self.project
            for each in code.findings(releases_in(setup), with_edits=True)
        }
        return [
            each._replace(edits=edits.get((each.rule.id, each.location), ()))
            if each.location
            else each
            for each in faults
        ]

    def read(
        self, setup: Environment, listed: Checklist, unsettled: Sequence[ProbeCase]
    ) -> Iterator[Fault]:
        """Runs of the model's very code outrank a reading of it."""
        cases = {each for each in listed.required if each.model}
        model_ran = bool(self.model and self.model.is_probed and cases)
        return self.faults(releases_in(setup), model_ran and cases.isdisjoint(unsettled))

    def with_model(self, subject: Subject, listed: Checklist, trusted: bool) -> "OwnCode":
        if not (subject.hub_id or (subject.checkpoint and subject.checkpoint.code)):
            return self
        from hf_compat.questions.scripts.model_code import read_model

        trusted = trusted or bool(self.scripts and self.scripts.trusts_remote_code)
        return self._replace(model=read_model(subject, listed, trusted))


def releases_in(setup: Environment) -> dict[str, str]:
    versions = {name: each for name, each in setup.versions.items() if setup.is_certain(name)}
    return {**versions, PYTHON: setup.target.python}


def read_own_code(scripts: Sequence[str], project: str | None = None) -> OwnCode:
    if not scripts and project is None:
        return OwnCode()
    from hf_compat.questions.scripts.api import read_project, read_scripts

    step(f"reading {', '.join(scripts) or project}")
    if scripts:
        return OwnCode(scripts=read_scripts(scripts))
    return OwnCode(project=read_project(project or "."))
