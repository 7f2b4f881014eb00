"""Code and checkpoints that meet a measured change of behaviour."""

import json

import pytest

import hf_compat
from hf_compat.scripts.api import read_script_text
from hf_compat.store.values import History, Stretch
from hf_compat.versions import in_range

OLD = {"transformers": "4.40.2", "datasets": "3.2.0"}
NEW = {"transformers": "5.27.1", "datasets": "5.2.0"}
START = "import datasets, transformers\nmodel = transformers.AutoModel.from_config(config)\n"
PATCH = """from transformers.models.llama import modeling_llama
def forward(self, hidden_states, attention_mask=None, position_ids=None, past_key_value=None,
            output_attentions=False, use_cache=False, cache_position=None): pass
modeling_llama.LlamaAttention.forward = forward"""


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("ids = t.apply_chat_template(chat).to('cuda')\nmodel.generate(ids)", "chat-template-dict"),
        ("print(model.config.rope_theta)", "rope-theta"),
        (
            "d = datasets.load_dataset('a')\nd = d.shuffle()\ntokenizer(d['train']['text'])",
            "column",
        ),
        ("from transformers.models.bert.tokenization_bert_fast import A", "fast-tokenizer-module"),
        (PATCH, "code-transformers-llamaattention-forward-replaced"),
    ],
)
def test_old_code_fails_only_where_the_behaviour_has_changed(code, found):
    read = read_script_text(START + code)
    assert [(each.rule.id, each.certain) for each in read.findings(NEW)] == [(found, True)]
    assert found not in [each.rule.id for each in read.findings(OLD)]


def test_a_silent_change_is_a_finding_only_under_an_upgrade(tmp_path):
    (script := tmp_path / "a.py").write_text(f"{START}transformers.AutoModel.from_pretrained(x)")

    def ids(pin, **options):
        answer = hf_compat.check(text=pin, tasks="import", script=script, **options)
        return [(each.id, each.location.line) for each in answer.findings if each.location]

    assert ids("transformers==5.27.1") == []
    assert ids("transformers==4.57.6", upgrade="all") == [("default-dtype", 3)]


@pytest.mark.parametrize(("version", "count"), [("4.48.3", 0), ("5.3.0", 1), ("5.27.1", 0)])
def test_a_tokenizer_that_would_lose_its_spaces_is_found(version, count, tmp_path):
    files = {
        "config": {"model_type": "llama"},
        "tokenizer_config": {"tokenizer_class": "LlamaTokenizerFast"},
        "tokenizer": {"pre_tokenizer": {"type": "ByteLevel"}},
    }
    for name, document in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    (pins := tmp_path / "pins.txt").write_text(f"transformers=={version}")
    checked = hf_compat.check(text=pins.read_text(), model=tmp_path, tasks="import")
    for answer in (checked, hf_compat.preflight(tmp_path, requirements=pins)):
        assert [each.id for each in answer.findings].count("byte-level-llama") == count


def test_a_value_that_comes_back_ends_its_range():
    known = History((Stretch("1.0", "a"), Stretch("2.0", "b"), Stretch("3.0", "a")))
    for version, has_changed in {"0.9": False, "2.0": True, "2.9": True, "3.0": False}.items():
        assert known.has_changed_by(version) == in_range(version, known.unlike("a")) == has_changed


def test_changes_between_two_releases_are_told_apart():
    facts = hf_compat.explain("transformers", "4.48.3..5.27.1").facts
    assert "TrainingArguments.evaluation_strategy is gone; use" in facts["breaking"]
    assert "where it loaded float32" in facts["silent"]
    assert "where it loaded float32" not in facts["breaking"]


@pytest.mark.parametrize(
    ("log", "package"),
    [
        ("TypeError: 'DynamicCache' object is not subscriptable", "transformers"),
        (
            "TypeError: MistralModel.__init__() got an unexpected keyword argument 'dtype'",
            "transformers",
        ),
        ("trl 0.9.6 requires numpy<2.0.0,>=1.18.2, but you have numpy 2.1.0 which is", "numpy"),
        ("TypeError: 'Column' object is not callable", None),
        ("ImportError: cannot import name 'AdamW' from 'transformers' (a/transformers.py)", None),
    ],
)
def test_errors_of_such_changes_are_explained(log, package):
    matches = hf_compat.diagnose(log).matches
    assert (matches[0].packages[0] if matches else None) == package
