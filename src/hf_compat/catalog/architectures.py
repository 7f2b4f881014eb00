"""A model type that is declared in one line, and probed from transformers' default config."""

from typing import Any

from hf_compat.catalog.declared import Declared

REVISION = 1  # of the shrinking, which every architecture shares
NOT_COVERED = (
    "Settings and tokenizers of published checkpoints: transformers' default config for the type "
    "ran, shrunken."
)


class Architecture(Declared, frozen=True):
    hub: tuple[str, ...] = ()
    config: dict[str, Any] = {}
    revision: int = 0  # raised when `config` changes
    not_covered: tuple[str, ...] = ()
