import torch
from toy import MODEL
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
cache = DynamicCache(config=model.config)
inputs = tokenizer.apply_chat_template(
    [{"role": "user", "content": "the tea"}], return_tensors="pt", return_dict=True
)
model.generate(**inputs, past_key_values=cache, max_new_tokens=2)
print(len(cache.layers))
