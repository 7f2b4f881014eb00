"""Runs inside a stack: takes one call on each line of stdin, and prints its result or error."""

import json
import sys
from contextlib import redirect_stdout

import datasets
import pandas
import transformers
import trl
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["<pad>", "</s>", "the", "cat", "sat", "flew"]


def save(folder, **options):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder, **options)
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        eos_token="</s>",
        chat_template="{% for each in messages %}{{ each.content }} {% endfor %}",
        model_input_names=["input_ids", "attention_mask"],
    ).save_pretrained(folder)


def load(kind, data, **options):
    return datasets.load_dataset(kind, data_files=data, split="train", **options).to_list()


def load_with_pandas(data):
    return datasets.Dataset.from_pandas(pandas.read_json(data), preserve_index=False).to_list()


def train(folder, data, task):
    trainer, config = (getattr(trl, task.upper() + each) for each in ("Trainer", "Config"))
    trainer(
        model=transformers.AutoModelForCausalLM.from_pretrained(folder),
        processing_class=transformers.AutoTokenizer.from_pretrained(folder),
        train_dataset=datasets.load_dataset("json", data_files=data, split="train"),
        args=config(f"{folder}-out", max_steps=1, use_cpu=True, report_to=[], save_strategy="no"),
    ).train()


for line in sys.stdin:
    name, arguments, options = json.loads(line)
    try:
        with redirect_stdout(sys.stderr):
            answer = {"result": globals()[name](*arguments, **options)}
    except Exception as error:
        answer = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(answer), flush=True)
