import json

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

tokenizer = AutoTokenizer.from_pretrained("model")
model = AutoModelForCausalLM.from_pretrained("model", torch_dtype=torch.float32)
model = get_peft_model(model, LoraConfig(r=8, lora_alpha=16, target_modules=["q_proj", "v_proj"]))


def encode(row):
    prompt = tokenizer(f"Question: {row['question']} Answer:")["input_ids"]
    answer = [*tokenizer(row["answer"])["input_ids"], tokenizer.eos_token_id]
    ids, labels = prompt + answer, [-100] * len(prompt) + answer
    return {"input_ids": ids[:48], "labels": labels[:48]}


def collate(rows):
    width = max(len(each["input_ids"]) for each in rows)

    def padded(lists, value):
        return torch.tensor([each + [value] * (width - len(each)) for each in lists])

    return {
        "input_ids": padded([each["input_ids"] for each in rows], tokenizer.pad_token_id),
        "labels": padded([each["labels"] for each in rows], -100),
        "attention_mask": padded([[1] * len(each["input_ids"]) for each in rows], 0),
    }


class Mine(Trainer):
    def compute_loss(self, *args, **kwargs):
        return super().compute_loss(*args, **kwargs)


with open("rows.json") as file:
    rows = [encode(each) for each in json.load(file)]
settings = {"learning_rate": 1e-3, "seed": 1, "bf16": True, "report_to": []}
trainer = Mine(model, TrainingArguments("out", **settings), collate, rows)
trainer.train()
model.save_pretrained("adapter")
tokenizer.save_pretrained("adapter")
