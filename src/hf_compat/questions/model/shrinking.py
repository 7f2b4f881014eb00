"""A config with tiny sizes that keeps its traits: RoPE, grouped heads, tokens and vocabulary."""

import re
from collections.abc import Mapping
from typing import Any

from hf_compat.errors import UnprobeableError
from hf_compat.sources.checkpoint_files import Json

# One width and one head size everywhere, so that nested parts still fit each other.
HEADS, HEAD_SIZE = 4, 16
WIDTH = HEADS * HEAD_SIZE
_SMALLEST_VOCABULARY = 320  # the probes' token ids reach that far
_LONGEST_CONTEXT = 4096  # some releases allocate its square

_LAYERS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "depth")
_HEADS = ("num_attention_heads", "n_head", "n_heads", "num_heads")
_KV_HEADS = ("num_key_value_heads", "num_kv_heads", "n_head_kv", "multi_query_group_num")
_WIDTHS = ("hidden_size", "n_embd", "d_model", "embed_dim")
_SIZES = {
    **dict.fromkeys((*_WIDTHS, "out_hidden_size", "projection_dim", "word_embed_proj_dim"), WIDTH),
    **dict.fromkeys(("n_inner", "ffn_dim", "ffn_hidden_size"), 96),
    **dict.fromkeys(_HEADS, HEADS),
    **dict.fromkeys(("head_dim", "kv_channels", "v_head_dim", "kv_lora_rank"), HEAD_SIZE),
    **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim", "q_lora_rank"), HEAD_SIZE),
    **dict.fromkeys(("num_experts", "num_local_experts", "n_routed_experts"), 4),
}
_CAPS = {
    **dict.fromkeys(("num_experts_per_tok", "max_window_layers", "sliding_window_pattern"), 2),
    **dict.fromkeys(("n_group", "topk_group", "first_k_dense_replace"), 1),
    "rotary_dim": HEAD_SIZE // 2,
}
_LAYER_INDEXES = {"deepstack_visual_indexes": [0], "fullatt_block_indexes": [1]}
# They choose kernels, precision or extra loss terms, which the probes do not cover.
_DROPPED = ("quantization_config", "_attn_implementation", "output_router_logits", "_name_or_path")
_PARTS = ("text_config", "vision_config")


def shrunken(config: Json) -> dict[str, Any]:
    has_sizes = all(_first(config, keys) for keys in (_LAYERS, _HEADS, _WIDTHS))
    if not (has_sizes or isinstance(config.get("text_config"), Mapping)):
        raise UnprobeableError(
            "its config gives no width, number of layers and number of heads under a known name"
        )
    return _part(config)


def _part(config: Json, defaults: Json | None = None) -> dict[str, Any]:
    small = {key: _value(key, each) for key, each in config.items() if key not in _DROPPED}
    for key in _PARTS:
        if isinstance(config.get(key), Mapping):
            small[key] = _part(config[key], _defaults_of(config[key], key))
    if layers := _first(config, _LAYERS):
        small |= _fewer_layers(config, layers)
    heads = _first(config, _HEADS)
    for key in _KV_HEADS:
        if groups := _first(config, (key,)):
            small[key] = 1 if groups == 1 else HEADS if groups == heads else HEADS // 2
    for key in ("rope_scaling", "rope_parameters"):
        if isinstance(config.get(key), Mapping):
            small[key] = _rope(config[key], config)
    if "original_max_position_embeddings" not in str(config) and _first(
        config, ("max_position_embeddings",)
    ):
        small["max_position_embeddings"] = min(config["max_position_embeddings"], _LONGEST_CONTEXT)
    return {**(defaults or {}), **small}


def _defaults_of(part: Json, key: str) -> Json:
    """A nested config leaves out the sizes that equal its class's defaults, which are large."""
    sizes = {_LAYERS: 2, _HEADS: HEADS, _WIDTHS: WIDTH, ("intermediate_size",): 96}
    if key == "text_config":
        sizes[_KV_HEADS] = HEADS // 2
    return {keys[0]: size for keys, size in sizes.items() if not _first(part, keys)}


def _value(key: str, value: Any) -> Any:
    if key in ("torch_dtype", "dtype"):
        return "float32"
    if key == "attn_implementation":
        return "eager"
    if key in _LAYER_INDEXES:
        return _LAYER_INDEXES[key]
    if isinstance(value, float) and re.search(r"dropout|pdrop|drop_path|layerdrop|jitter", key):
        return 0.0
    if not _is_size(value):
        return value
    if key == "vocab_size":
        return max(value, _SMALLEST_VOCABULARY)
    if key.endswith("intermediate_size"):
        return 96
    return _SIZES.get(key) or min(value, _CAPS.get(key, value))


def _fewer_layers(config: Json, layers: int) -> dict[str, Any]:
    """The first two, or one of each kind. Every list with an entry for each layer follows."""
    lists = {
        key: each
        for key, each in config.items()
        if isinstance(each, list)
        and len(each) == layers
        and "layer" in key
        and key not in _LAYER_INDEXES
    }
    kinds = [repr([each[index] for each in lists.values()]) for index in range(min(layers, 1000))]
    kept = [kinds.index(kind) for kind in dict.fromkeys(kinds)][:4]
    kept = kept if len(kept) > 1 else [0, layers - 1]
    return {
        **{key: len(kept) for key in _LAYERS if _first(config, (key,))},
        **{key: [each[index] for index in kept] for key, each in lists.items()},
    }


def _rope(settings: Json, config: Json) -> dict[str, Any]:
    """Some settings have an entry for each rotary frequency, or divide those among axes."""
    share = settings.get("partial_rotary_factor") or config.get("partial_rotary_factor")
    frequencies = int(HEAD_SIZE * (share if isinstance(share, float) else 1)) // 2
    small = dict(settings)
    for key, each in settings.items():
        if key in ("short_factor", "long_factor") and isinstance(each, list):
            small[key] = each[:frequencies]
        elif key == "mrope_section" and isinstance(each, list) and each:
            even, spare = divmod(frequencies, len(each))
            small[key] = [even + spare, *[even] * (len(each) - 1)]
    return small


def _is_size(value: Any) -> bool:
    return type(value) is int and value > 0


def _first(config: Json, keys: tuple[str, ...]) -> int:
    return next((config[key] for key in keys if _is_size(config.get(key))), 0)
