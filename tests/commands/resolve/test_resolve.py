"""The rules of resolving, on made-up evidence in temporary stores."""

import pytest
from support import CATALOG, LINUX, THIS_PYTHON, observation, run_of, save, stack

import hf_compat
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.store.records import Run


@pytest.fixture
def ask(tmp_path):
    def asked(runs, *arguments, **options):
        (tmp_path / "runs").mkdir(exist_ok=True)
        options = {"platform": LINUX, "results": save(tmp_path, *runs), "sealed": True, **options}
        return hf_compat.resolve(*arguments, **options)

    return asked


def on(version, **options):
    return run_of(stack(transformers=version), **options)


def test_versions_are_ordered_as_versions(ask):
    assert ask([on("5.9.0"), on("5.12.1"), on("4.57.6")]).pins["transformers"] == "5.12.1"


def test_the_tasks_libraries_rank_before_torch(ask):
    runs = [run_of(stack(peft="0.15.2")), run_of(stack(torch="2.8.0"))]
    assert ask(runs).pins["peft"] == "0.15.2"


def test_libraries_outside_the_question_are_few_and_then_new(ask):
    stacks = [
        stack(trl="0.8.6"),
        stack(trl="0.15.2", rich="13.9.4", pygments="2.19.1"),
        stack(trl="0.16.0", deepspeed="0.16.7"),
    ]
    assert ask([run_of(each, if_installed=True) for each in stacks]).pins["trl"] == "0.15.2"


@pytest.mark.parametrize("outcome", ["fail", "unsupported", "needs-gpu", "error", None])
def test_only_a_pass_verifies(ask, outcome):
    answer = ask([on("4.48.3", outcomes={"generate": outcome})])
    assert (answer.verdict, answer.stack) == ("untested", None)
    assert bool(answer.findings) == (outcome not in ("error", None))


@pytest.mark.parametrize("change", [{"revision": 0}, {"fixture_revision": 99}, {"device": "cuda"}])
def test_retired_results_and_other_devices_do_not_count(ask, change):
    assert ask([on("4.48.3", **change)]).verdict == "untested"


def test_evidence_is_kept_by_device(ask):
    assert ask([on("4.48.3", device="cuda")], device="cuda").verdict == "verified"


def test_passes_on_two_stacks_do_not_add_up(ask):
    halves = [
        run_of(stack(numpy="1.26.4"), outcomes={"lora": None}),
        run_of(stack(numpy="2.0.2"), outcomes={"train": None}),
    ]
    assert ask(halves).verdict == "untested"


def test_two_runs_of_one_stack_add_up_and_an_error_is_forgotten(ask):
    runs = [on("4.48.3", outcomes={"lora": "error"}), on("4.48.3", outcomes={"train": None})]
    assert ask(runs).verdict == "verified"


def test_a_result_that_flips_verifies_nothing(ask):
    answer = ask([on("4.48.3"), on("4.48.3", outcomes={"lora": "fail"}), on("4.48.3")])
    assert answer.verdict == "untested"
    assert "flaky" in answer.findings[0].where


def test_every_variant_must_pass_unless_one_is_named(ask):
    run = on(
        "4.49.0", model="internlm2", outcomes={ProbeCase("generate", "internlm2", "B"): "fail"}
    )
    assert ask([run], "internlm2").verdict == "untested"
    assert ask([], "internlm2", variant="b").verdict == "untested"
    assert ask([], "internlm2", variant="c").verdict == "verified"


@pytest.mark.parametrize(("outcome", "kind"), [("fail", "fault"), (None, "not-run")])
def test_fewer_warnings_beat_a_newer_release(ask, outcome, kind):
    answer = ask([on("4.48.3"), on("4.49.0", outcomes={"resume": outcome})])
    assert answer.pins["transformers"] == "4.48.3"
    assert "4.49.0 passes too, but resume" in answer.why_not_newer.text
    held = ask([], holds="transformers==4.49.0")
    assert held.verdict == "verified"
    assert [(each.id, each.kind) for each in held.warnings] == [("resume", kind)]


def test_resume_decides_only_when_named(ask):
    runs = [on("4.48.3", outcomes={"resume": "fail"})]
    assert ask(runs, tasks=["lora"]).verdict == "verified"
    assert ask([], tasks=["lora", "resume"]).verdict == "untested"


def test_a_hazard_warns_without_holding_the_answer_back(ask):
    answer = ask([on("4.45.2"), on("4.49.0", outcomes={"evaluation-strategy": "fail"})])
    assert answer.pins["transformers"] == "4.49.0"
    assert [(each.id, each.kind) for each in answer.warnings] == [("evaluation-strategy", "hazard")]


def test_why_not_newer_gives_the_next_releases_error(ask):
    later = on("4.51.3", outcomes={"train": "fail"})
    newer = ask([on("4.48.3"), later]).why_not_newer
    assert "4.49.0 has not been run for this question, and 4.51.3 fails train" in newer.text
    newer = ask([on("4.49.0", outcomes={"generate": "fail"})]).why_not_newer
    assert (newer.version, newer.error) == ("4.49.0", "TypeError: generate went wrong")


def test_a_yanked_release_needs_an_exact_pin(ask):
    assert ask([on("4.45.2"), on("4.46.0")]).pins["transformers"] == "4.45.2"
    assert ask([], holds="transformers==4.46.*").verdict == "untested"
    answer = ask([], holds="transformers==4.46.0")
    assert (answer.verdict, answer.warnings[0].kind) == ("verified", "yanked")


def test_a_pass_without_a_package_says_nothing_of_a_stack_with_it(ask):
    assert ask([on("4.48.3")], holds="bitsandbytes").verdict == "untested"
    assert ask([], holds="flash-attn==2.7.4").verdict == "untested"


def test_local_labels_are_ignored_and_dev_releases_are_not(ask):
    assert ask([on("4.48.3")], holds="torch==2.6.0+cu124").verdict == "verified"
    assert ask([], holds="transformers==4.48.3.dev0").verdict == "untested"


def test_python_is_a_preference_until_it_is_named(ask):
    answer = ask([run_of(stack(python="3.9", transformers="4.49.0"))])
    assert (answer.verdict, answer.python) == ("verified", "3.9")
    assert "Use Python 3.9" in answer.notes[0]
    assert ask([], python=THIS_PYTHON).verdict == "untested"
    assert ask([on("4.48.3")]).python == THIS_PYTHON


def test_an_activated_environment_gives_the_python(ask, tmp_path, monkeypatch):
    (tmp_path / "venv/lib/python3.9/site-packages").mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    assert ask([run_of(stack(python="3.9")), on("4.49.0")]).python == "3.9"


def test_a_pass_does_not_carry_to_another_platform(ask):
    answer = ask([on("4.48.3")], platform="darwin-arm64")
    assert (answer.verdict, answer.pins["transformers"]) == ("untested", "4.48.3")


def test_cuda_packages_are_left_to_torch(ask):
    cuda = {"triton": "3.2.0", "nvidia_nccl_cu12": "2.21.5", "cuda_bindings": "13.0.3"}
    answer = ask([run_of(stack(**cuda))])
    offered = " ".join([*answer.lock, *answer.pins, answer.install])
    assert not any(word in offered for word in ("triton", "nvidia", "cuda"))
    assert len(answer.left_to_torch) == 3
    assert "triton==3.2.0" in ask([], holds="triton==3.2.0").lock


def test_holding_a_framework_requires_its_probes(ask):
    run = run_of(
        stack(xtuner="0.1.17"), "internlm2", framework="xtuner", outcomes={"xtuner-lora": "fail"}
    )
    assert ask([run], "internlm2", holds="xtuner==0.1.17").verdict == "untested"
    assert "xtuner" not in ask([], "internlm2").pins


def gated(version, ungated):
    forced = stack(
        transformers=version, llamafactory="0.9.4", overrides=(f"transformers=={version}",)
    )
    run = run_of(forced, framework="llamafactory", outcomes={"llamafactory-lora": "fail"})
    extra = observation(ProbeCase("llamafactory-lora-ungated", "llama"), ungated)
    return Run(forced, (*run.observations, extra))


def test_the_gate_is_turned_off_only_where_that_stack_passed_without_it(ask):
    answer = ask([gated("4.57.6", "pass"), gated("5.27.1", "fail")], framework="llamafactory")
    assert answer.env == {"DISABLE_VERSION_CHECK": "1"}
    assert answer.overrides == ("transformers==4.57.6",)
    assert answer.advice[0].id == "version-gate"
    refused = ask([], framework="llamafactory", holds="transformers==5.27.1")
    assert (refused.env, refused.stack, refused.verdict) == ({}, None, "broken")

    plain = run_of(stack(transformers="4.57.1", llamafactory="0.9.4"), framework="llamafactory")
    answer = ask([plain], framework="llamafactory")
    assert (answer.pins["transformers"], answer.env, answer.overrides) == ("4.57.1", {}, ())


@pytest.mark.parametrize(
    ("holds", "python", "words"),
    [
        (["transformers==4.40.2", "trl==0.20.0"], None, "requires transformers>=4.53.2"),
        (["transformers==4.40.2", "tokenizers>=0.21"], None, "requires tokenizers"),
        (["transformers==4.40.2", "transformers==4.47.0"], None, "no version satisfies"),
        (["xtuner==0.1.23"], "3.11", "requires Python"),
    ],
)
def test_conflicting_bounds_are_broken(ask, holds, python, words):
    answer = ask([], "internlm2", holds=holds, python=python)
    assert (answer.verdict, answer.findings[0].basis) == ("broken", "declared")
    assert words in answer.findings[0].error


def too_old(version):
    error = "ValueError: model type `qwen3` but Transformers does not recognize this architecture"
    seen = observation(ProbeCase("forward", "qwen3"), "unsupported", error=error)
    return Run(stack(transformers=version), (seen,))


@pytest.mark.parametrize(
    ("hold", "verdict", "basis"),
    [
        ("transformers==4.49.0", "broken", "observed"),
        ("transformers<=4.49.0", "broken", "inferred"),
        ("trl==0.12.2", "broken", "inferred"),  # it caps transformers below 4.47
        ("transformers<4.51", "broken", "source"),  # 4.50 was never run, but it was read
    ],
)
def test_a_release_that_predates_the_model(ask, hold, verdict, basis):
    answer = ask([too_old("4.49.0"), on("4.51.3", model="qwen3")], "qwen3", holds=hold)
    assert (answer.verdict, answer.findings[0].basis) == (verdict, basis)
    assert answer.first_working == {"transformers": "4.51.3"}


def test_a_stand_in_gives_pins_within_the_cap_and_no_verdict(ask):
    runs = [on(each, model="llava-next") for each in ("4.43.4", "4.51.3", "4.57.6")]
    answer = ask(runs, "magma")
    assert (answer.verdict, answer.pins["transformers"]) == ("untested", "4.51.3")
    assert any("--model FOLDER --trust-remote-code" in note for note in answer.not_covered)
    assert ask([], "magma", holds="transformers==4.57.6").pins == {}


@pytest.mark.parametrize("task", ["processor", "multimodal"])
def test_a_task_without_probes_for_the_model_is_untested(ask, task):
    answer = ask([run_of(stack(), tasks=CATALOG.task_ids)], "llama", task)
    assert answer.verdict == "untested"
    assert answer.notes[0].startswith(f"No probe covers {task} for llama")
