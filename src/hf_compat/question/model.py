"""What `--model` names: a declared family, or a checkpoint of the user's own."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hf_compat import locations
from hf_compat.catalog.checklist import checklist
from hf_compat.catalog.conventions import load_conventions
from hf_compat.catalog.schema import OWN_MODEL, OWN_PREFIX, Architecture, of_architecture
from hf_compat.errors import CompatError, UnprobeableError, UsageError
from hf_compat.files import write_atomically
from hf_compat.inputs.checkpoints import Checkpoint
from hf_compat.names import closest, look_up, squash
from hf_compat.rules.model_types import first_release, model_types
from hf_compat.snapshot.result_store import ResultStore


class Subject(Struct, frozen=True):
    model: str  # its id in the library's catalog
    variant: str | None
    label: str  # for the answer
    notes: tuple[str, ...] = ()
    obstacle: str = ""  # why it cannot be probed
    tokenizer_fault: str = ""
    saved_by: str = ""  # the transformers release that its config names
    checkpoint: Checkpoint | None = None
    hub_id: str = ""  # of one that was matched by name, and whose own code is still to be fetched
    is_built_in: bool = False  # its family loads with no code of its own
    probes_its_code: bool = False

    @property
    def is_own(self) -> bool:
        return self.model.startswith(OWN_PREFIX)

    def for_tasks(self, library: ResultStore, tasks: Sequence[str]) -> "Subject":
        required = checklist(library.catalog, self.model, tasks).required
        with_trl = any("trl" in library.catalog.probes[e.probe].needs for e in required if e.model)
        return self.hindered(self.tokenizer_fault) if with_trl and self.tokenizer_fault else self

    def hindered(self, reason: str) -> "Subject":
        return replace(self, obstacle=self.obstacle or f"{self.label} cannot be probed: {reason}.")


def identify(
    library: ResultStore, typed: str, variant: str | None, run: bool, trusted: bool, sealed: bool
) -> Subject:
    """A checkpoint that will be probed, or has been, is added to the library's catalog."""
    is_path = "/" in typed or os.sep in typed
    is_folder = not sealed and os.path.isdir(os.path.expanduser(typed))
    try:
        family = library.catalog.model_id(typed)
    except UsageError as error:
        if not (is_path or is_folder):
            return _of_model_type(library, typed, variant, error)
        if sealed:
            raise
        return _of_checkpoint(library, typed, variant, run, trusted)
    if sealed or not is_path:
        return _family_only(library, typed, variant)
    try:
        if is_folder or run or _marker(typed).exists():
            return _of_checkpoint(library, typed, variant, run, trusted)
    except CompatError as error:
        if is_folder:
            raise
        if run:
            raise type(error)(f"{error} For its family's answer, give --model {family}.") from error
    model = library.catalog.models[family]
    has_code = family in load_conventions().generation.families or (trusted and not model.variants)
    subject = _family_only(library, typed, variant)
    return replace(subject, hub_id=typed * has_code, is_built_in=not model.stand_in)


def _family_only(library: ResultStore, typed: str, variant: str | None) -> Subject:
    """Looks at no folder and asks no Hub."""
    family = library.catalog.model_id(typed)
    notes = [_borrowed(typed, family)] if "/" in typed else []
    probed = library.catalog.models[family].model_type
    if probed == f"{squash(typed)}_text":
        notes.append(f"This is the answer for {probed}, the text decoder without the vision model.")
    return Subject(family, variant, family, tuple(notes))


def _of_model_type(
    library: ResultStore, typed: str, variant: str | None, error: UsageError
) -> Subject:
    """A type that transformers ships and the matrix does not declare is treated as a user's own."""
    models, types = library.catalog.models, {squash(each): each for each in model_types()}
    if not (model_type := types.get(squash(typed))):
        if (near := closest(typed, [*models, *types.values()])) and near not in models:
            look_up("model", typed, {near: near}, "`compat list models` shows those with evidence.")
        raise error
    name = model_type.replace("_", "-")
    own_id = OWN_PREFIX + name
    library.add_model(own_id, of_architecture(model_type, "text", Architecture()))
    notes = [] if own_id in library.models else [f"{name} has never been probed: add --run."]
    if f"{name}-text" in models:
        notes.append(f"For its text decoder alone, give --model {name}-text.")
    return Subject(own_id, variant, name, tuple(notes), saved_by=first_release(model_type) or "")


def _borrowed(typed: str, family: str) -> str:
    return f"This is the answer for the {family} family. --run probes {typed} itself."


def _marker(typed: str) -> Path:
    """Says that this source has been probed, so that a change to it is not passed over."""
    source = os.path.realpath(typed) if os.path.isdir(typed) else typed.strip().lower()
    return (
        locations.user_results().parent
        / "models"
        / hashlib.sha256(os.fsencode(source)).hexdigest()[:16]
    )


def _of_checkpoint(
    library: ResultStore, typed: str, variant: str | None, run: bool, trusted: bool
) -> Subject:
    # Imported late, so that a question about a family does not wait for them.
    from hf_compat.inputs import checkpoints
    from hf_compat.question import fixture
    from hf_compat.question.fixture import family_of, variant_of

    checkpoint, catalog = checkpoints.open_checkpoint(typed), library.catalog
    if not checkpoint.config:
        is_adapter = "adapter_config.json" in checkpoint.names
        hint = " It holds an adapter: give its base model." if is_adapter else ""
        raise UsageError(f"{typed} has no config.json.{hint}")
    family = family_of(catalog, checkpoint.config)
    built_in = family is not None and not catalog.models[family].variants
    with_code = fixture.has_own_code(checkpoint) and (trusted or not built_in)
    files = [e for e in checkpoints.files_to_copy(checkpoint) if with_code or not e.endswith(".py")]
    own_id = OWN_PREFIX + _digest(checkpoint, files)
    was_probed = own_id in library.models or _marker(typed).exists()
    if family and not (run or was_probed or (built_in and with_code)):
        notes, matched = [_borrowed(typed, family)], variant_of(catalog, family, checkpoint)
        if catalog.models[family].variants and not variant:
            notes.append(
                f"Its code is variant {matched}." if matched else "Its code is no variant's."
            )
        subject = Subject(family, variant or matched, family, tuple(notes), checkpoint=checkpoint)
        return replace(subject, is_built_in=built_in, probes_its_code=bool(matched))

    if run and with_code and not trusted:
        raise UsageError(
            f"{typed} has code of its own, which a probe would run with your rights and in no "
            "sandbox. If you trust it, add --trust-remote-code."
        )
    notes = (
        []
        if run or own_id in library.models
        else [f"These files have never been probed: add --run{' --trust-remote-code' * with_code}."]
    )
    subject = Subject(
        model=own_id,
        variant=None,
        label=typed,
        notes=tuple(notes),
        tokenizer_fault=fixture.tokenizer_fault(checkpoint),
        saved_by=str(checkpoint.config.get("transformers_version", "")),
        checkpoint=checkpoint,
        is_built_in=built_in,
        probes_its_code=with_code,
    )
    try:
        library.add_model(own_id, fixture.as_model(catalog, checkpoint, files, with_code))
    except UnprobeableError as error:
        library.add_model(own_id, OWN_MODEL)
        return replace(subject.hindered(str(error)), notes=())
    if run:
        write_atomically(_marker(typed), b"")
    return subject


def _digest(checkpoint: Checkpoint, files: Sequence[str]) -> str:
    digest = hashlib.sha256(checkpoint.revision.encode())
    for name in files:
        digest.update(
            os.fsencode(name) + hashlib.sha256((checkpoint.folder / name).read_bytes()).digest()
        )
    return digest.hexdigest()[:12]
