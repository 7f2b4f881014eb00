"""Runs code on the libraries it was written for, and its migrated form on the newest."""

import json
import subprocess

import pytest
from stacks import RUN_ALL, python_of, versions_of

from hf_compat import locations
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.catalog.renames import load_renames
from hf_compat.migration import passes
from hf_compat.scripts.api import read_script_text

START = f"""
import runpy, datasets, torch, transformers, trl
from transformers import AutoModelForCausalLM, TrainingArguments
given = runpy.run_path({str(locations.PROBES / "behaviours.py")!r})
tokenizer, model, IDS = given["tokenizer"](), given["model"](), torch.tensor([[1, 2, 3]])
rows = datasets.Dataset.from_dict({{"text": ["a b a b a b", "b"]}})
"""
QUIET = "'out', report_to=[], use_cpu=True"
# By the behaviour or keyword: code that leaves its outcome in `result`.
AUDITS = {
    "chat-template-dict": "result = len(tokenizer.apply_chat_template(given['CHAT']))",
    "default-dtype": """model.bfloat16().save_pretrained("half")
result = str(AutoModelForCausalLM.from_pretrained("half").dtype)""",
    "features-output": """small = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=2)
clip = transformers.CLIPModel(transformers.CLIPConfig(text_config=small, vision_config=small))
features = clip.get_text_features(input_ids=IDS)
result = list(features.shape)""",
    "encode-plus": "result = tokenizer.encode_plus('a', 'b').input_ids",
    "batch-encode-plus": "result = tokenizer.batch_encode_plus(['a b', 'b'], padding=True).input_ids",
    "additional-special-tokens": """tokenizer.add_special_tokens({"additional_special_tokens": ["x"]})
result = tokenizer.additional_special_tokens""",
    "additional-special-tokens-ids": """tokenizer.add_special_tokens({"additional_special_tokens": ["x"]})
result = tokenizer.additional_special_tokens_ids""",
    "rope-theta": "result = model.config.rope_theta",
    "cache-subscript": """past = model(IDS, use_cache=True).past_key_values
result = list(past[0][1].shape)""",
    "column": "result = rows['text'] + ['a']",
    "rope-theta-set": """config = given["config"]()
config.rope_theta = 5.0
result = round(given["seeded"](transformers.LlamaForCausalLM(config))(IDS).logits.sum().item(), 2)""",
    "callback-tokenizer-key": f"""class Own(transformers.TrainerCallback):
    def on_init_end(self, args, state, control, **kwargs):
        result.append(len(kwargs["tokenizer"]))
result = []
transformers.Trainer(model, TrainingArguments({QUIET}), tokenizer=tokenizer, callbacks=[Own()])""",
    "report-to-none": """args = TrainingArguments("out", use_cpu=True, report_to="wandb" if False else None)
result = transformers.Trainer(model, args).args.seed""",
    "adapter-dtype": """import peft
adapted = peft.get_peft_model(model.to(torch.bfloat16), peft.LoraConfig(r=2))
result = sorted({str(each.dtype) for each in adapted.parameters()})""",
    "verifications": 'result = len(datasets.load_dataset("json", data_files=given["rows_file"](), ignore_verifications=True, cache_dir="."))',
    "dataset-token": 'result = len(datasets.load_dataset("json", data_files=given["rows_file"](), use_auth_token=False, cache_dir="."))',
    "replaced": f"""model.save_pretrained("plain")
on = False
loaded = AutoModelForCausalLM.from_pretrained("plain", torch_dtype="auto", use_flash_attention_2=on)
args = TrainingArguments({QUIET}, group_by_length=True, include_inputs_for_metrics=True, dispatch_batches=False)
trainer = transformers.Trainer(model, args, train_dataset=[{{"input_ids": [1]}}])
result = [loaded.config._attn_implementation, type(trainer._get_train_sampler()).__name__]
result += [args.include_for_metrics, args.accelerator_config.dispatch_batches]
args = TrainingArguments({QUIET}, fsdp="full_shard auto_wrap", fsdp_transformer_layer_cls_to_wrap="ALayer")
result += args.fsdp_config["transformer_layer_cls_to_wrap"]""",
    "a default": f"""args = trl.GRPOConfig(
    {QUIET},
    bf16=False,
)
result = [args.beta, args.temperature, args.learning_rate]""",
    "dropped": f"""args = TrainingArguments({QUIET}, overwrite_output_dir=True, save_safetensors=True,
    use_mps_device=False, seed=3, jit_mode_eval=False, use_ipex=False, logging_dir="logs",
    use_legacy_prediction_loop=False, half_precision_backend="auto", fp16_backend="auto",
    fp16_opt_level="O1", include_tokens_per_second=False)
result = args.seed""",
    "moved into a config": f"""args = TrainingArguments({QUIET})
trainer = trl.SFTTrainer(model, args=args, train_dataset=rows, tokenizer=tokenizer, max_seq_length=3, dataset_text_field="text")
result = [trainer.train_dataset[0]["input_ids"], trainer.args.learning_rate, trainer.args.bf16]""",
}  # fmt: skip
YEARS = dict.fromkeys(
    (
        "moved into a config",
        "adapter-dtype",
        "verifications",
        "dataset-token",
        "callback-tokenizer-key",
    ),
    2024,
)
# Code that suits every release, or that is not the libraries'.
UNTOUCHED = """
a = tokenizer.apply_chat_template(chat, return_dict=True)["input_ids"]
b = tokenizer.apply_chat_template(chat, tokenize=False) + "x"
c = model.generate(**tokenizer.apply_chat_template(chat, **options))
d = getattr(model.config, "rope_theta", 1), [each.upper() for each in rows["text"]], rows[0]["text"] + "x"
e = model.config.rope_theta if hasattr(model.config, "rope_theta") else 1
f = AutoModelForCausalLM.from_pretrained("x", torch_dtype="auto")
g = AutoModelForCausalLM.from_pretrained("x", **options)
h = model.get_text_features(IDS).pooler_output
"""


def migrated(folder, text, year):
    (folder / "a.py").write_text(text)
    old, new = versions_of(year), versions_of(2026)
    found = passes.rewritten(passes.read(["a.py"]), ["a.py"], old, new, unsafe=False)
    return found.contents["a.py"].decode()


def results(folder, year, texts):
    subprocess.run([python_of(year), "-c", RUN_ALL], input=json.dumps(texts), text=True, check=True)
    return json.loads((folder / "results.json").read_text())


def test_every_safe_rewrite_is_audited():
    changes = load_behaviours().changes
    assert {k for k, e in changes.items() if e.write and not e.write.unsafe} <= AUDITS.keys()
    safe = (name for name, each in load_renames().keywords.items() if not each.unsafe)
    assert all(each in AUDITS["dropped"] + AUDITS["replaced"] for each in safe)


def test_code_that_suits_both_meets_no_change():
    code = read_script_text(START + UNTOUCHED)
    old = {"transformers": "4.48.3", "datasets": "3.2.0"}
    new = {"transformers": "5.27.1", "datasets": "5.2.0"}
    assert (code.findings(new), code.silent_changes(old, new)) == ([], [])


@pytest.mark.stack
def test_the_migrated_code_gives_what_the_old_code_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = {}
    for year in (2024, 2025):
        names = [each for each in AUDITS if YEARS.get(each, 2025) == year]
        found = results(tmp_path, year, [START + AUDITS[each] for each in names])
        before |= zip(names, found, strict=True)
    olds = [START + AUDITS[each] for each in before]
    news = [migrated(tmp_path, START + AUDITS[each], YEARS.get(each, 2025)) for each in before]
    found = results(tmp_path, 2026, olds + news)
    assert all("result" in each for each in before.values()), before
    assert all(one != other for one, other in zip(before.values(), found, strict=False))
    assert dict(zip(before, found[len(olds) :], strict=True)) == before
