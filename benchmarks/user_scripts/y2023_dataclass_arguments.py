from dataclasses import dataclass, field

import transformers
from toy import MODEL, token_rows
from transformers import Trainer


@dataclass
class TrainingArguments(transformers.TrainingArguments):
    model_max_length: int = field(default=16)


def save(trainer: transformers.Trainer, folder: str):
    if trainer.args.should_save:
        trainer.save_model(folder)
        trainer.tokenizer.save_pretrained(folder)


def main():
    parser = transformers.HfArgumentParser((TrainingArguments,))
    (args,) = parser.parse_args_into_dataclasses(
        ["--output_dir", "out", "--max_steps", "1", "--report_to", "none"]
    )
    print("overwriting" if args.overwrite_output_dir else "keeping", args.model_max_length)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    trainer = Trainer(model=model, tokenizer=tokenizer, args=args, train_dataset=token_rows())
    trainer.train()
    save(trainer, args.output_dir)


if __name__ == "__main__":
    main()
