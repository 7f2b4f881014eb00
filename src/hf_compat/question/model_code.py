"""A checkpoint's own code, and whether loading the model would run it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hf_compat.catalog.checklist import Checklist
from hf_compat.catalog.conventions import load_conventions
from hf_compat.errors import CompatError
from hf_compat.inputs.checkpoints import open_checkpoint, table
from hf_compat.question.model import Subject
from hf_compat.scripts.api import Code, read_model_code


class ModelCode(NamedTuple):
    code: Code | None
    problem: str = ""  # why it could not be read
    namesakes: tuple[str, ...] = ()  # the library's classes that would load in place of its own
    is_probed: bool = False  # the probes run this very code

    def loads(self, versions: Mapping[str, str]) -> bool:
        has = (self.code and self.code.library_has(each, versions) for each in self.namesakes)
        return not (self.namesakes and all(has))

    def notes(self, versions: Mapping[str, str]) -> Iterator[str]:
        if self.problem:
            yield f"The model's own code was not read: {self.problem}"
        elif self.code and self.code.findings(versions) and not self.loads(versions):
            yield (
                f"The model's own code only warns, since {self.namesakes[0]} loads in its place "
                "unless you pass trust_remote_code=True. If you do, add --trust-remote-code."
            )


def read_model(subject: Subject, listed: Checklist, trusted: bool) -> ModelCode:
    conventions = load_conventions()
    try:
        checkpoint = subject.checkpoint or open_checkpoint(subject.hub_id)
    except CompatError as error:  # the family's answer needs no Hub
        return ModelCode(None, str(error))
    generating = any(case.probe == conventions.generation.task for case in listed.required)
    library = conventions.generation.base.partition(".")[0]
    namesakes = {
        f"{library}.{str(dotted).rpartition('.')[2]}"
        for auto_class, dotted in table(checkpoint.config, "auto_map").items()
        if auto_class.startswith("AutoModel") and subject.is_built_in and not trusted
    }
    return ModelCode(
        read_model_code(checkpoint, generating=generating),
        namesakes=tuple(sorted(namesakes)),
        is_probed=subject.probes_its_code,
    )
