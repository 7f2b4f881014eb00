from toy import MODEL, token_rows
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments


class Scheduled(Trainer):
    def _maybe_log_save_evaluate(self, tr_loss, grad_norm, model, trial, epoch, ignore_keys):
        super()._maybe_log_save_evaluate(tr_loss, grad_norm, model, trial, epoch, ignore_keys)

    def _save_checkpoint(self, model, trial, metrics=None):
        print("not saving step", self.state.global_step)


arguments = TrainingArguments("out", max_steps=1, save_steps=1, report_to="none")
model = AutoModelForCausalLM.from_pretrained(MODEL)
Scheduled(model=model, args=arguments, train_dataset=token_rows()).train()
