"""What each route takes."""

from pydantic import BaseModel, ConfigDict, Field

from hf_compat.commands.check.request import CheckRequest
from hf_compat.commands.resolve.api import ResolveRequest
from hf_compat.inputs.questions import holds_in
from hf_compat.snapshot.result_store import ResultStore

_MOST_VALUES = 50


def encodable(text: str) -> str:
    """JSON can carry half a character, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    python: str | None = None
    variant: str | None = None
    framework: str | None = None
    platform: str | None = None


class CheckBody(_Question):
    requirements: str
    script: str = ""
    tasks: list[str] = Field([], max_length=_MOST_VALUES)

    def request(self) -> CheckRequest:
        options = self.model_dump(exclude={"requirements", "script"})
        text, script = encodable(self.requirements), encodable(self.script)
        return CheckRequest(text=text, script_text=script, **options, sealed=True)


class PasteBody(_Question):
    text: str
    tasks: list[str] = Field([], max_length=_MOST_VALUES)

    def request(self) -> CheckRequest:
        return CheckRequest(**self.model_dump(exclude={"text"}), sealed=True)


class ResolveQuery(_Question):
    task: list[str] = Field(["lora"], max_length=_MOST_VALUES)
    holds: list[str] = Field([], alias="with", max_length=_MOST_VALUES)
    keep: str = Field("", max_length=2000)  # several, as people type them

    def request(self, library: ResultStore) -> ResolveRequest:
        options = self.model_dump(exclude={"model", "task", "holds", "keep"})
        catalog = library.catalog
        known = (
            {*catalog.packages, *catalog.neighbours, *library.locked_packages} if self.keep else ()
        )
        kept, python = holds_in(self.keep, known)
        holds = [each for each in (*self.holds, *kept) if each]
        options["python"] = python or self.python
        return ResolveRequest(self.model, self.task, holds=holds, **options, sealed=True)


class DiagnoseBody(BaseModel):
    model_config = ConfigDict(extra="forbid")
    log: str
