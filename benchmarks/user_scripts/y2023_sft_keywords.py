from peft import LoraConfig
from toy import MODEL, texts
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainingArguments
from trl import SFTTrainer

model = AutoModelForCausalLM.from_pretrained(MODEL)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
arguments = TrainingArguments(output_dir="out", max_steps=1, report_to="none")
trainer = SFTTrainer(
    model=model,
    train_dataset=texts(),
    peft_config=LoraConfig(r=2, task_type="CAUSAL_LM"),
    dataset_text_field="text",
    max_seq_length=16,
    tokenizer=tokenizer,
    args=arguments,
    packing=False,
)
trainer.train()
