from toy import MODEL, texts
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

SETTINGS = {
    "output_dir": "out",
    "max_steps": 1,
    "max_seq_length": 16,
    "dataset_text_field": "text",
    "bf16": False,
    "report_to": "none",
}
trainer = SFTTrainer(
    AutoModelForCausalLM.from_pretrained(MODEL),
    args=SFTConfig(**SETTINGS),
    train_dataset=texts(),
    tokenizer=AutoTokenizer.from_pretrained(MODEL),
)
trainer.train()
