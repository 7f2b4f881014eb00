from peft import LoraConfig, get_peft_model
from toy import MODEL, texts
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
)

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = get_peft_model(
    AutoModelForCausalLM.from_pretrained(MODEL), LoraConfig(r=2, task_type="CAUSAL_LM")
)
rows = texts().map(lambda batch: tokenizer(batch["text"]), batched=True, remove_columns=["text"])
trainer = Trainer(
    model=model,
    args=TrainingArguments("out", max_steps=1, warmup_steps=0, report_to="none"),
    train_dataset=rows,
    data_collator=DataCollatorForLanguageModeling(tokenizer, mlm=False),
)
trainer.train(resume_from_checkpoint=False)
trainer.save_model()
