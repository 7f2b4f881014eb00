import json

from hf_compat.scripts.api import read_model_code

MODEL = """\
from pathlib import Path
from transformers import PreTrainedModel
from transformers.cache_utils import Cache
from .helpers import cache_limit

Path(__file__).with_name("executed").touch()

class OwnForCausalLM(PreTrainedModel):
    def prepare_inputs_for_generation(self, input_ids, past_key_values=None, **kwargs):
        if past_key_values is not None:
            if isinstance(past_key_values, Cache):
                cache_limit(past_key_values)

    def _update_model_kwargs_for_generation(self, outputs, model_kwargs, **kwargs):
        return self._extract_past_from_model_output(outputs)

    def _set_gradient_checkpointing(self, module, value=False): ...

    def chat(self, past_key_values):
        return past_key_values.seen_tokens
"""
TOKENIZER = """\
from transformers import PreTrainedTokenizer

class OwnTokenizer(PreTrainedTokenizer):
    def _pad(self, encoded_inputs, max_length=None, padding_strategy=None,
             pad_to_multiple_of=None, return_attention_mask=None): ...
"""
FILES = {
    "config.json": json.dumps({"auto_map": {"AutoModelForCausalLM": "modeling.OwnForCausalLM"}}),
    "tokenizer_config.json": json.dumps(
        {"auto_map": {"AutoTokenizer": ["tok.OwnTokenizer", None]}}
    ),
    "modeling.py": MODEL,
    "tok.py": TOKENIZER,
    "helpers.py": "def cache_limit(cache):\n    return cache.get_max_length()\n",
    "convert.py": "from transformers import AdamW\n",
}


def found(folder, version, **options):
    for name, text in FILES.items():
        (folder / name).write_text(text)
    code = read_model_code(str(folder), **options)
    findings = code.findings({"transformers": version, "torch": "2.6.0"})
    assert not (folder / "executed").exists()
    return {(e.file.removeprefix(f"{folder}/"), e.line, e.certain) for e in findings}


def test_the_cache_and_the_hooks_are_checked(tmp_path):
    assert found(tmp_path, "4.44.2") == set()
    assert found(tmp_path, "4.56.1") == {
        ("helpers.py", 2, True),
        ("modeling.py", 15, True),
        ("modeling.py", 20, False),
        ("tok.py", 4, True),
    }


def test_what_only_generation_runs_does_not_break_training(tmp_path):
    certain = {file for file, _, sure in found(tmp_path, "4.56.1", generating=False) if sure}
    assert certain == {"tok.py"}
