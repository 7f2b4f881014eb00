"""Which versions of the fine-tuning libraries work together, from runs that really happened."""

from hf_compat.api.browsing import explain, list_breakages, list_models, list_stacks, list_tasks
from hf_compat.api.checking import check
from hf_compat.api.resolving import resolve
from hf_compat.model.answers import Checked, Explanation, Resolution
from hf_compat.model.errors import CompatError

__all__ = [
    "Checked",
    "CompatError",
    "Explanation",
    "Resolution",
    "check",
    "explain",
    "list_breakages",
    "list_models",
    "list_stacks",
    "list_tasks",
    "resolve",
]
