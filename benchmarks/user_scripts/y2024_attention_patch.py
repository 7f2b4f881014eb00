import torch
from toy import MODEL
from transformers import AutoConfig
from transformers.modeling_attn_mask_utils import _prepare_4d_causal_attention_mask
from transformers.models.llama import modeling_llama
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, repeat_kv


class Quiet(modeling_llama.LlamaSdpaAttention):
    pass


config = AutoConfig.from_pretrained(MODEL)
rotary = LlamaRotaryEmbedding(8, max_position_embeddings=16)
hidden = torch.zeros(1, 3, 16)
print(_prepare_4d_causal_attention_mask(None, (1, 3), hidden, 0).shape, Quiet(config, 0))
print(repeat_kv(torch.zeros(1, 1, 3, 8), 2).shape)
