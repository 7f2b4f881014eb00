"""`diagnose`: from a traceback to its cause and remedy."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat.answers import Diagnosis, Fix
from hf_compat.catalog.schema import Catalog
from hf_compat.environment import Environment
from hf_compat.errors import UsageError
from hf_compat.inputs.text import STDIN
from hf_compat.question.options import File, Folder, open_store, staleness
from hf_compat.question.user_versions import given_versions, starting_target
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.solver.fix import fix_for
from hf_compat.store.records import Device
from hf_compat.versions import in_words

if TYPE_CHECKING:
    from hf_compat.index.lookup import Index


def diagnose(
    log: str = "",
    *,
    file: File | None = None,
    requirements: File | Iterable[File] = (),
    env: File | None = None,
    python: str | None = None,
    device: Device = "cpu",
    results: Folder | None = None,
) -> Diagnosis:
    """Give the log's text, or a `file` to stream it from."""
    from hf_compat.index.lookup import Index

    if log and file is not None:
        raise UsageError("give either the log's text or its file, not both.")
    library = open_store(results, device)
    setup = given_versions(library, requirements, env, python, stdin_is_taken=file == STDIN)
    return answer(library, Index(), log, file, setup, python)


def answer(
    library: ResultStore,
    symbols: "Index",
    log: str,
    file: File | None = None,
    setup: Environment | None = None,
    python: str | None = None,
) -> Diagnosis:
    # Imported late, so that their patterns are not compiled for every other command.
    from hf_compat.diagnosis import symptoms
    from hf_compat.diagnosis.from_behaviours import as_messages, of_loading
    from hf_compat.diagnosis.from_index import IndexReader
    from hf_compat.diagnosis.joining import joined
    from hf_compat.diagnosis.matching import Matcher
    from hf_compat.diagnosis.remedies import advice_of_alike, matches_of, why_no_match
    from hf_compat.inputs.logs import LogReader

    catalog = replace(library.catalog, messages=library.catalog.messages | as_messages())
    today = setup.versions if setup else {}
    matcher = Matcher(catalog, library.causes())
    reader = LogReader(matcher.may_match, matcher.cues, _spellings(library.catalog))
    raised = reader.of_text(log) if file is None else reader.of_file(os.fspath(file))
    candidates = matcher.candidates(raised)
    notes = [each.note for each in matcher.notes.values() if not each.alone]
    if reader.versions and not setup and (candidates or matcher.symbols):
        unknown = frozenset(library.catalog.packages.keys() - reader.versions.keys())
        setup = Environment("the log", starting_target(python, None), reader.versions, unknown)
        notes.append(f"The log says that you have {in_words(reader.versions)}.")

    def fix(rule: Rule) -> Fix | None:
        return fix_for(library, setup, rule) if setup else None

    matches, ruled_out = matches_of(catalog, candidates, setup, fix)
    index = IndexReader(symbols, library, setup.versions if setup else {})
    readings = [e for error, where in matcher.symbols.items() for e in index.read(error, where)]
    matches = joined(matches, readings, advice_of_alike(catalog, candidates), fix)
    for error, where in () if matches else matcher.symbols.items():
        matches += of_loading(error, where, symbols, setup.versions if setup else {})
    ruled_out += tuple(index.ruled_out)
    if not matches and (jumps := symptoms.jumps_in(reader.complaint, today)):
        matches = symptoms.silent_changes(reader.complaint, jumps)
        notes = [symptoms.how_to_settle(jumps)]
    elif not matches:
        notes += dict.fromkeys(index.hints)
        notes += (each.note for each in matcher.notes.values() if each.alone)
        is_explained = bool(index.hints or matcher.notes)
        notes += why_no_match(ruled_out, matcher.too_common, is_explained)
    return Diagnosis(tuple(matches), ruled_out, tuple(notes), staleness(library))


def _spellings(catalog: Catalog) -> dict[str, str]:
    names = {name: name for name in (*catalog.packages, *catalog.neighbours)}
    return names | {f"py{name}": name for name in catalog.packages}  # as in "PyTorch"
