from textwrap import dedent

import pytest

from hf_compat.questions.scripts.api import read_script_text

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
        "if True:\n    from transformers import Trainer, AdamW  # why",
        "if True:\n    from torch.optim import AdamW\n    from transformers import Trainer  # why",
    ),
    "an import in brackets": (
        "from transformers import (\n    AdamW, Trainer,\n)",
        "from torch.optim import AdamW\nfrom transformers import (\n    Trainer,\n)",
    ),
    "a module that moved": (
        "from transformers.deepspeed import is_deepspeed_zero3_enabled as is_on",
        "from transformers.integrations import is_deepspeed_zero3_enabled as is_on",
    ),
    "a method": (
        "from transformers import DynamicCache\nDynamicCache().get_max_length()",
        "from transformers import DynamicCache\nDynamicCache().get_max_cache_shape()",
    ),
    "an override": (
        """
        from transformers import Trainer
        class Mine(Trainer):
            def compute_loss(self, model, inputs, return_outputs=False): ...
        """,
        """
        from transformers import Trainer
        class Mine(Trainer):
            def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None): ...
        """,  # noqa: E501
    ),
}
NOT_MENDED = {
    "its successor lacks a keyword": "from transformers import AdamW\nAdamW(e, correct_bias=False)",
    "it moved to another call": "import trl\ntrl.SFTTrainer(model, dataset_text_field='text')",
    "both are given": "import trl\ntrl.SFTConfig(max_length=8, max_seq_length=8)",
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
    assert found.rule.summary.endswith("use SFTConfig(max_length=...)")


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
def test_no_edit_is_offered_that_would_fail(name):
    (finding,) = read_script_text(NOT_MENDED[name]).findings(NEW, with_edits=True)
    assert not finding.edits
