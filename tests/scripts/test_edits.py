from textwrap import dedent

import pytest

from hf_compat.scripts.api import read_script_text

NEW = {"transformers": "4.56.1", "trl": "0.22.2", "peft": "0.17.1", "torch": "2.8.0"}
MENDED = {
    "two keywords on a line, after text that is not ASCII": (
        'import trl\ntrl.SFTTrainer("é", tokenizer=e, args=trl.SFTConfig(max_seq_length=8))',
        'import trl\ntrl.SFTTrainer("é", processing_class=e, args=trl.SFTConfig(max_length=8))',
    ),
    "a key": (
        "import transformers as t\nt.TrainingArguments(**{'evaluation_strategy': 'no'})",
        "import transformers as t\nt.TrainingArguments(**{'eval_strategy': 'no'})",
    ),
    "an import among others": (
        "if True:\n    from peft import PeftModel, prepare_model_for_int8_training  # why",
        "if True:\n    from peft import prepare_model_for_kbit_training as "
        "prepare_model_for_int8_training\n    from peft import PeftModel  # why",
    ),
    "an import in brackets": (
        "from peft import (\n    prepare_model_for_int8_training as prepare, PeftModel,\n)",
        "from peft import prepare_model_for_kbit_training as prepare\n"
        "from peft import (\n    PeftModel,\n)",
    ),
    "a module that moved": (
        "from transformers.deepspeed import is_deepspeed_zero3_enabled as is_on",
        "from transformers.integrations import is_deepspeed_zero3_enabled as is_on",
    ),
    "every use on a line": (
        "import trl\na = trl.SFTConfig()\nprint(a.evaluation_strategy or a.evaluation_strategy)",
        "import trl\na = trl.SFTConfig()\nprint(a.eval_strategy or a.eval_strategy)",
    ),
    "beside an option of the same name": (
        "import trl\na = p.parse_args()\ntrl.SFTConfig(evaluation_strategy=a.evaluation_strategy)",
        "import trl\na = p.parse_args()\ntrl.SFTConfig(eval_strategy=a.evaluation_strategy)",
    ),
    "an override": (
        "import transformers as t\nclass Mine(t.Trainer):\n  def log(self, logs): ...",
        "import transformers as t\nclass Mine(t.Trainer):\n  def log(self, logs, start_time=None): ...",  # noqa: E501
    ),
}
NOT_MENDED = {
    "its successor has other defaults": "from transformers import AdamW\nAdamW(e)",
    "it moved to another call": "import trl\ntrl.SFTTrainer(model, dataset_text_field='text')",
    "both are given": "import trl\ntrl.SFTConfig(max_length=8, max_seq_length=8)",
    "the value is read otherwise": "import trl\ntrl.SFTConfig(max_seq_length=None)",
    "the value is not evident": "import trl\ntrl.SFTConfig(max_seq_length=e)",
    "it returns a mean": (
        "import transformers as t\nclass Mine(t.Trainer):\n"
        "  def compute_loss(self, model, inputs, return_outputs=False): ..."
    ),
    "its key is read again": (
        "import trl\nd = dict(evaluation_strategy='no')\ntrl.SFTConfig(**d)\n"
        "print(d['evaluation_strategy'])"
    ),
    "the attribute is set later": (
        "import trl\nc = trl.SFTConfig(evaluation_strategy='no')\nc.evaluation_strategy = 'steps'"
    ),
    "the attribute is read by name": (
        "import trl\nc = trl.SFTConfig(max_seq_length=8)\nprint(getattr(c, 'max_seq_length', 0))"
    ),
    "nobody ran the rename": "import transformers as t\nt.DynamicCache().get_max_length()",
}


def test_no_edit_is_offered_where_the_value_must_change_too():
    (found,) = read_script_text("import accelerate\naccelerate.Accelerator(fp16=True)").findings(
        {"accelerate": "1.10.1"}
    )
    assert (found.rule.summary.endswith("use mixed_precision"), found.edits) == (True, ())


def test_a_keyword_that_moved_into_the_config_says_so():
    (found,) = read_script_text("import trl\ntrl.SFTTrainer(max_seq_length=8)").findings(
        NEW, with_edits=True
    )
    assert "; use SFTConfig(max_length=...) (None no longer" in found.rule.summary


@pytest.mark.parametrize("name", MENDED)
def test_the_edits_mend_the_script(name):
    before, after = map(dedent, MENDED[name])
    lines = before.split("\n")
    for edit in {
        e for each in read_script_text(before).findings(NEW, with_edits=True) for e in each.edits
    }:
        assert lines[edit.line - 1] == edit.old
        lines[edit.line - 1] = edit.new
    assert "\n".join(lines) == after
    assert not read_script_text(after).findings(NEW, with_edits=True)


@pytest.mark.parametrize("name", NOT_MENDED)
def test_no_edit_is_offered_that_may_change_the_meaning(name):
    (finding,) = read_script_text(NOT_MENDED[name]).findings(NEW, with_edits=True)
    assert not finding.edits
