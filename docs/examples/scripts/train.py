from transformers import Trainer, TrainingArguments


class WeightedTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        return 2 * model(**inputs).loss


def train(model, rows):
    arguments = TrainingArguments("out", evaluation_strategy="no")
    WeightedTrainer(model, arguments, train_dataset=rows).train()
