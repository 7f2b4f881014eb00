"""Which versions of the fine-tuning libraries work together, from runs that really happened."""

from hf_compat.api import (
    explain,
    list_breakages,
    list_models,
    list_stacks,
    list_tasks,
    resolve,
)
from hf_compat.model.answers import Explanation, Resolution
from hf_compat.model.errors import CompatError

__all__ = [
    "CompatError",
    "Explanation",
    "Resolution",
    "explain",
    "list_breakages",
    "list_models",
    "list_stacks",
    "list_tasks",
    "resolve",
]
