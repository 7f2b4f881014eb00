import transformers
from peft import (
    LoraConfig,
    get_peft_model,
    get_peft_model_state_dict,
    prepare_model_for_int8_training,
)
from toy import MODEL, token_rows


def train(val_set_size=2):
    model = transformers.LlamaForCausalLM.from_pretrained(MODEL)
    model = prepare_model_for_int8_training(model)
    config = LoraConfig(
        r=2, lora_alpha=4, target_modules=["q_proj"], bias="none", task_type="CAUSAL_LM"
    )
    model = get_peft_model(model, config)
    trainer = transformers.Trainer(
        model=model,
        train_dataset=token_rows(),
        eval_dataset=token_rows()[:val_set_size],
        args=transformers.TrainingArguments(
            output_dir="out",
            max_steps=1,
            evaluation_strategy="steps" if val_set_size > 0 else "no",
            group_by_length=False,
            report_to="none",
        ),
    )
    trainer.train()
    get_peft_model_state_dict(model)


if __name__ == "__main__":
    train()
