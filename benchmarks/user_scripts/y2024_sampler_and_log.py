from torch.utils.data import SequentialSampler
from toy import MODEL, token_rows
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments


class InOrder(Trainer):
    def _get_train_sampler(self):
        return SequentialSampler(self.train_dataset)

    def log(self, logs):
        logs["seen"] = self.state.global_step
        super().log(logs)


arguments = TrainingArguments(output_dir="out", max_steps=1, logging_steps=1, report_to="none")
model = AutoModelForCausalLM.from_pretrained(MODEL)
InOrder(model=model, args=arguments, train_dataset=token_rows()).train()
