"""The model that a question is about: the one given, or else the one that the code loads."""

import os

from msgspec.structs import replace

from hf_compat.catalog.checklist import PLAINEST_MODEL
from hf_compat.errors import CompatError
from hf_compat.question.model import Subject, identify
from hf_compat.question.options import Folder, Request
from hf_compat.question.own_code import OwnCode
from hf_compat.rules.model_types import first_release
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.versions import parse_version

_MOST_LOOKED_UP = 5


def subject_for(
    library: ResultStore, request: Request, given: Folder | None, code: OwnCode
) -> tuple[Subject, OwnCode]:
    """Of several that the code names, the newest architecture, which the fewest releases have."""

    def look_up(name: str, run: bool = request.run) -> Subject:
        trusted = request.trust_remote_code
        return identify(library, name, request.variant, run, trusted, request.sealed)

    if given is not None and not (code.users and os.fspath(given) in code.users.checkpoints):
        # A rehearsal says nothing of a model that it did not load.
        code = code._replace(passes=[e for e in code.passes if e.names(os.fspath(given))])
    names = code.users.checkpoints if code.users and given is None else []
    found: dict[str, Subject] = {}
    for name in names[:_MOST_LOOKED_UP]:
        try:
            found[name] = look_up(name, run=False)
        except CompatError:
            continue  # a folder that training has yet to write, or a model that the Hub refuses
    if not found:
        subject = look_up(PLAINEST_MODEL if given is None else os.fspath(given))
        return subject, code._replace(unknown_model=names[0] if names else "")

    def newness(name: str) -> tuple[bool, object]:
        model = library.catalog.model(found[name].model)
        return model.kind != "encoder", parse_version(first_release(model.model_type) or "0")

    name = max(found, key=newness)
    note = f"Your code loads {name}. To judge another model, give --model."
    return replace(found[name], notes=(note, *found[name].notes)), code
