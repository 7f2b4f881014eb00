"""Errors that no name explains: a measured behaviour, or a keyword that loading passes on."""

import re
from collections.abc import Iterator, Mapping

from hf_compat.answers import Match
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.catalog.schema import Message
from hf_compat.diagnosis.symbol_errors import SymbolError
from hf_compat.index.lookup import Index
from hf_compat.store.values import history
from hf_compat.tracebacks import Raised
from hf_compat.versions import OR, ReleaseSet, in_range

_LOADER = "transformers"


def as_messages() -> dict[str, Message]:
    found = {}
    for name, each in load_behaviours().changes.items():
        changes = history(each.package, name).stretches[1:]
        if each.pattern and changes:
            older = f"<{changes[0].first}"
            found[name] = Message(
                pattern=each.pattern,
                context=each.context,
                summary=f"since {each.package} {changes[0].first}, {each.summary}",
                fix=f"In your code, {each.advice}. Or install '{each.package}{older}'.",
                packages=(each.package,),
                needs={each.package: older},
            )
    return found


def of_loading(
    error: SymbolError, raised: Raised, index: Index, versions: Mapping[str, str]
) -> Iterator[Match]:
    """from_pretrained hands a keyword that it does not know to the model's constructor."""
    is_a_model = re.search(r"[a-z\d]For[A-Z]|.Model$", error.owner) and index.search(error.owner)
    if (error.fault, error.function) != ("keyword", "__init__") or not is_a_model:
        return
    from hf_compat.scripts.api import read_script_text

    call = f"{_LOADER}.AutoModelForCausalLM.from_pretrained('', {error.name}=None)"
    code, releases = read_script_text(f"import {_LOADER}\n{call}"), index.releases(_LOADER)
    suspected = [versions[_LOADER]] if _LOADER in versions else [releases[-1], releases[0]]
    for version in suspected:
        for each in code.findings(index.beside(_LOADER, version)):
            failing = each.rule.ranges[_LOADER]
            working = ReleaseSet(releases, {e for e in releases if not in_range(e, failing)})
            yield Match(
                id=each.rule.id,
                kind="breakage",
                remedy="pin",
                packages=(_LOADER,),
                summary=each.rule.summary,
                fix=f"Leave {error.name} out, or take {_LOADER}{working}.",
                error=raised.headline,
                line=raised.line,
                implies=tuple({_LOADER: one} for one in failing.split(OR)),
                basis="source",
            )
            return
