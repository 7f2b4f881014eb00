import argparse

import transformers
from toy import MODEL, token_rows


def main(options):
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model)
    settings = dict(output_dir="out", no_cuda=True, report_to="none")
    if options.evaluate:
        settings["evaluation_strategy"] = "epoch"
    arguments = transformers.TrainingArguments(**settings)
    trainer = transformers.Trainer(model=model, args=arguments, train_dataset=token_rows())
    print(trainer.is_world_process_zero(), trainer.use_apex)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--evaluate", action="store_true")
    main(parser.parse_args())
