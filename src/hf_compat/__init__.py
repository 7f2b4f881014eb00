"""Which versions of the fine-tuning libraries work together, from runs that really happened."""

from hf_compat.api.browsing import (
    explain,
    list_breakages,
    list_models,
    list_stacks,
    list_tasks,
    table,
)
from hf_compat.api.checking import check
from hf_compat.api.diagnosing import diagnose
from hf_compat.api.preflighting import preflight
from hf_compat.api.resolving import resolve
from hf_compat.model.answers import Checked, Diagnosis, Explanation, Preflight, Resolution
from hf_compat.model.errors import CompatError

__all__ = [
    "Checked",
    "CompatError",
    "Diagnosis",
    "Explanation",
    "Preflight",
    "Resolution",
    "check",
    "diagnose",
    "explain",
    "list_breakages",
    "list_models",
    "list_stacks",
    "list_tasks",
    "preflight",
    "resolve",
    "table",
]
