"""The parts that packages play, as matrix/dependencies.toml declares them."""

import re
from collections.abc import Container

from hf_compat.catalog.declared import Declared


class Dependencies(Declared, frozen=True):
    leader: str
    backend: str
    picked_by_backend: tuple[str, ...]
    seeded: str
    data_only: frozenset[str]
    used_if_present: frozenset[str]
    built_on_install: frozenset[str]
    enforced: dict[str, frozenset[str]]
    vendored: dict[str, frozenset[str]]
    import_names: dict[str, str]

    def comes_with_torch(self, package: str, asked_for: Container[str] = ()) -> bool:
        """Each torch build pins these itself, and CPU, ROCm and other CUDA builds pin others."""
        return package not in asked_for and any(
            package.startswith(each) if each.endswith("-") else package == each
            for each in self.picked_by_backend
        )

    def missing_in(self, error: str) -> str:
        """The package whose absence the error reports, if it does."""
        found = re.search(r"No module named '(\w+)'", error)
        module = found[1].lower() if found else ""
        return self.import_names.get(module, module.replace("_", "-"))
