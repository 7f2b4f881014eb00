"""Which versions of the fine-tuning libraries work together, from runs that really happened."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hf_compat.answers import (
        Checked,
        Diagnosis,
        Explanation,
        Preflight,
        Resolution,
        SymbolHistory,
    )
    from hf_compat.checkpoints.api import preflight
    from hf_compat.commands.browse.api import (
        explain,
        list_breakages,
        list_models,
        list_stacks,
        list_tasks,
        table,
    )
    from hf_compat.commands.check.api import check
    from hf_compat.commands.migrate import migrate
    from hf_compat.commands.resolve.api import resolve
    from hf_compat.commands.symbol import symbol
    from hf_compat.diagnosis.api import diagnose
    from hf_compat.errors import CompatError
    from hf_compat.rehearsal.api import rehearse

__all__ = [
    "Checked",
    "CompatError",
    "Diagnosis",
    "Explanation",
    "Preflight",
    "Resolution",
    "SymbolHistory",
    "check",
    "diagnose",
    "explain",
    "list_breakages",
    "list_models",
    "list_stacks",
    "list_tasks",
    "migrate",
    "preflight",
    "rehearse",
    "resolve",
    "symbol",
    "table",
]
_HOMES = {
    "check": "commands.check.api",
    "diagnose": "diagnosis.api",
    "migrate": "commands.migrate",
    "preflight": "checkpoints.api",
    "rehearse": "rehearsal.api",
    "resolve": "commands.resolve.api",
    "symbol": "commands.symbol",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that no question waits for another's imports."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name[0].isupper():
        module = "errors" if name == "CompatError" else "answers"
    else:
        module = _HOMES.get(name, "commands.browse.api")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
