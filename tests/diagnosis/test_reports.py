"""Errors and complaints in the forms that people post."""

# ruff: noqa: E501

import pytest

import hf_compat


@pytest.mark.parametrize(
    ("log", "package", "words"),
    [
        ("ValueError: Some keys are not used by the HfArgumentParser: ['train_mm_proj_only']", "llamafactory", "down to 0."),
        ("ValueError: remaining_argv: ['--tuner_type', 'lora']", "ms-swift", "up to 4.0"),
        ("pkg_resources.VersionConflict: (tokenizers 0.13.3 (/env/site-packages), Requirement.parse('tokenizers>=0.14'))", "tokenizers", ">=0.14"),
        ("The conflict is caused by:\n    The user requested tokenizers==0.13.3\n    transformers 4.40.0 depends on tokenizers<0.20 and >=0.19\n", "tokenizers", "Loosen"),
        ("╰─▶ Because trl==0.15.0 depends on transformers>=4.46.0 and you require transformers==4.40.0, we can conclude that", "transformers", "move trl"),
        ("RuntimeError: Unsloth: Your transformers version of 4.41.2 does not support Gemma2.\nThe minimum required version is 4.42.3.", "transformers", ">=4.42.3"),
        ("ImportError: Using this option requires `peft>=0.14.0`.", "peft", ">=0.14.0"),
        ('File "/e/site-packages/trl/mergekit_utils.py", line 9, in <module>\nModuleNotFoundError: No module named \'mergekit\'', "trl", "Install mergekit"),
        ("ImportError: cannot import name 'prepare_model_for_int8_training' from 'peft'", "peft", "peft down to 0."),
        ("TypeError: MyTrainer.log() takes 2 positional arguments but 3 were given", "transformers", "down to 4.46"),
        ("AttributeError: 'OwnForCausalLM' object has no attribute '_supports_sdpa'", "transformers", "<4.54"),
        ("AttributeError: 'TrainingArguments' object has no attribute 'model_init_kwargs'", "trl", "SFTConfig"),
        ("ImportError: cannot import name 'top_k_top_p_filtering' from 'transformers'", "trl", "If other code asks for it"),
        ('File "/e/site-packages/transformers/trainer.py", line 9, in _inner_training_loop\n    loss = self.training_step(model, inputs, count)\nTypeError: Trainer.training_step() takes 3 positional arguments but 4 were given', "transformers", "down to 4.45"),
        ("TypeError: forward() got an unexpected keyword argument 'padding_mask'", "transformers", "take padding_mask"),
        ("AttributeError: 'OwnConfig' object has no attribute 'pad_token_id'", "transformers", "<5"),
        ("AttributeError: 'LlamaAttention' object has no attribute 'num_heads'", "transformers", "4.4"),
    ],
)  # fmt: skip
def test_the_first_match_names_the_package_and_the_way_out(log, package, words):
    first = hf_compat.diagnose(log).matches[0]
    assert package in first.packages
    assert words in first.fix


@pytest.mark.parametrize(
    "log",
    [
        "ValueError: remaining_argv: ['--no_such_flag', 'tuner_type']",
        "ValueError: Some keys are not used by the HfArgumentParser: ['my_own_key']",
        "ValueError: num_samples should be a positive integer value, but got num_samples=0",
        "The loss is NaN after 200 steps with transformers 4.48.3.",
    ],
)
def test_what_no_release_explains_blames_none(log):
    assert hf_compat.diagnose(log).matches == ()


def test_a_symptom_gets_the_silent_changes_between_its_versions_and_a_rehearsal():
    text = (
        "My loss with gradient accumulation doubled after I took transformers from 4.45.2 to 4.46.3"
    )
    answer = hf_compat.diagnose(text)
    assert answer.matches[0].id == "accumulated-loss"
    assert "default-dtype" not in {each.id for each in answer.matches}
    assert "compat rehearse --upgrade transformers==4.46.3" in answer.notes[0]
