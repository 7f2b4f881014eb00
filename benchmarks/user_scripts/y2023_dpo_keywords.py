import trl
from toy import MODEL, pairs
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainingArguments

policy = AutoModelForCausalLM.from_pretrained(MODEL)
reference = AutoModelForCausalLM.from_pretrained(MODEL)
arguments = TrainingArguments("out", max_steps=1, remove_unused_columns=False, report_to="none")
trl.DPOTrainer(
    policy,
    reference,
    args=arguments,
    beta=0.1,
    train_dataset=pairs(),
    tokenizer=AutoTokenizer.from_pretrained(MODEL),
    max_length=16,
    max_prompt_length=8,
).train()
