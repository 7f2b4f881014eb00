"""Written to run on every release."""

import inspect

import transformers
from packaging import version
from toy import MODEL, token_rows

try:
    from transformers.deepspeed import is_deepspeed_zero3_enabled
except ImportError:
    from transformers.integrations import is_deepspeed_zero3_enabled

NEW_NAMES = version.parse(transformers.__version__) >= version.parse("4.41.0")
options = {"output_dir": "out", "max_steps": 1, "report_to": "none"}
if NEW_NAMES:
    arguments = transformers.TrainingArguments(eval_strategy="no", **options)
else:
    arguments = transformers.TrainingArguments(evaluation_strategy="no", **options)

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
parts = {"model": transformers.AutoModelForCausalLM.from_pretrained(MODEL), "args": arguments}
if "processing_class" in inspect.signature(transformers.Trainer.__init__).parameters:
    parts["processing_class"] = tokenizer
else:
    parts["tokenizer"] = tokenizer
trainer = transformers.Trainer(train_dataset=token_rows(), **parts)
saved = trainer.processing_class if hasattr(trainer, "processing_class") else trainer.tokenizer
print(is_deepspeed_zero3_enabled(), saved.pad_token)
