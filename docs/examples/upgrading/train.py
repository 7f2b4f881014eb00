from transformers import AutoModelForCausalLM, TrainingArguments

model = AutoModelForCausalLM.from_pretrained("base")
arguments = TrainingArguments("out", evaluation_strategy="no", warmup_ratio=0.03)
