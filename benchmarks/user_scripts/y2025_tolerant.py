"""Written to run on every release."""

import dataclasses

import transformers
from toy import MODEL
from transformers import AutoModelForCausalLM, DynamicCache, TrainingArguments

MAJOR, MINOR = (int(each) for each in transformers.__version__.split(".")[:2])
wanted = {"evaluation_strategy": "no", "eval_strategy": "no", "warmup_ratio": 0.1}
known = {each.name for each in dataclasses.fields(TrainingArguments)}
for key in list(wanted):
    if key not in known:
        wanted.pop(key)
arguments = TrainingArguments("out", report_to="none", **wanted)
precision = {"dtype" if (MAJOR, MINOR) >= (4, 56) else "torch_dtype": "auto"}
model = AutoModelForCausalLM.from_pretrained(MODEL, **precision)
cache = DynamicCache()
try:
    seen = cache.seen_tokens
except AttributeError:
    seen = cache.get_seq_length()
if not hasattr(transformers, "AdamW"):
    from torch.optim import AdamW
else:
    AdamW = transformers.AdamW
print(AdamW(model.parameters()), seen, getattr(arguments, "logging_dir", None))
