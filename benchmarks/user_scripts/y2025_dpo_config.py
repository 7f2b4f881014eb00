from toy import MODEL, pairs
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig as Config
from trl import DPOTrainer as Trainer


class Experiment:
    def __init__(self):
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.config = Config(
            output_dir="out",
            max_steps=1,
            beta=0.2,
            max_length=16,
            max_prompt_length=8,
            bf16=False,
            report_to="none",
        )

    def run(self):
        policy, reference = (AutoModelForCausalLM.from_pretrained(MODEL) for _ in range(2))
        Trainer(
            policy,
            reference,
            args=self.config,
            train_dataset=pairs(),
            processing_class=self.tokenizer,
        ).train()


Experiment().run()
