from datasets import Dataset
from toy import MODEL
from trl import GRPOConfig, GRPOTrainer


def brevity(completions, **kwargs):
    return [-float(len(each)) for each in completions]


config = GRPOConfig(
    output_dir="out",
    max_steps=1,
    per_device_train_batch_size=2,
    num_generations=2,
    max_prompt_length=8,
    max_completion_length=2,
    loss_type="dr_grpo",
    bf16=False,
    report_to="none",
)
prompts = Dataset.from_dict({"prompt": ["the tea is", "the kettle is"]})
GRPOTrainer(model=MODEL, reward_funcs=brevity, args=config, train_dataset=prompts).train()
