"""Errors that no probe raised, explained by the shipped index."""

import json
import shlex

import pytest
from messy import FORMS, LOSSY
from support import compat, pins_file

import hf_compat
from hf_compat.diagnosis.api import answer
from hf_compat.diagnosis.symbol_errors import parse
from hf_compat.index.lookup import Index
from hf_compat.question.options import open_store

LIBRARY, INDEX = open_store(None, "cpu"), Index()
OWN = "train.py"
INSTALLED = "venv/lib/python3.11/site-packages/"
TRAINER = f"{INSTALLED}transformers/trainer.py"
MODEL_CODE = ".cache/huggingface/modules/transformers_modules/org/name/modeling_x.py"


def log(error, code="main()", file=OWN, function="<module>"):
    frame = f'  File "{file}", line 12, in {function}\n    {code}\n'
    if file != OWN:
        frame = f'  File "{OWN}", line 3, in <module>\n    main()\n{frame}'
    return f"Traceback (most recent call last):\n{frame}{error}\n"


def keyword(callee, name):
    return f"TypeError: {callee}() got an unexpected keyword argument '{name}'"


def no_name(module, name):
    return f"ImportError: cannot import name '{name}' from '{module}' (/v/{module}/__init__.py)"


def no_attribute(owner, name):
    return f"AttributeError: '{owner}' object has no attribute '{name}'"


def diagnose(text, **options):
    return hf_compat.diagnose(text, **options) if options else answer(LIBRARY, INDEX, text)


def first(text, **options):
    return diagnose(text, **options).matches[0]


@pytest.mark.parametrize(
    ("error", "move"),
    [
        (keyword("SFTTrainer.__init__", "dataset_text_field"), "trl down to 0.12.2"),
        (keyword("SFTConfig.__init__", "max_seq_length"), "trl down to 0.19.1"),
        (keyword("Trainer.__init__", "processing_class"), "transformers up to 4.46."),
        (keyword("SFTConfig.__init__", "overwrite_output_dir"), "transformers down to 4.57."),
        (keyword("SFTTrainer.create_model_card", "finetuned_from"), "trl down to 0.11.4"),
        (no_attribute("ParquetConfig", "on_bad_files"), "datasets up to 4."),
        (no_attribute("SFTTrainer", "tokenizer"), "transformers down to 4.57."),
        (
            "AttributeError: BertTokenizer has no attribute encode_plus",
            "transformers down to 4.57.",
        ),
        (no_name("transformers", "AdamW"), "transformers down to 4.49.0"),
        (no_name("trl", "DataCollatorForCompletionOnlyLM"), "trl down to 0.19.1"),
        (no_name("huggingface_hub", "cached_download"), "huggingface-hub down to 0.25.2"),
        (
            "AttributeError: 'DynamicCache' object has no attribute 'seen_tokens'",
            "transformers down to 4.53.3",
        ),
        (
            "AttributeError: module 'datasets' has no attribute 'load_metric'",
            "datasets down to 2.2",
        ),
        (
            "ModuleNotFoundError: No module named 'transformers.deepspeed'",
            "transformers down to 4.45.2",
        ),
        (
            "TypeError: Trainer.log() takes 2 positional arguments but 3 were given",
            "transformers up to 4.47.1",
        ),
    ],
)
def test_the_package_and_its_direction_come_with_the_line(error, move):
    match = first(log(error))
    assert (match.packages, str(match.location)) == ((move.split()[0],), "train.py:12")
    assert move in match.fix
    assert match.install.startswith(f"pip install {move.split()[0]}=={move.split()[-1]}")


def test_however_the_log_was_pasted():
    text = log(keyword("SFTTrainer.__init__", "packing"), "trainer = SFTTrainer(")
    for form, mess in {**FORMS, **LOSSY}.items():
        assert first(mess(text)).install == "pip install trl==0.12.2", form


@pytest.mark.parametrize(
    ("error", "new"),
    [
        (keyword("SFTConfig.__init__", "max_seq_length"), "trl.SFTConfig.max_length"),
        (keyword("SFTTrainer.__init__", "dataset_text_field"), "trl.SFTConfig.dataset_text_field"),
        (no_name("trl", "ORPOTrainer"), "trl.experimental.orpo.ORPOTrainer"),
        (no_name("transformers", "AdamW"), "torch.optim.AdamW"),
        # The first is newer than the release, and the second's notice names no member of the cache.
        (keyword("TrainingArguments.__init__", "eval_strategy"), None),
        (no_attribute("DynamicCache", "seen_tokens"), None),
    ],
)
def test_a_replacement_is_one_that_the_release_takes(error, new):
    assert first(log(error)).replacement == new


HF = f"{INSTALLED}transformers/"
LOADING = ("model = cls(config, *args, **kwargs)", f"{HF}modeling_utils.py", "from_pretrained")


@pytest.mark.parametrize(
    ("text", "install", "words"),
    [
        (
            log(no_attribute("super", "_extract_past_from_model_output"), file=MODEL_CODE),
            "transformers==4.48.3",
            "newer revision of the model's code",
        ),
        (
            log(
                keyword("ChatGLMTokenizer._pad", "padding_side"),
                "inputs = self._pad(",
                f"{HF}tokenization_utils_base.py",
                "pad",
            ),
            "transformers==4.44.2",
            "padding_side=None",
        ),
        (
            log(no_attribute("MolmoForCausalLM", "all_tied_weights_keys"), *LOADING),
            "transformers==4.57.6",
            "written for an older one",
        ),
        (
            log(keyword("LlamaForCausalLM.__init__", "dtype"), *LOADING),
            "transformers==4.56.2",
            "from_pretrained() takes dtype",
        ),
        (
            log(
                no_attribute("TrainingArguments", "model_init_kwargs"),
                file=f"{INSTALLED}trl/trainer/dpo_trainer.py",
            ),
            "trl==0.8.6",
            "trl.DPOConfig in place of TrainingArguments",
        ),
        (
            log(
                "KeyError: 'olmo2'",
                "raise",
                f"{HF}models/auto/configuration_auto.py",
                "__getitem__",
            ),
            "transformers==4.47.1",
            ">=4.47.0",
        ),
        (
            "ValueError: 'aimv2' is already used by a Transformers config, pick another name.",
            "transformers==4.53.3",
            "exist_ok=True",
        ),
        (
            "Tokenizer class Qwen2Tokenizer does not exist or is not currently imported",
            "transformers==4.37.2",
            ">=4.37.0",
        ),
        (
            "ValueError: Some specified arguments are not used by the HfArgumentParser: "
            "['--evaluation_strategy', 'no']",
            "transformers==4.50.3",
            "use eval_strategy",
        ),
        (
            log(
                keyword("LoraConfig.__init__", "corda_config"),
                "return config_cls(**kwargs)",
                f"{INSTALLED}peft/config.py",
                "from_peft_type",
            ),
            "peft==0.15.2",  # and not the release that mends the key which the runs met
            "adapter_config.json",
        ),
        ("RuntimeError: Dataset scripts are no longer supported, but found a.py", "datasets<4", ""),
    ],
    ids=lambda each: each.strip().rpartition("\n")[2][:50],
)
def test_errors_that_people_post(text, install, words):
    (match,) = diagnose(text).matches
    assert shlex.split(match.install) == ["pip", "install", install]
    assert words in f"{match.summary} {match.fix}"


@pytest.mark.parametrize(
    "text",
    [
        log(keyword("LoraConfig.__init__", "lora_rank")),
        log(keyword("LlamaForCausalLM.__init__", "my_option"), *LOADING),
        log(keyword("MyTrainer.compute_loss", "num_items_in_batch"), "trainer.compute_loss("),
        log(no_attribute("Model", "generation_config")),
        log("KeyError: 'olmo2'"),
        log("ModuleNotFoundError: No module named 'peft'"),
    ],
)
def test_errors_of_the_users_own_that_borrow_a_librarys_names(text):
    assert diagnose(text).matches == ()


def test_the_cause_and_the_resolvers_command_come_first(tmp_path):
    text = log(keyword("Trainer.__init__", "processing_class"))
    pins = pins_file(tmp_path / "r.txt", transformers="4.44.2", tokenizers="0.19.1", peft="0.12.0")
    printed = compat("diagnose", "-r", pins, input=text).stdout
    match = json.loads(compat("diagnose", "-r", pins, "--format=json", input=text).stdout)
    fix = match["matches"][0]["pins"]
    assert fix["changes"].keys() >= {"transformers", "tokenizers"}  # which the new one requires
    assert printed.split()[:4] == ["Cause", "Trainer", "takes", "processing_class"]
    assert fix["install"] in map(str.strip, printed.splitlines()[:7])


@pytest.mark.parametrize("name", ["PenaltyTrainer", "Distiller"])
def test_an_override_that_its_base_class_has_outgrown(name):
    error = keyword(f"{name}.compute_loss", "num_items_in_batch")
    call = "loss = self.compute_loss(model, inputs, num_items_in_batch=num_items_in_batch)"
    match = first(log(error, call, TRAINER, "training_step"))
    assert "transformers down to 4.45.2" in match.fix
    assert f"have {name}.compute_loss take num_items_in_batch, and divide" in match.fix


def test_a_library_that_uses_the_symbol_may_move_instead():
    file = "venv/lib/python3.11/site-packages/diffusers/utils/dynamic_modules_utils.py"
    match = first(log(no_name("huggingface_hub", "cached_download"), file=file))
    assert (match.packages, match.location) == (("huggingface-hub", "diffusers"), None)
    assert "diffusers up to 0.29.2" in match.fix


def test_a_users_import_is_not_blamed_on_a_library_that_has_the_same_one():
    match = first(log(no_name("transformers", "EncoderDecoderCache")))
    assert (match.packages, "transformers up to 4.43" in match.fix) == (("transformers",), True)


def test_a_package_that_misses_a_part_of_itself_needs_no_other_version():
    match = first(log(no_name("transformers.cache_utils", "QuantizedCache"), file=TRAINER))
    assert ("reinstall transformers" in match.fix, match.implies) == (True, ())


def test_versions_choose_the_side_give_pins_or_rule_it_out(tmp_path):
    text = log(no_name("transformers", "AdamW"))
    new = pins_file(tmp_path / "new.txt", transformers="4.50.3")
    assert first(text, requirements=new).pins.changes["transformers"].new <= "4.49.0"
    found = diagnose(text, requirements=pins_file(tmp_path / "old.txt"))
    assert (found.matches, found.ruled_out) == ((), ("transformers.AdamW",))
    text = log(no_name("trl", "DataCollatorForCompletionOnlyLM"))
    assert "trl down to" in first(text).fix
    fix = first(f"trl 0.4.1\n{text}").fix
    assert ("trl up to" in fix or "trl from 0.4.1" in fix, "down" in fix) == (True, False)


def test_namesakes_in_one_package_are_told_apart():
    too_many = (
        "TypeError: DPOTrainer.__init__() takes from 2 to 14 positional arguments but 23 were"
    )
    assert first(f"{too_many} given").install == "pip install trl==0.12.2"
    assert "peft down" in first(no_attribute("Linear", "reset_adapter_parameters_random")).fix


def test_a_typo_is_no_match_and_gets_the_nearest_name():
    found = diagnose(log(no_name("transformers", "AutoModelForCasualLM")))
    assert (found.matches, found.notes[0][-21:]) == ((), "AutoModelForCausalLM?")


def test_a_key_is_the_same_for_each_spelling():
    spellings = ("SFTConfig.__init__", "SFTConfig.init", "SFTConfig.**init**")
    keys = {parse(keyword(each, "packing").partition(": ")[2]).key for each in spellings}
    assert keys == {"SFTConfig.__init__.packing"}
