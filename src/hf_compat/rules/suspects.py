"""Which packages a failure points at. This only orders guesses; runs decide between them."""

import re
from functools import cache

from hf_compat.catalog.tables import Catalog
from hf_compat.evidence.records import Observation

# Every forward pass goes through these, whoever is at fault.
_PLUMBING = ("torch/nn/modules/module.py", "torch/utils/_contextlib.py", "torch/autograd/grad_mode")
_MODEL_CODE = re.compile(r'File "(transformers/models/|[^"]*transformers_modules)')


def suspects(catalog: Catalog, seen: Observation) -> list[str]:
    """The packages that the error names, then those in its traceback, then those it drives."""
    modules = {
        module: name
        for name, package in catalog.packages.items()
        for module in (name.replace("-", "_"), *package.modules)
    }
    named = [modules[word] for word in _words(seen.error, seen.traceback) if word in modules]
    needs = catalog.probes[seen.probe].needs
    driven = sorted((name for name in needs if name in catalog.packages), key="torch".__eq__)
    found = dict.fromkeys((*named, *driven))
    # Only torch pins its followers. A loose follower's version stands in badly for its leader's.
    loose = {name for name in found if catalog.packages[name].follows in found.keys() - {"torch"}}
    return sorted(found, key=loose.__contains__)


@cache
def _words(error: str, traceback: str) -> list[str]:
    files = re.findall(r'File "([^"]+)"', traceback)
    folders = [each.partition("/")[0] for each in reversed(files) if not each.startswith(_PLUMBING)]
    return [*re.findall(r"\w+", error.lower()), *folders]


def outside_model_code(seen: Observation) -> bool:
    """Whether the library raised it in code that every model goes through."""
    if seen.stage == "import":
        return True
    return (
        'File "' in seen.traceback
        and not seen.error.startswith("WrongValue")
        and not _MODEL_CODE.search(seen.traceback)
    )
