import json

import pytest

from hf_compat.scripts.api import read_scripts

NEW = {"transformers": "4.56.1", "trl": "0.22.2", "peft": "0.17.1"}
COMMON = "output_dir: out\nlearning_rate: 1e-4\nnum_train_epochs: 1\n"
ADAPTER = {"peft_type": "LORA", "r": 8, "lora_alpha": 8, "eva_config": None}


def found(folder, files, versions=NEW):
    for name, text in files.items():
        (folder / name).write_text(text)
    code = read_scripts([folder / name for name in files])
    return [(each.line, each.rule.packages[0], each.certain) for each in code.findings(versions)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.yaml", f"{COMMON}evaluation_strategy: steps", [(4, "transformers", True)]),
        ("a.yaml", f"{COMMON}eval_strategy: steps", []),
        ("a.yaml", f"{COMMON}max_seq_length: 8", [(4, "trl", True)]),
        ("sft.yml", f"{COMMON}mine: 1\nmax_seq_length: 8", [(5, "trl", True)]),
        ("a.yaml", f"{COMMON}mine: 1\nmax_seq_length: 8", [(5, "trl", False)]),
        ("a.yaml", f"{COMMON}base_model: x\nevaluation_strategy: steps", []),
        ("a.yaml", "output_dir: x\nevaluation_strategy: x\nhost: x\nport: 1\nuser: x", []),
        (
            "a.yaml",
            "data: x\ntraining:\n  output_dir: out\n  evaluation_strategy: steps",
            [(4, "transformers", True)],
        ),
        ("a.yaml", "_target_: trl.SFTConfig\nmax_seq_length: 8", [(2, "trl", True)]),
        (
            "a.json",
            json.dumps({"output_dir": "out", "evaluation_strategy": "no"}, indent="\t"),
            [(3, "transformers", True)],
        ),
    ],
)
def test_keys_are_checked_against_the_class_that_they_feed(tmp_path, name, text, expected):
    assert found(tmp_path, {name: text}) == expected


def test_a_key_of_the_scripts_own_dataclass_is_not_the_librarys(tmp_path):
    script = (
        "import dataclasses, transformers, trl\n"
        "@dataclasses.dataclass\nclass Data:\n    {}: int = 1\n"
        "transformers.HfArgumentParser((Data, trl.SFTConfig)).parse_yaml_file(path)\n"
    )
    config = {"a.yaml": f"{COMMON}mine: 1\nmax_seq_length: 8"}
    assert found(tmp_path, {**config, "a.py": script.format("max_seq_length")}) == []
    assert found(tmp_path, {**config, "a.py": script.format("mine")}) == [(5, "trl", True)]


def test_a_saved_adapter_fails_only_where_peft_does_not_skip_unknown_keys(tmp_path):
    files = {"adapter_config.json": json.dumps({**ADAPTER, "corda_config": None}, indent=1)}
    assert found(tmp_path, files, {"peft": "0.13.2"}) == [(5, "peft", True), (6, "peft", True)]
    assert found(tmp_path, files, {"peft": "0.14.0"}) == []


def test_a_config_that_feeds_nothing_gets_a_note(tmp_path):
    (tmp_path / "ds.json").write_text('{"zero_optimization": {"stage": 2}}')
    (note,) = read_scripts([tmp_path / "ds.json"]).notes
    assert "ds.json does not evidently feed" in note


def test_a_key_that_another_class_of_the_parser_takes_is_no_finding(tmp_path):
    files = {
        "dpo.yaml": f"{COMMON}trust_remote_code: true\nbeta: 0.1",
        "a.py": "import trl\ntrl.TrlParser((trl.DPOConfig, trl.ModelConfig)).parse_yaml_file(e)",
    }
    assert found(tmp_path, files, {"transformers": "4.48.3", "trl": "0.14.0"}) == []
