"""Each script marks the lines that the stack fails: `# fails`, or `# maybe` for a warning."""

from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_compat.scripts.api import read_script_text
from hf_compat.scripts.ranges import sampled
from hf_compat.versions import ReleaseSet, in_range

OLD = {"transformers": "4.44.2", "trl": "0.9.6", "peft": "0.12.0", "accelerate": "0.33.0"}
NEW = {"transformers": "4.56.1", "trl": "0.22.2", "peft": "0.17.1", "accelerate": "1.10.1"}
OLD["torch"], NEW["torch"] = "2.4.1", "2.8.0"
START = "import transformers\nfrom transformers import Trainer, TrainingArguments\n"

# These all work on OLD.
ON_NEW = {
    "imports": """
        from transformers import (
            AutoModel,
            AdamW,  # fails
        )
        import transformers.deepspeed  # fails
        from transformers.deepspeed import HfDeepSpeedConfig  # fails
        AdamW(lr=1)
    """,
    "aliases": """
        import transformers as hf
        from transformers import TrainingArguments as Options
        Same = Options
        hf.AdamW  # fails
        hf.TrainingArguments("out", evaluation_strategy="no")  # fails
        Same("out",
             evaluation_strategy="no")  # fails
    """,
    "a name that is bound again": """
        def TrainingArguments(**options): ...
        def build(Trainer): Trainer(nonsense=1)
        TrainingArguments(evaluation_strategy="no")
        build(print)
    """,
    "dicts": """
        base = {"output_dir": "out",
                "evaluation_strategy": "no"}  # fails
        TrainingArguments(**{**base, "seed": 1})
        more = dict(output_dir="out")
        more["dispatch_batches"] = None  # fails
        more.update(split_batches=None)  # fails
        TrainingArguments(**more)
    """,
    "code that is shielded": """
        import pytest
        from elsewhere import migrate
        options = {"output_dir": "out", "evaluation_strategy": "no"}  # maybe
        migrate(options)
        TrainingArguments(**options)
        def tolerant(function):
            def wrapper():
                try: function()
                except TypeError: ...
            return wrapper
        @tolerant
        def one(): TrainingArguments("out", evaluation_strategy="no")  # maybe
        @pytest.mark.skipif(unknown(), reason="")
        def two(): TrainingArguments("out", evaluation_strategy="no")  # maybe
        def three():
            try: return TrainingArguments(evaluation_strategy="no")
            except TypeError as error:
                if "strategy" in str(error): return None
                raise
        one(), two(), three()
    """,
    "a patched constructor": """
        TrainingArguments.__init__ = lambda self, **options: None
        TrainingArguments(evaluation_strategy="no")
    """,
    "what an auto class loads": """
        model = transformers.AutoModel.from_pretrained("x", ignore_mismatched_sizes=True,
            use_flash_attention_2=False)  # fails
        model.generate()
    """,
    "dicts that lose the key": """
        one = {"output_dir": "out", "evaluation_strategy": "no"}
        two, three = dict(one), one.copy()
        one.pop("evaluation_strategy")
        for key in unknown():
            del two[key]
        TrainingArguments(**one), TrainingArguments(**two)
        TrainingArguments(**{k: v for k, v in three.items() if is_known(k)})
    """,
    "what cannot be followed": """
        TrainingArguments(**load())
        getattr(transformers, name())("out", evaluation_strategy="no")
        pick(TrainingArguments)("out", evaluation_strategy="no")
    """,
    "keywords that are passed on": """
        from trl import SFTTrainer
        class Plain(SFTTrainer): ...
        class Passing(SFTTrainer):
            def __init__(self, *args, extra=None, **kwargs):
                super().__init__(*args, **kwargs)
        Plain(model, tokenizer=tokenizer)  # fails
        Passing(model, extra=1,
                max_seq_length=8)  # fails
    """,
    "a dataclass with fields of its own": """
        from dataclasses import dataclass
        @dataclass
        class Mine(TrainingArguments):
            dispatch_batches: bool = False
        Mine("out", dispatch_batches=True,
             evaluation_strategy="no")  # fails
        (parsed,) = transformers.HfArgumentParser([Mine]).parse_args_into_dataclasses()
        print(parsed.dispatch_batches, parsed.set_elsewhere)
        print(parsed.evaluation_strategy)  # fails
    """,
    "overrides": """
        class Old(Trainer):
            def compute_loss(self, model, inputs, return_outputs=False): ...  # fails
            def log(self, logs): ...  # fails
            def _get_train_sampler(self): ...  # fails
            def helper(self): ...
        class Open(Trainer):
            def compute_loss(self, model, inputs, return_outputs=False, **kwargs): ...
            def log(self, *args): ...
        Old().train(), Open().train()
    """,
    "instances": """
        def make(): return transformers.DynamicCache()
        def limit(cache): return cache.get_max_length()  # fails
        def seen(cache: transformers.Cache): return cache.seen_tokens  # fails
        class Holder:
            def __init__(self): self.cache = make()
            def keys(self): return self.cache.key_cache  # maybe
        limit(make()), seen(unknown()), Holder()
        model(ids).past_key_values.get_usable_length(1)  # fails
        unknown().get_max_length()
    """,
    "fallbacks": """
        import contextlib
        try:
            from transformers import AdamW
            HAS_IT = True
        except ImportError:
            from torch.optim import AdamW
            HAS_IT = False
        if HAS_IT:
            import transformers.deepspeed
        try:
            TrainingArguments("out", eval_strategy="no")
        except TypeError:
            TrainingArguments("out", evaluation_strategy="no")
        with contextlib.suppress(AttributeError):
            transformers.AdamW
    """,
    "handlers that are no fallback": """
        try:
            from transformers import AdamW  # fails
        except ImportError:
            raise SystemExit("install transformers")
        try:
            TrainingArguments("out", evaluation_strategy="no")  # fails
        except KeyError:
            pass
        try:
            from transformers import top_k_top_p_filtering
        except ImportError:
            from transformers.deepspeed import HfDeepSpeedConfig  # fails
    """,
    "guards that depend on the run": """
        import sys, typing
        if typing.TYPE_CHECKING:
            from transformers import AdamW
        if len(sys.argv) > 3:
            raise SystemExit("too many")
        transformers.AdamW  # fails
        if sys.argv[1:]:
            transformers.AdamW  # fails
        def never_called():
            transformers.AdamW  # maybe
        def handed_over(old=False):
            if old:
                transformers.AdamW  # fails
            transformers.AdamW  # fails
        if __name__ == "__main__":
            fire.Fire(handed_over)
    """,
    "flags and the environment": """
        import argparse, os, sys, torch
        args = argparse.ArgumentParser().parse_args()
        if args.train and not os.environ.get("DRY"):
            transformers.AdamW  # fails
        elif torch.cuda.is_available():
            transformers.AdamW  # fails
        match args.mode:
            case "old":
                transformers.AdamW  # fails
        for each in []:
            transformers.AdamW
        if args.quick:
            sys.exit(0)
        transformers.AdamW  # fails
    """,
    "version tests that cannot be followed": """
        import elsewhere
        is_old = elsewhere.compare(transformers.__version__, "4.46")
        if is_old:
            transformers.AdamW  # maybe
        if input() and elsewhere.version_below("transformers", "4.46"):
            transformers.AdamW  # maybe
        if transformers.__version__.lower().startswith("4.44"):
            transformers.AdamW
    """,
    "handlers that only report": """
        import logging, sys, traceback
        def die(text): sys.exit(text)
        def one():
            try: Trainer(args=TrainingArguments("o", evaluation_strategy="no")).train()  # fails
            except Exception:
                logging.exception("training failed")
                return 1
        def two():
            try: options = TrainingArguments("o", evaluation_strategy="no")  # fails
            except TypeError as error: die(str(error))
        def three():
            try: options = TrainingArguments("o", evaluation_strategy="no")  # fails
            except Exception: traceback.print_exc()
        def four():
            options = None
            try: options = TrainingArguments("o", evaluation_strategy="no")
            except Exception: pass
        one(), two(), three(), four()
    """,
    "a fallback that is none": """
        try:
            from transformers import AdamW
        except ImportError:
            AdamW = None
        if AdamW is not None:
            AdamW([])
        AdamW([])  # fails
    """,
    "code after an exit": """
        import sys
        def stop_if_new():
            if int(transformers.__version__.split(".")[1]) >= 50:
                print("nothing to do")
                sys.exit()
        stop_if_new()
        from transformers import AdamW
    """,
    "patches": """
        import torch
        transformers.AdamW = torch.optim.AdamW
        transformers.DynamicCache.get_max_length = lambda self: None
        from transformers import AdamW
        transformers.DynamicCache().get_max_length()
    """,
    "a library that rewrites another": """
        import unsloth
        from trl import SFTTrainer
        SFTTrainer(model, tokenizer=tokenizer)  # maybe
    """,
}
GUARDS_FOR_OLD = [
    'version.parse(transformers.__version__) < version.parse("4.46")',
    'Version(metadata.version("transformers")).minor < 46',
    'transformers.__version__.startswith("4.44")',
    'transformers.__version__ < "4.46"',
    'int(transformers.__version__.split(".")[1]) <= 45',
    'tuple(map(int, transformers.__version__.split(".")[:2])) < (4, 46)',
    'tuple(int(e) for e in transformers.__version__.split(".")[:2]) < (4, 46)',
    'hasattr(transformers, "AdamW")',
    'getattr(transformers, "AdamW", None) is not None',
    '"evaluation_strategy" in inspect.signature(TrainingArguments.__init__).parameters',
    '"evaluation_strategy" in TrainingArguments.__dataclass_fields__',
    '"evaluation_strategy" in {e.name for e in dataclasses.fields(TrainingArguments)}',
    'importlib.util.find_spec("transformers.deepspeed") is not None',
    'not accelerate.utils.is_torch_version(">=", "2.5")',
]


def marked(text):
    lines = enumerate(text.split("\n"), 1)
    return {(n, e.endswith("# fails")) for n, e in lines if e.endswith(("# fails", "# maybe"))}


def found(code, versions):
    return {(each.line, each.certain) for each in code.findings(versions)}


@pytest.mark.parametrize("name", ON_NEW)
def test_the_marked_lines_and_no_others_are_found(name):
    text = START + dedent(ON_NEW[name])
    code = read_script_text(text)
    assert found(code, NEW) == marked(text)
    assert not found(code, OLD)


@pytest.mark.parametrize("guard", GUARDS_FOR_OLD)
def test_a_version_guard_is_decided_either_way(guard):
    text = START + dedent(f"""
        import accelerate, dataclasses, importlib.util, inspect
        from importlib import metadata
        from packaging import version
        from packaging.version import Version
        def is_old():
            return {guard}
        key = "evaluation_strategy" if is_old() else "eval_strategy"
        options = {{"output_dir": "out"}}
        options[key] = "no"
        TrainingArguments(**options)
        if is_old():
            Trainer(processing_class=None)
        else:
            TrainingArguments("out", evaluation_strategy="no")
    """)
    code = read_script_text(text)
    assert found(code, OLD) == {(15, True)}
    assert found(code, NEW) == {(17, True)}


def test_a_keyword_of_the_class_that_another_flag_picks_only_warns():
    text = (
        "import trl\ncls = trl.DPOConfig if input() else trl.SFTConfig\n"
        "options = {}\nif input(): options['beta'] = 1\ncls(**options)"
    )
    assert found(read_script_text(text), NEW) == {(4, False)}


def only_rule(text, versions):
    (finding,) = read_script_text(text).findings(versions)
    return finding.rule


def test_a_rule_has_pythons_error_and_every_failing_release():
    rule = only_rule("import trl\ntrl.SFTConfig('out', max_seq_length=8)", NEW)
    assert rule.error == (
        "TypeError: SFTConfig.__init__() got an unexpected keyword argument 'max_seq_length'"
    )
    assert (rule.basis, rule.packages) == ("source", ("trl",))
    assert rule.summary == (
        "SFTConfig takes no max_seq_length since trl 0.20.0; use max_length "
        "(None no longer cuts rows at 1,024 tokens)"
    )
    failing = [e for e in ("0.8.6", "0.9.6", "0.19.1", "0.20.0", "99") if rule.covers({"trl": e})]
    assert failing == ["0.8.6", "0.20.0", "99"]


def test_an_inherited_field_is_blamed_on_the_package_that_lost_it():
    text = "import trl\ntrl.SFTConfig('out', evaluation_strategy='no')"
    assert only_rule(text, NEW).packages == ("transformers",)
    assert not read_script_text(text).findings({"trl": NEW["trl"]})


def test_one_listed_package_is_enough_for_its_own_keywords():
    assert only_rule("import trl\ntrl.SFTConfig(max_seq_length=8)", {"trl": "0.22.2"})


def test_nothing_is_claimed_of_a_build_from_source_or_an_unknown_release():
    code = read_script_text("from transformers import AdamW")
    assert code.findings({"transformers": "4.56.1+cpu"})
    for version in ("4.56.1+source.abc", "4.57.0.dev0", "77.0.0"):
        assert not code.findings({"transformers": version})


def test_a_misspelt_keyword_fails_in_every_release():
    rule = only_rule(f"{START}TrainingArguments('out', lerning_rate=1)", NEW)
    assert rule.covers(OLD)
    assert "in any transformers release" in rule.summary


@given(st.lists(st.booleans(), min_size=1, max_size=12).filter(any))
def test_a_range_holds_exactly_the_wanted_releases(wanted):
    releases = [f"1.{minor}.0" for minor in range(len(wanted))]
    chosen = ReleaseSet(releases, {e for e, is_in in zip(releases, wanted, strict=True) if is_in})
    assert [in_range(each, chosen.range) for each in releases] == wanted


def test_names_that_a_module_computes_are_not_missed():
    code = read_script_text("import numpy, torch\nnumpy.float32, torch._dynamo.config.patch")
    assert code.findings({"numpy": "1.26.4", "torch": "2.8.0"}) == []


@given(st.lists(st.tuples(st.booleans(), st.integers(6, 15)), min_size=1, max_size=6))
def test_sampling_finds_every_change_that_lasts_a_stride(runs):
    values = [value for value, length in runs for _ in range(length)]
    assert sampled(values.__getitem__, len(values), 6) == values
