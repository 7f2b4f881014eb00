"""The parts that packages play, as matrix/dependencies.toml declares them."""

from collections.abc import Container

from hf_compat.catalog.declared import Declared


class Dependencies(Declared, frozen=True):
    leader: str
    backend: str
    picked_by_backend: tuple[str, ...]
    seeded: str
    data_only: frozenset[str]
    used_if_present: frozenset[str]
    import_names: dict[str, str]

    def comes_with_torch(self, package: str, asked_for: Container[str] = ()) -> bool:
        """Each torch build pins these itself, and CPU, ROCm and other CUDA builds pin others."""
        return package not in asked_for and any(
            package.startswith(each) if each.endswith("-") else package == each
            for each in self.picked_by_backend
        )
