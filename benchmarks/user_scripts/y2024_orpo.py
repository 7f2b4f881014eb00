from toy import MODEL, pairs
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import ORPOConfig, ORPOTrainer

config = ORPOConfig(
    output_dir="out",
    max_steps=1,
    max_length=16,
    max_prompt_length=8,
    remove_unused_columns=False,
    bf16=False,
    report_to="none",
)
ORPOTrainer(
    model=AutoModelForCausalLM.from_pretrained(MODEL),
    args=config,
    train_dataset=pairs(),
    processing_class=AutoTokenizer.from_pretrained(MODEL),
).train()
