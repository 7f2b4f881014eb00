"""What the shipped results must show. Each expectation was first measured apart from compat."""

import re

import pytest
from support import CATALOG, LINUX

import hf_compat
from hf_compat.catalog.checklist import ProbeCase, applies, checklist
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.store.files import read_runs, run_files
from hf_compat.store.results import measurements

RUNS = read_runs([SHIPPED_RESULTS])
STACKS = measurements(CATALOG, RUNS, "cpu")
RESULTS = [result for each in STACKS.values() for result in each.results.values()]

# Required probes that no stack has made fail past its imports, and why.
NEVER_FAILED = {
    "map-empty-columns": "a remedy, whose trigger map-no-columns fails in its place",
    "media-filtered": "a remedy, whose trigger media-missing fails in its place",
    "config-from-base-model": "a remedy, whose trigger config-from-adapter-folder fails instead",
    "datasets-map": "every datasets release that imports has mapped correctly",
    "fsdp": "every torch with FSDP2 that was run has given the right update",
}


def error_on(name, *check):
    named = (STACKS[each.stack.id].results for each in RUNS if each.stack.name == name)
    (error,) = {e[ProbeCase(*check)].error or "ok" for e in named if ProbeCase(*check) in e}
    return error


def resolve(*arguments, **options):
    return hf_compat.resolve(*arguments, platform=LINUX, results=SHIPPED_RESULTS, **options)


def required_probes():
    return {
        check.probe
        for model in CATALOG.models
        for task in CATALOG.task_ids
        for framework in (None, *CATALOG.frameworks)
        if applies(CATALOG, model, task, framework)
        for listed in [checklist(CATALOG, model, [task], framework)]
        for check in listed.required + listed.if_installed
    }


def test_every_required_probe_has_passed_and_has_failed_past_its_imports():
    passed = {each.probe for each in RESULTS if each.outcome == "pass"}
    failed = {each.probe for each in RESULTS if (each.outcome, each.stage) == ("fail", "run")}
    required = required_probes()
    assert required <= passed
    assert {each for each in required - failed if not each.startswith("import-")} == set(
        NEVER_FAILED
    )


def test_every_hazard_has_both_passed_and_failed():
    for name, probe in CATALOG.probes.items():
        if probe.hazard:
            assert {"pass", "fail"} <= {each.outcome for each in RESULTS if each.probe == name}, (
                name
            )


STATIC, WRONG = "StaticCache", "WrongValue: wrong"
LENGTH, SHAPE = "get_max_length", "get_max_cache_shape"
NO_SHAPE, SIZES = "'NoneType' object has no attribute 'shape'", r"size of tensor a \(7\).*\(6\)"


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ("4.37.2", ("ok", STATIC, STATIC)),
        ("4.38.2 4.46.3 4.47.0 4.48.3", ("ok", "ok", "ok")),
        ("4.39.3 4.40.2", ("ok", f"{WRONG}.*use_cache=False", f"{WRONG}.*use_cache=False")),
        ("4.44.2 4.45.2", ("ok", "ok", SHAPE)),
        ("4.49.0 4.50.0 4.52.4 4.53.3", ("ok", LENGTH, "ok")),
        ("4.54.1 4.55.4 4.56.2 4.57.6", (NO_SHAPE, LENGTH, SIZES)),
        ("5.0.0", ("NaN", "from_legacy_cache", "from_legacy_cache")),
    ],
)
def test_internlm2_generation_by_release(versions, expected):
    for version in versions.split():
        for variant, pattern in zip("ABC", expected, strict=True):
            subject = (f"transformers-{version}", "generate", "internlm2", variant)
            assert re.search(pattern if pattern != "ok" else "^ok$", error_on(*subject)), subject
            if version.startswith("4.") and pattern != STATIC:
                assert error_on(subject[0], "train", "internlm2", variant) == "ok", subject


@pytest.mark.parametrize("version", ["5.0.0", "5.27.1"])
def test_internlm2_is_silently_wrong_on_transformers_5(version):
    for variant in "ABC":
        assert WRONG in error_on(f"transformers-{version}", "forward", "internlm2", variant)


FOUNDING_FAILURES = """
xtuner-0.1.17 | xtuner-lora internlm2 B | Cache only has 0 layers
qwen-trl-0.7.4 | dpo-without-eos qwen | an integer is required (got type NoneType)
transformers-4.56.2 | processor qwen3-vl | gave a Qwen2TokenizerFast
transformers-4.57.2 | processor qwen3-vl | 'dict' object has no attribute 'model_type'
llamafactory-0.9.4-too-old | llamafactory-lora qwen3-vl | Processor was not found
llamafactory-0.9.4-forced | llamafactory-lora qwen3-vl | is required for a normal functioning
llamafactory-0.9.3-forced | llamafactory-lora-ungated qwen3-vl | is_jieba_available
llamafactory-0.9.5-forced | llamafactory-lora-ungated qwen3-vl | no attribute '__self__'
transformers-5.27.1 | map-no-columns | Schema and number of arrays unequal
transformers-5.27.1 | media-missing | Schema and number of arrays unequal
transformers-4.44.2 | placeholders-missing llava-next | input_ids (0) different from num_images (4)
transformers-4.45.2 | placeholders-partly-missing llava-next | gradients do not reach every image
transformers-4.48.3 | config-from-adapter-folder chameleon | object has no attribute 'get'
transformers-4.48.3 | config-without-vocabulary-map chameleon | object has no attribute 'get'
"""
REPORTED_FAILURES = """
peft-encoderdecodercache | import-peft | cannot import name 'EncoderDecoderCache'
trl-top-k-top-p-filtering | import-trl | cannot import name 'top_k_top_p_filtering'
bnb-triton-ops | lora llama | No module named 'triton.ops'
accelerate-dispatch-batches | train llama | unexpected keyword argument 'dispatch_batches'
dpo-log-start-time | dpo llama | log() takes 2 positional arguments but 3 were given
datasets-fsspec-localfilesystem | datasets-load | cached in a LocalFileSystem is not supported
datasets-numpy2-copy | datasets-numpy | Unable to avoid copy
deepspeed-numpy-bufsize | import-deepspeed | cannot import name 'BUFSIZE'
deepspeed-pydantic2 | import-deepspeed | @root_validator
save-pretrained-dtensor | save-reload gpt2 | cannot import name 'DTensor'
resume-weights-only | resume llama | Weights only load failed
torch-numpy2 | generate llama | Numpy is not available
transformers-4.42.4 | forward llama3.1 | `rope_scaling` must be a dictionary
transformers-4.50.3 | forward qwen3 | does not recognize this architecture
transformers-4.45.2 | grad-accum llama | on uneven rows
transformers-4.49.0 | grad-accum llava | on equal rows
"""


@pytest.mark.parametrize("row", (FOUNDING_FAILURES.strip() + REPORTED_FAILURES).splitlines())
def test_known_failures_are_reproduced(row):
    name, check, error = row.split(" | ")
    assert error in error_on(name, *check.split())


@pytest.mark.parametrize(
    ("model", "task", "framework", "advice"),
    [
        ("internlm2", "lora", "xtuner", None),
        ("qwen3-vl", "lora", "llamafactory", "map-returns-no-columns"),
        ("llava-next", "multimodal", None, "image-placeholder-missing"),
        ("chameleon", "train", None, "vocabulary-map-missing"),
        *(("llama", task, None, None) for task in ("sft", "dpo", "grpo", "deepspeed")),
    ],
)
def test_remedies_are_verified(model, task, framework, advice):
    answer = resolve(model, task, framework=framework)
    assert (answer.verdict, answer.env, answer.overrides) == ("verified", {}, ())
    assert advice in ([each.id for each in answer.advice] or [None])


def test_a_stand_in_for_the_decoder_verifies_nothing():
    answer = resolve("qwen", "dpo")
    assert (answer.verdict, answer.stack_verdict, bool(answer.pins)) == ("untested",) * 2 + (True,)
    assert [each.id for each in answer.advice] == ["tokenizer-without-eos"]


def test_the_version_gate_is_turned_off_only_for_the_stack_that_passed():
    def held(version):
        return resolve("qwen3-vl", framework="llamafactory", holds=f"transformers=={version}")

    assert (held("4.57.6").verdict, held("4.57.6").env) == (
        "verified",
        {"DISABLE_VERSION_CHECK": "1"},
    )
    assert (held("5.27.1").pins, held("5.27.1").env) == ({}, {})


@pytest.mark.parametrize(
    ("model", "task", "newest"),
    [("magma", "multimodal", "4.51.3"), ("lumina-mgpt", "train", "4.57.6")],
)
def test_stand_ins_stay_within_their_caps(model, task, newest):
    answer = resolve(model, task, python="3.11")
    assert (answer.verdict, answer.pins["transformers"]) == ("untested", newest)
    assert answer.findings[0].basis == "declared"


def test_a_proof_leaves_out_breakages_that_only_rule_out_some_companions():
    findings = resolve("internlm2", "lora", holds="transformers==4.49.0").findings
    assert [each.packages for each in findings] == [("transformers",)]


def test_wanting_a_gpu_is_not_a_breakage():
    answer = resolve("llama", "sft", holds="trl==1.15.0")
    assert answer.verdict == "untested"
    assert "needs a GPU" in answer.findings[0].where


def test_no_record_names_a_local_path_or_an_index():
    private = re.compile(
        r"/(root|home|tmp|work|opt|usr)/|site-packages|https?://(?!huggingface|github)"
    )
    for path in run_files(SHIPPED_RESULTS):
        assert not private.search(path.read_text(encoding="utf-8")), path


def test_every_note_describes_a_breakage():
    errors = [each.error for each in hf_compat.list_breakages(results=SHIPPED_RESULTS)]
    unused = [
        name for name, note in CATALOG.notes.items() if not any(note.error in e for e in errors)
    ]
    assert unused == []


@pytest.mark.parametrize(
    ("model", "tasks", "hold"),
    [
        ("internlm2", "lora", "transformers==5.0.0"),
        ("qwen3-vl", "processor", "transformers==4.56.2"),
        ("qwen3-vl", "processor", "transformers==4.57.2"),
    ],
)
def test_releases_that_fail_whatever_their_companions_are_broken(model, tasks, hold):
    assert resolve(model, tasks, holds=hold).verdict == "broken"


def test_remote_code_is_not_blamed_for_a_missing_gpu_or_a_head_that_its_config_omits():
    assert resolve("internlm2", "reward").verdict == "verified"
    measured = next(each for each in STACKS.values() if "internlm2-tasks" in each.names)
    quantised = [seen for case, seen in measured.results.items() if case.probe == "qlora"]
    assert [each.outcome for each in quantised] == ["needs-gpu"] * 3


def test_a_stack_keeps_its_first_name_and_answers_to_later_ones():
    assert STACKS["1857558c1878"].stack.name == "transformers-4.44.2"
    by_id = hf_compat.explain("1857558c1878", results=SHIPPED_RESULTS)
    for name in ("transformers-4.44.2", "reward-4.44.2"):
        assert hf_compat.explain(name, results=SHIPPED_RESULTS) == by_id
