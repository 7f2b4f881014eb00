import torch
from toy import MODEL
from transformers import AutoModelForCausalLM
from transformers.cache_utils import Cache, DynamicCache


def room_left(past_key_values):
    if isinstance(past_key_values, Cache):
        limit = past_key_values.get_max_length()
        return None if limit is None else limit - past_key_values.seen_tokens


model = AutoModelForCausalLM.from_pretrained(MODEL)
cache = DynamicCache()
model(torch.tensor([[3, 4, 5]]), past_key_values=cache, use_cache=True)
print(room_left(cache), cache.key_cache[0].shape)
