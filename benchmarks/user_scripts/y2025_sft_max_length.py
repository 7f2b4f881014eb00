from peft import LoraConfig
from toy import MODEL, texts
from transformers import AutoTokenizer
from trl import SFTConfig, SFTTrainer


def build():
    config = SFTConfig(output_dir="out", max_steps=1, max_length=16, bf16=False, report_to="none")
    return SFTTrainer(
        model=MODEL,
        args=config,
        train_dataset=texts(),
        processing_class=AutoTokenizer.from_pretrained(MODEL),
        peft_config=LoraConfig(r=2, exclude_modules=["lm_head"], task_type="CAUSAL_LM"),
    )


trainer = build()
trainer.train()
trainer.processing_class.save_pretrained("out")
