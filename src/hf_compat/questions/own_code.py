"""The user's scripts, project and model code, as one more reader for the judge."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hf_compat.answers import Edit, Location
from hf_compat.catalog.checklist import Checklist, ProbeCase
from hf_compat.environment import Environment
from hf_compat.log import step
from hf_compat.questions.model.subject import Subject
from hf_compat.rules.rule import Rule
from hf_compat.verdict.faults import Fault
from hf_compat.versions import PYTHON

if TYPE_CHECKING:
    from hf_compat.questions.scripts.api import Code


class OwnCode(NamedTuple):
    """Each is read only if there is one, since importing the reader takes an answer's time."""

    scripts: "Code | None" = None
    project: "Code | None" = None  # nobody named it, so its findings only warn
    model: "Code | None" = None

    @property
    def notes(self) -> list[str]:
        return [note for code in self if code for note in code.notes]

    @property
    def packages(self) -> Sequence[str]:
        return self.scripts.packages if self.scripts else ()

    @property
    def tasks(self) -> Sequence[str]:
        return self.scripts.tasks if self.scripts else ()

    def touches(self, rule: Rule) -> bool | None:
        """None where none of the user's scripts was read."""
        if not any(code and code.files for code in (self.scripts, self.project)):
            return None
        return any(code.touches(rule) for code in self if code)

    def faults(self, versions: Mapping[str, str]) -> Iterator[Fault]:
        for code in filter(None, self):
            for each in code.findings(versions):
                yield Fault(
                    each.rule,
                    each.rule.basis,
                    certain=each.certain and code is not self.project,
                    subject="the model's code" if code is self.model else "your code",
                    location=Location(each.file, each.line, each.cell),
                    edits=tuple(Edit(e.file, e.line, e.old, e.new, e.cell) for e in each.edits),
                )

    def read(self, setup: Environment, _: Checklist, __: Sequence[ProbeCase]) -> Iterator[Fault]:
        versions = {e: each for e, each in setup.versions.items() if setup.is_certain(e)}
        return self.faults({**versions, PYTHON: setup.target.python})

    def with_model(self, typed: str, subject: Subject, listed: Checklist) -> "OwnCode":
        if not (subject.has_files or os.path.isdir(os.path.expanduser(typed))):
            return self
        from hf_compat.questions.scripts.api import read_model_code

        generating = any(case.probe == "generate" for case in listed.required)
        return self._replace(model=read_model_code(typed, generating=generating))


def read_own_code(scripts: Sequence[str], project: str | None = None) -> OwnCode:
    if not scripts and project is None:
        return OwnCode()
    from hf_compat.questions.scripts.api import read_project, read_scripts

    step(f"reading {', '.join(scripts) or project}")
    if scripts:
        return OwnCode(scripts=read_scripts(scripts))
    return OwnCode(project=read_project(project or "."))
