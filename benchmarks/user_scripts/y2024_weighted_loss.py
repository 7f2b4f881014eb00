import torch
from toy import MODEL, token_rows
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments


class SmoothedTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = torch.nn.functional.cross_entropy(
            outputs.logits.transpose(1, 2), labels, label_smoothing=0.1
        )
        return (loss, outputs) if return_outputs else loss


options = dict(output_dir="out", max_steps=1, report_to="none")
model = AutoModelForCausalLM.from_pretrained(MODEL)
SmoothedTrainer(model, TrainingArguments(**options), train_dataset=token_rows()).train()
