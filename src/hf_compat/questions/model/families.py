"""The declared family, if any, that a checkpoint belongs to."""

import hashlib

from hf_compat.catalog.tables import Catalog
from hf_compat.sources.checkpoint_files import Checkpoint, Json, table


def family_of(catalog: Catalog, config: Json) -> str | None:
    """By model type. Llama 3.1 shares Llama's, and differs by the RoPE type in its fixture."""
    alike = {
        name: _rope_type(model.fixture["config"])
        for name, model in catalog.models.items()
        if not model.stand_in and model.fixture["config"]["model_type"] == config.get("model_type")
    }
    return min(alike, key=lambda name: alike[name] != _rope_type(config), default=None)


def variant_of(catalog: Catalog, family: str, checkpoint: Checkpoint) -> str | None:
    """The one whose modeling file the checkpoint has, line ends aside."""
    hashes = {hashlib.sha256(text.encode()).hexdigest() for text in checkpoint.code.values()}
    variants = catalog.models[family].variants
    return next((name for name, each in variants.items() if each.code_sha256 in hashes), None)


def _rope_type(config: Json) -> object:
    settings = table(config, "rope_scaling") or table(config, "rope_parameters")
    return settings.get("rope_type") or settings.get("type") or "default"
