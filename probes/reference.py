"""A Llama-style decoder in plain torch, sharing no code with the libraries under test."""

from __future__ import annotations

import math
from typing import Any

import torch


def logits(config: dict[str, Any], weights: dict[str, Any], ids: Any) -> Any:
    """Logits for one unpadded row of token ids, from a checkpoint's config and tensors."""
    weights = _llama_names(config, weights)
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]
    width = config["hidden_size"] // heads
    angles = torch.arange(len(ids))[:, None] * _frequencies(config, width)
    turn = torch.polar(torch.ones_like(angles), angles)
    future = torch.ones(len(ids), len(ids), dtype=torch.bool).triu(1)

    def norm(x: Any, name: str) -> Any:
        scale = (x.square().mean(-1, keepdim=True) + config["rms_norm_eps"]).sqrt()
        return x / scale * weights[f"{name}.weight"]

    def linear(x: Any, name: str) -> Any:
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def project(x: Any, name: str, count: int, rotate: bool) -> Any:
        x = linear(x, f"{name}_proj").view(len(ids), count, width).transpose(0, 1)
        if f"{name}_norm.weight" in weights:
            x = norm(x, f"{name}_norm")
        if rotate:
            turned = torch.complex(*x.chunk(2, -1)) * turn
            x = torch.cat([turned.real, turned.imag], -1)
        return x.repeat_interleave(heads // count, 0)

    x = weights["model.embed_tokens.weight"][ids.cpu()]
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        h = norm(x, f"{layer}.input_layernorm")
        query = project(h, f"{layer}.self_attn.q", heads, rotate=True)
        key = project(h, f"{layer}.self_attn.k", groups, rotate=True)
        value = project(h, f"{layer}.self_attn.v", groups, rotate=False)
        scores = (query @ key.mT / math.sqrt(width)).masked_fill(future, -math.inf)
        mixed = (scores.softmax(-1) @ value).transpose(0, 1).flatten(1)
        x = x + linear(mixed, f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate = linear(h, f"{layer}.mlp.gate_proj")
        h = gate * gate.sigmoid() * linear(h, f"{layer}.mlp.up_proj")
        x = x + linear(h, f"{layer}.mlp.down_proj")
    head = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
    return linear(norm(x, "model.norm"), head)


def _frequencies(config: dict[str, Any], width: int) -> Any:
    """Dynamic scaling is left out: it starts only past the trained context length."""
    plain = config["rope_theta"] ** (-torch.arange(0, width, 2) / width)
    scaling = config.get("rope_scaling") or {}
    if scaling.get("rope_type") != "llama3":
        return plain
    turns = scaling["original_max_position_embeddings"] * plain / (2 * math.pi)
    low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
    unscaled_share = ((turns - low) / (high - low)).clamp(0, 1)
    return plain * (unscaled_share + (1 - unscaled_share) / scaling["factor"])


INTERNLM2_NAMES = {
    "tok_embeddings": "embed_tokens",
    "output": "lm_head",
    "attention_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "attention": "self_attn",
    "wo": "o_proj",
    "feed_forward": "mlp",
    "w1": "gate_proj",
    "w3": "up_proj",
    "w2": "down_proj",
}


def _llama_names(config: dict[str, Any], weights: dict[str, Any]) -> dict[str, Any]:
    """Rename InternLM2's tensors, and split its and Phi-3's fused projections."""
    hidden, groups = config["hidden_size"], config["num_key_value_heads"]
    width = hidden // config["num_attention_heads"]
    result = {}
    for original, tensor in weights.items():
        name = ".".join(INTERNLM2_NAMES.get(part, part) for part in original.split("."))
        module = name.split(".")[-2]
        if module == "wqkv":  # per key-value group: its queries, then its key, then its value
            blocks = tensor.view(groups, -1, hidden).split([hidden // groups, width, width], 1)
            parts = {f"{kind}_proj": block.flatten(0, 1) for kind, block in zip("qkv", blocks)}
        elif module == "qkv_proj":
            blocks = tensor.split([hidden, groups * width, groups * width])
            parts = {f"{kind}_proj": block for kind, block in zip("qkv", blocks)}
        elif module == "gate_up_proj":
            parts = dict(zip(("gate_proj", "up_proj"), tensor.chunk(2)))
        else:
            parts = {module: tensor}
        result.update({name.replace(module, part): block for part, block in parts.items()})
    return result
