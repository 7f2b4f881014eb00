"""The user's scripts, project and model code, as one more reader for the judge."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hf_compat.answers import CodeSummary, Location
from hf_compat.catalog.checklist import Checklist, ProbeCase, applies, trains
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.inputs.host import current_platform
from hf_compat.log import step
from hf_compat.question.model import Subject
from hf_compat.question.options import Request
from hf_compat.rules.rule import Rule
from hf_compat.verdict.faults import Fault
from hf_compat.versions import PYTHON

if TYPE_CHECKING:
    from hf_compat.inputs.checkpoints import Checkpoint
    from hf_compat.question.model_code import ModelCode
    from hf_compat.scripts.api import Code
    from hf_compat.store.passes import Pass


class OwnCode(NamedTuple):
    """What was read. The reader is imported only if there is code, since that takes a while."""

    scripts: "Code | None" = None
    project: "Code | None" = None  # nobody named it, so only what its entry points reach counts
    model: "ModelCode | None" = None
    checkpoint: "Checkpoint | None" = None
    enforced_ids: frozenset[str] = frozenset()  # ids that count, even on a line that may not run
    has_run: bool = False  # the scripts were executed on the versions in question, and passed
    since: Mapping[str, str] | None = None  # the versions before an upgrade
    passes: "Sequence[Pass]" = ()  # rehearsals of the scripts as they now are
    unknown_model: str = ""  # one that the code names, and that could not be identified

    @property
    def users(self) -> "Code | None":
        found = self.scripts or self.project
        return found if found and found.files else None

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
        return self.users.tasks if self.users else ()

    def with_switched(self, catalog: Catalog, model: str, tasks: Sequence[str]) -> tuple[str, ...]:
        """Adds accumulation and resuming to a question about training, if the code does them."""
        more = self.users.switched_tasks if self.users and trains(catalog, tasks) else ()
        return tuple(dict.fromkeys((*tasks, *(e for e in more if applies(catalog, model, e)))))

    def summary(self, versions: Mapping[str, str]) -> CodeSummary | None:
        return CodeSummary(self.has_run, *self.users.count_uses(versions)) if self.users else None

    def mentions(self, words: Sequence[str]) -> bool | None:
        return self.users.mentions(words) if self.users else None

    def rehearsed(self, setup: Environment, catalog: Catalog) -> "Pass | None":
        """What needs a GPU to build was stood in for, and torch's own parts follow from torch."""
        parts = catalog.dependencies
        for each in self.passes:
            left = {*parts.built_on_install, *filter(parts.comes_with_torch, setup.versions)}
            versions = {
                k: e for k, e in setup.versions.items() if k in each.versions or k not in left
            }
            needed = (e for e in (*self.packages, parts.backend) if e in each.versions)
            is_whole = not setup.unknown & each.versions.keys() and all(
                e in versions for e in needed
            )
            is_here = setup.target.platform == current_platform()
            if is_whole and is_here and each.is_on(setup.target.python, versions):
                return each
        return None

    def does_all(self, tasks: Sequence[str]) -> bool:
        """Whether a run of the scripts does all of these."""
        done = (*self.tasks, *(self.users.switched_tasks if self.users else ()), "import", "train")
        return set(tasks) <= set(done)

    def not_run(self, setup: Environment) -> str:
        if self.scripts and not self.has_run:
            return "your code"
        if self.unknown_model:
            return self.unknown_model
        model = self.model
        loads = model and model.code and model.code.files and model.loads(releases_in(setup))
        return "the model's own code" if model and loads and not model.is_probed else ""

    def doubts(self, setup: Environment) -> Iterator[str]:
        if self.unknown_model:
            yield f"Your code loads {self.unknown_model}, which is not known. Give --model."
        is_whole = setup.lists_untracked and not self.has_run
        lacking = [
            e for e in self.packages if is_whole and not setup.has(e) and e not in setup.all_places
        ]
        if lacking := [each for each in lacking if each not in setup.unknown]:
            yield f"Your code needs {', '.join(lacking)}, which these versions lack."

    @property
    def not_covered(self) -> tuple[str, ...]:
        limit = "What your code does: only its names and arguments were read, and it was not run."
        return (limit,) if self.users and not self.has_run else ()

    def notes(self, versions: Mapping[str, str]) -> Iterator[str]:
        """`versions` are those of the answer, and empty if it has none."""
        for code in self.codes:
            yield from code.notes
        if self.model:
            yield from self.model.notes(versions)
        if unchecked := self.scripts and versions and self.scripts.unchecked(versions):
            yield f"Your code's use of these was not checked: {'; '.join(unchecked)}."

    def touches(self, rule: Rule) -> bool | None:
        """None where none of the user's scripts was read."""
        return any(code.touches(rule) for code in self.codes) if self.users else None

    def faults(self, versions: Mapping[str, str], model_ran: bool = False) -> Iterator[Fault]:
        if self.checkpoint:
            from hf_compat.scripts.behaviours import spoilt_tokenizer

            if rule := spoilt_tokenizer(self.checkpoint, versions):
                yield Fault(rule, rule.basis, subject="the model's tokenizer")
        for code in self.codes:
            counts, is_users = True, code is self.users
            if self.model and not is_users:
                counts = not model_ran and self.model.loads(versions)
            silent = code.silent_changes(self.since, versions) if self.since and is_users else []
            for each in (*code.findings(versions), *silent):
                yield Fault(
                    each.rule,
                    each.rule.basis,
                    certain=counts and (each.certain or each.rule.id in self.enforced_ids),
                    subject="your code" if is_users else "the model's code",
                    is_in_users_code=is_users,
                    location=Location(each.file, each.line, each.cell),
                )

    def with_edits(self, faults: Sequence[Fault], setup: Environment) -> list[Fault]:
        """Only the versions that the user has need them, and they take a second reading."""
        edits = {
            (each.rule.id, Location(each.file, each.line, each.cell)): each.edits
            for code in self.codes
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
            return self._replace(checkpoint=subject.checkpoint)
        from hf_compat.question.model_code import read_model

        trusted = trusted or bool(self.users and self.users.trusts_remote_code)
        return self._replace(
            model=read_model(subject, listed, trusted), checkpoint=subject.checkpoint
        )


def releases_in(setup: Environment) -> dict[str, str]:
    versions = {name: each for name, each in setup.versions.items() if setup.is_certain(name)}
    return {**versions, PYTHON: setup.target.python}


def read_pasted_code(request: Request) -> OwnCode:
    if not request.script_text:
        return OwnCode()
    from hf_compat.scripts.api import read_script_text

    return OwnCode(scripts=read_script_text(request.script_text, request.script_name))


def read_own_code(scripts: Sequence[str], project: str | None = None) -> OwnCode:
    if not scripts and project is None:
        return OwnCode()
    from hf_compat.scripts.api import read_project, read_scripts

    step(f"reading {', '.join(scripts) or project}")
    if scripts:
        from hf_compat.store.passes import passes_of

        return OwnCode(scripts=read_scripts(scripts), passes=list(passes_of(scripts)))
    return OwnCode(project=read_project(project or "."))
