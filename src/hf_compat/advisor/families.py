"""The declared family, if any, that a checkpoint belongs to."""

from hf_compat.model.catalog import Catalog
from hf_compat.model.checkpoints import Json, table


def family_of(catalog: Catalog, config: Json) -> str | None:
    """By model type. Llama 3.1 shares Llama's, and differs by the RoPE type in its fixture."""
    alike = {
        name: _rope_type(model.fixture["config"])
        for name, model in catalog.models.items()
        if not model.stand_in and model.fixture["config"]["model_type"] == config.get("model_type")
    }
    return min(alike, key=lambda name: alike[name] != _rope_type(config), default=None)


def _rope_type(config: Json) -> object:
    settings = table(config, "rope_scaling") or table(config, "rope_parameters")
    return settings.get("rope_type") or settings.get("type") or "default"
