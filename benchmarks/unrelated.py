"""Scripts that fail for reasons that no version mends. Many borrow a library's names."""

_TORCH = "import torch\n"
_DATASET = "from datasets import Dataset\nrows = Dataset.from_dict({'text': ['a']})\n"

SCRIPTS = [
    "class Config: pass\nConfig().hidden_size",
    "class Model: pass\nModel().generation_config",
    "class Args: pass\nArgs().max_seq_length",
    "class MyDataset:\n def __init__(self): pass\nMyDataset(tokenizer=None)",
    "class Logger:\n def log(self, logs): pass\nLogger().log({}, 0)",
    "class Net:\n def forward(self, x): pass\nNet().forward(1, labels=2)",
    "def main(): pass\nmain(1)",
    "def train(model): pass\ntrain(None, resume_from_checkpoint=True)",
    "def compute_metrics(outputs, tokenizer): pass\ncompute_metrics(None)",
    "def load_model(path): pass\nload_model('a', 'cpu')",
    "model = None\nmodel.config",
    "batch = {}\nbatch.input_ids",
    "batch = {}\nbatch['labels']",
    "import my_helpers",
    "import flash_attn",
    "from os import load_dataset",
    "import json\njson.loads('{')",
    "open('train.json')",
    "tokenizer('a')",
    _TORCH + "torch.ones(7) + torch.ones(6)",
    _TORCH + "torch.nn.Linear(2, 2)(torch.ones(3))",
    _TORCH + "torch.nn.Embedding(2, 2)(torch.tensor([5]))",
    _TORCH + "torch.ones(1).backward()",
    _TORCH + "torch.nn.Linear(2, 2).generate()",
    _TORCH + "torch.empty(2**50)",
    _DATASET + "rows['label']",
    _DATASET + "rows.map(lambda row, extra: row)",
    "from peft import get_peft_model\nget_peft_model()",
    "from transformers import AutoConfig\nAutoConfig.from_pretrained('./nowhere/at/all')",
    "from transformers import Trainer\nTrainer(model=None, learning_rate=0.1)",
]
