"""`preflight`: faults in a checkpoint and its data."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hf_compat.answers import FileFinding, Preflight
from hf_compat.errors import UsageError
from hf_compat.inputs.checkpoints import Checkpoint
from hf_compat.question.options import File, Folder, open_store, several
from hf_compat.question.user_versions import given_versions
from hf_compat.store.records import Device

if TYPE_CHECKING:
    from hf_compat.checkpoints.contents import Contents


def preflight(
    checkpoint: File,
    *,
    data: File | None = None,
    media_dir: Folder | None = None,
    adapter: File | None = None,
    tasks: str | Iterable[str] = (),
    requirements: File | Iterable[File] = (),
    env: File | None = None,
    python: str | None = None,
    progress: Callable[[float], None] | None = None,
    device: Device = "cpu",
    results: Folder | None = None,
) -> Preflight:
    """`progress` is told the share of the data that has been read."""
    # Imported late, so that no other command waits for them.
    from hf_compat.checkpoints import configuration, files
    from hf_compat.checkpoints.contents import Contents
    from hf_compat.checkpoints.formats import Formats
    from hf_compat.inputs import checkpoints, tokens
    from hf_compat.inputs.datasets import rows
    from hf_compat.question.fixture import family_of
    from hf_compat.rules.model_types import model_types

    library = open_store(results, device)
    catalog = library.catalog
    task_ids = [catalog.task_id(name) for each in several(tasks) for name in each.split(",")]
    paths = [] if data is None else rows.data_files(os.fspath(data))
    if media_dir is not None and not os.path.isdir(media_dir):
        raise UsageError(f"there is no folder {media_dir}.")
    setup = given_versions(library, requirements, env, python)
    model = checkpoints.open_checkpoint(os.fspath(checkpoint))
    if not model.documents:
        raise UsageError(f"{model.source} has no config.json, so it is not a checkpoint.")
    on_top = None if adapter is None else checkpoints.open_checkpoint(os.fspath(adapter))
    if on_top and "adapter_config.json" not in on_top.names:
        raise UsageError(f"{on_top.source} has no adapter_config.json, so it is not an adapter.")

    findings, notes = list(configuration.faults(catalog, model, task_ids)), []
    findings += (*files.of_weights(model), *files.of_tokenizer(model, on_top))
    findings += files.of_weights(on_top, is_adapter=True) if on_top else ()
    if not model.names_are_complete:
        notes.append("The Hub's list of its files was not read, so missing ones were not sought.")
    tokenizers = [each for each in (model, on_top) if each and files.has_tokenizer(each)]
    lacks_template = bool(tokenizers) and not any(map(tokens.has_chat_template, tokenizers))
    if setup:
        formats = Formats(catalog, library.causes(), setup)
        described = {str(k): v for e in paths for k, v in rows.feature_descriptions(e).items()}
        findings += (*formats.of_checkpoint(model), *formats.of_data(described))
        findings += formats.of_adapter(on_top) if on_top else ()
        if model.code:
            from hf_compat.checkpoints import model_code

            places = {each.where for each in findings}
            findings += model_code.faults(catalog, model, setup, task_ids, places, notes.append)
        is_known = (
            family_of(catalog, model.config) or model.config.get("model_type") in model_types()
        )
        if model.config and not (is_known or model.code):
            notes.append("No release that compat has read knows this model type.")
    else:
        notes.append("Add -r or --env to find files that your versions cannot read.")
    count = 0
    for index, path in enumerate(paths):

        def advance(share: float, done: int = index) -> None:
            if progress:
                progress((done + share) / len(paths))

        contents = Contents(task_ids, lacks_template)
        count += _scan(path, model, contents, media_dir, advance, findings, notes)
    return Preflight(tuple(findings), model.source, count if paths else None, tuple(notes))


def _scan(
    path: Path,
    model: Checkpoint,
    contents: "Contents",
    media_dir: Folder | None,
    advance: Callable[[float], None],
    findings: list[FileFinding],
    notes: list[str],
) -> int:
    """Adds to the findings and notes, and returns the number of rows."""
    from hf_compat.checkpoints.media import Media
    from hf_compat.checkpoints.rows import COLUMNS, sequences
    from hf_compat.checkpoints.shapes import Shapes
    from hf_compat.inputs.datasets import rows

    starts = [os.fspath(media_dir)] if media_dir is not None else [str(path.parent), ""]

    @lru_cache(10_000)
    def exists(name: str) -> bool:
        return bool(name) and any(os.path.exists(os.path.join(each, name)) for each in starts)

    media, shapes, count = Media(model, exists), Shapes(rows.lines_in_first_block(path)), 0
    has_one_schema = rows.has_one_schema(path)
    for number, row in rows.rows(path, COLUMNS, advance, notes.append):
        count += 1
        texts = sequences(row)
        contents.add(number, row, texts)
        media.add(number, row, texts)
        if not has_one_schema:
            shapes.add(number, row)
    if not count:
        raise UsageError(f"{path} has no rows.")
    if not (media.saw_text or contents.saw_empty_rows):
        notes.append(
            f"{path} has no text column that compat knows, so placeholders were not counted."
        )
    findings += (e for check in (contents, media, shapes) for e in check.findings(str(path)))
    return count
