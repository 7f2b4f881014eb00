"""The answer to whatever is in the site's one box. It runs nothing, and opens no file."""

from msgspec import Struct
from msgspec.structs import replace

from hf_compat.answers import Checked, Diagnosis, Resolution
from hf_compat.commands import migrate
from hf_compat.commands.check import api as checking
from hf_compat.commands.check.request import CheckRequest
from hf_compat.commands.resolve import api as resolving
from hf_compat.diagnosis import api as diagnosing
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.inputs import pastes
from hf_compat.runner.uv_lock import as_pins
from hf_compat.scripts.api import read_script_text
from hf_compat.snapshot.result_store import ResultStore


class Answers(Struct, frozen=True):
    diagnosis: Diagnosis | None = None
    check: Checked | None = None
    resolution: Resolution | None = None  # for code with no versions
    migration: migrate.Migration | None = None


def answer(library: ResultStore, index: Index, text: str, asked: CheckRequest) -> Answers:
    pasted = pastes.split(text)
    if pasted.log:
        return Answers(diagnosing.answer(library, index, text))
    if not pasted.code:
        try:
            return Answers(check=checking.answer(library, replace(asked, text=pasted.versions)))
        except UsageError:
            # It may be a part of an error's message.
            if (found := diagnosing.answer(library, index, text)).matches:
                return Answers(found)
            raise
    if not read_script_text(pasted.code, pasted.name).count_uses({})[0]:
        raise UsageError(
            "Nothing in this code evidently uses the libraries, so there is nothing to check. "
            "Paste it with its imports."
        )
    asked = replace(asked, script_text=pasted.code, script_name=pasted.name)
    if any(each in pasted.versions.lower() for each in library.catalog.packages):
        checked = checking.answer(library, replace(asked, text=pasted.versions))
        answers, versions = Answers(check=checked), pasted.versions
    else:
        shared = ("python", "variant", "script_text", "script_name", "sealed")
        options = {name: getattr(asked, name) for name in shared}
        request = resolving.ResolveRequest(asked.model, asked.tasks or None, **options)
        resolved = resolving.answer(library, request)
        answers, versions = Answers(resolution=resolved), "\n".join(as_pins(resolved.pins))
    moved = (
        migrate.of_text(library, pasted.code, pasted.name, versions, asked) if versions else None
    )
    return replace(answers, migration=moved)
