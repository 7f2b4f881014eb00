"""Lines of a checkpoint's own code that the user's versions cannot satisfy."""

import os
from collections.abc import Callable, Container, Iterator, Sequence

from hf_compat.answers import FileFinding
from hf_compat.catalog.checklist import PLAINEST_MODEL, checklist
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.inputs.checkpoints import Checkpoint
from hf_compat.scripts.api import read_model_code


def faults(
    catalog: Catalog,
    checkpoint: Checkpoint,
    setup: Environment,
    tasks: Sequence[str],
    reported: Container[str],
    note: Callable[[str], None],
) -> Iterator[FileFinding]:
    """But for the places already `reported`. A line that may never run gets a note."""
    probes = {each.probe for each in checklist(catalog, PLAINEST_MODEL, tasks).required}
    code = read_model_code(checkpoint, generating=not tasks or "generate" in probes)
    for each in code.findings(setup.versions, with_edits=True):
        place = f"{checkpoint.place(os.path.basename(each.file))}:{each.line}"
        if place in reported:
            continue
        if not each.certain:
            note(f"{place}, if it runs: {each.rule.summary}.")
            continue
        edits = (f" Or change line {e.line} to: {e.new.strip()}" for e in each.edits if e.new)
        fix = f"Move out of {each.rule.extent}.{next(edits, '')}"
        yield FileFinding("model-code", place, each.rule.summary, fix)
