from toy import MODEL, token_rows
from transformers import AutoModelForCausalLM, Trainer, TrainerCallback, TrainingArguments


class Printer(TrainerCallback):
    def on_log(self, args, state, control, logs=None, **kwargs):
        print(state.global_step, logs)


class Counting(Trainer):
    def training_step(self, model, inputs, num_items_in_batch=None):
        print(inputs["input_ids"].numel())
        return super().training_step(model, inputs, num_items_in_batch)

    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        return super().compute_loss(model, inputs, return_outputs, **kwargs)


arguments = TrainingArguments(output_dir="out", max_steps=1, report_to="none")
model = AutoModelForCausalLM.from_pretrained(MODEL)
Counting(model=model, args=arguments, train_dataset=token_rows(), callbacks=[Printer()]).train()
