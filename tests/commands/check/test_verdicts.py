"""Verdicts, fixes and upgrades, on made-up evidence about real releases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import LINUX, THIS_PYTHON, WHOLE, knowing, observation, pins_file, run_of, save, stack

import hf_compat
from hf_compat.answers import Question
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.environment import Environment, Target
from hf_compat.solver import fix
from hf_compat.store.records import Run
from hf_compat.verdict.judge import Judge

TOUCHED = "transformers torch peft accelerate bitsandbytes"


def ran(outcomes=None, model="llama", tasks=("lora",), python=THIS_PYTHON, **versions):
    overrides = versions.pop("overrides", ())
    on = stack(python, overrides, **{**WHOLE, **versions})
    return run_of(on, model, tasks, outcomes=outcomes, touched=TOUCHED)


def peft_fails_on(*failing, passing=("0.12.0", "0.16.0")):
    """With two of each companion, so that peft alone takes the blame."""
    companions = [
        {"transformers": "4.47.1", "accelerate": "1.2.1", "torch": "2.4.1", "numpy": "2.1.1"},
        {"numpy": "2.1.1"},
    ]
    return [
        ran({"lora": "fail" if version in failing else "pass"}, peft=version, **others)
        for version in (*failing, *passing)
        for others in companions
    ]


@pytest.fixture
def check(tmp_path):
    def check(runs, versions=None, **options):
        store = save(tmp_path / "store", *runs)
        file = pins_file(tmp_path / "new.txt", **(versions or {}))
        return hf_compat.check(file, **{"tasks": "lora", "results": store, **options})

    return check


@pytest.mark.parametrize(
    ("versions", "verdict"),
    [
        ({}, "verified"),
        ({"fsspec": "2024.12.0"}, "verified"),  # no probe looked at it
        ({"filelock": "3.17.1", "left-pad": "1.0"}, "verified"),
        ({"filelock": "3.0"}, "untested"),  # it has never passed
        ({"wandb": "0.19.0"}, "untested"),  # Trainer takes it up by itself
        ({"transformers": "4.48.2"}, "untested"),
        ({"bitsandbytes": "0.45.5"}, "untested"),  # absent counts as a version
    ],
)
def test_a_pass_carries_over_only_if_every_package_that_it_touched_is_the_same(
    check, versions, verdict
):
    assert check([ran()], versions).verdict == verdict


def test_on_another_python_passes_do_not_carry_over_and_breakages_do(check):
    runs = peft_fails_on("0.13.2", "0.15.2")
    other = {"python": "3.13" if THIS_PYTHON != "3.13" else "3.12"}
    assert check(runs, {"peft": "0.16.0"}).verdict == "verified"
    assert check([], {"peft": "0.16.0"}, **other).verdict == "untested"
    assert check([], {"peft": "0.15.2"}).findings[0].basis == "observed"
    assert check([], {"peft": "0.15.2"}, **other).findings[0].basis == "inferred"


@pytest.mark.parametrize("outcome", ["needs-gpu", "error", None])
def test_a_check_that_settled_nothing_leaves_the_stack_untested(check, outcome):
    assert check([ran({"lora": outcome})]).verdict == "untested"


def test_a_flaky_check_is_neither_verified_nor_broken(check):
    answer = check([ran(), ran({"lora": "fail"})])
    assert answer.verdict == "untested"
    assert "both passed and failed" in answer.notes[0]


def test_the_closer_of_two_stacks_that_disagree_decides(check):
    runs = [ran(), ran({"lora": "fail"}, filelock="3.0")]
    assert check(runs).verdict == "verified"
    assert check([], {"filelock": "3.0"}).verdict == "broken"
    assert check([], {"filelock": "3.1"}).verdict == "untested"


def test_variants_that_disagree_are_listed(check):
    runs = [ran({ProbeCase("generate", "internlm2", "B"): "fail"}, "internlm2")]
    answer = check(runs, model="internlm2")
    assert (answer.verdict, answer.exit_code) == ("untested", 3)
    assert answer.variants == {"A": "verified", "B": "broken", "C": "verified"}
    assert check([], model="internlm2", variant="B").verdict == "broken"


def test_a_declared_conflict_is_broken_until_those_versions_have_passed(check):
    forced = {"tokenizers": "0.20.3"}
    answer = check([ran()], forced)
    assert (answer.verdict, answer.findings[0].basis) == ("broken", "declared")
    assert answer.fix.changes["tokenizers"].new == "0.21.0"
    assert check([ran(overrides=("tokenizers==0.20.3",), **forced)], forced).verdict == "verified"


def test_without_a_task_old_features_and_resume_only_warn(check):
    trl = {"trl": "0.13.0", "datasets": "3.6.0", "pyarrow": "19.0.0"}
    tasks = ("lora", "sft", "dpo", "datasets")
    imports = {"import-trl": "pass", "resume": "fail"}
    old = run_of(
        stack(**{**WHOLE, **trl}),
        tasks=("grpo",),
        outcomes={e.probe: None for e in ran(tasks=tasks).observations} | {"grpo": "unsupported"},
        error="ImportError: cannot import name 'GRPOConfig' from 'trl'",
    )
    tensors = run_of(old.stack, tasks=("datasets",), if_installed=True)
    answer = check([ran(imports, tasks=tasks, **trl), old, tensors], trl, tasks=())
    assert (answer.verdict, "grpo" in answer.tasks) == ("verified", False)
    assert {"grpo-needs-newer-trl", "resume"} <= {each.id for each in answer.warnings}
    assert check([], trl, tasks="grpo").verdict == "broken"
    assert check([], trl, tasks="resume").verdict == "broken"


def test_what_no_probe_covers_or_can_run_is_untested(check):
    assert "The probes need trl, datasets" in check([ran()], tasks="sft").notes[0]
    assert "No probe covers multimodal" in check([], tasks=["lora", "multimodal"]).notes[0]


def test_the_fix_takes_the_nearest_release_seen_to_pass_and_carries_its_own_verdict(check):
    runs = peft_fails_on("0.13.2", "0.15.1")
    fix = check(runs, {"peft": "0.15.0"}).fix
    assert (fix.install, fix.verdict) == ("pip install peft==0.16.0", "verified")
    assert check([], {"peft": "0.15.0", "transformers": "4.48.2"}).fix.verdict == "untested"


def test_the_fix_moves_something_else_than_what_is_kept(check):
    forced = {"tokenizers": "0.20.3"}
    assert list(check([ran()], forced, keep="tokenizers").fix.changes) == ["transformers"]


def test_the_fix_never_escapes_to_a_release_whose_bounds_are_unknown(check):
    old = {"transformers": "4.26.0", "tokenizers": "0.13.3"}
    new = {"transformers": "5.27.1", "huggingface_hub": "2.8.0", "tokenizers": "0.23.3"}
    runs = [ran({"lora": "fail"}, **old), ran({"lora": "fail"}, **new, safetensors="0.8.0")]
    fix = check(runs, old, keep=["peft", "torch", "accelerate", "numpy"]).fix
    assert "transformers" not in (fix.changes if fix else {})


def test_an_upgrade_reports_what_regresses_is_mended_or_was_broken(check, tmp_path):
    runs = peft_fails_on("0.13.2", "0.15.2")

    def upgrade(old, new):
        answer = check([], {"peft": old}, upgrade=f"peft=={new}")
        found = answer.baseline
        return answer.exit_code, *map(len, (found.regressions, found.mended, found.already_broken))

    check(runs)
    assert upgrade("0.12.0", "0.14.0") == (1, 1, 0, 0)
    assert upgrade("0.14.0", "0.16.0") == (0, 0, 1, 0)
    assert upgrade("0.14.0", "0.15.2") == (0, 0, 0, 1)
    assert upgrade("0.16.0", "0.17.0") == (3, 0, 0, 0)
    old = pins_file(tmp_path / "old.txt", peft="0.17.0", filelock="3.0")
    assert check([], {"peft": "0.17.0"}, baseline=old).exit_code == 0


def test_an_upgrade_takes_its_dependencies_along(check):
    changes = check([ran()], upgrade="transformers==5.0.0").baseline.changes
    assert changes.keys() == {"transformers", "tokenizers", "huggingface-hub"}


def test_an_ignored_finding_is_set_aside_and_never_verifies(check):
    (finding,) = check(peft_fails_on("0.14.0")).findings
    answer = check([], ignore=finding.id)
    assert (answer.verdict, answer.findings, answer.warnings[-1].kind) == (
        "untested",
        (),
        "ignored",
    )
    assert check([], ignore=finding.id, allow_untested=True).exit_code == 0


POINTS = st.tuples(
    st.sampled_from(["0.12.0", "0.13.2", "0.14.0", "0.15.2"]),
    st.sampled_from(["4.47.0", "4.47.1", "4.48.2", "4.48.3"]),
)


@given(st.dictionaries(POINTS, st.booleans(), min_size=1), POINTS)
def test_only_a_pass_verifies_and_a_fix_never_lands_on_a_known_failure(passed, mine):
    known = knowing(
        ran({"lora": "pass" if ok else "fail"}, peft=peft, transformers=transformers)
        for (peft, transformers), ok in passed.items()
    )
    question = Question("llama", ("lora",), None, None, {}, THIS_PYTHON, True, LINUX)
    judge = Judge(known, question, True)
    versions = {**WHOLE, "peft": mine[0], "transformers": mine[1]}
    judgement = judge.judge(Environment("", Target(THIS_PYTHON, LINUX), versions))
    if mine in passed:
        assert judgement.verdict == ("verified" if passed[mine] else "broken")
    else:
        assert judgement.verdict != "verified"
    if judgement.findings and (fixed := fix.find_fix(judge, judgement, ())):
        moved = fixed.setup.versions
        assert passed.get((moved["peft"], moved["transformers"]), True)
        assert not judge.judge(fixed.setup).findings


def peft_forgets_rich():
    missing = {"error": "ModuleNotFoundError: No module named 'rich'", "touched": TOUCHED}
    without = run_of(stack(**WHOLE), outcomes={"lora": None}, touched=TOUCHED)
    failed = Run(without.stack, (observation(ProbeCase("lora", "llama"), "fail", **missing),))
    return [without, failed, ran(peft="0.15.2")]


def test_a_package_that_a_run_missed_is_not_held_against_a_user_who_has_it(check):
    assert check(peft_forgets_rich()).verdict == "broken"
    answer = check([], {"rich": "14.0.0"})
    assert (answer.verdict, answer.findings) == ("untested", ())


def test_a_pass_that_owed_itself_to_an_unrequired_package_needs_that_package(check):
    # No probe looked at fsspec, so this pass would otherwise carry over.
    runs = [*peft_forgets_rich(), ran(rich="14.0.0", fsspec="2024.12.0")]
    mine = {"fsspec": "2024.12.0"}
    assert check(runs, {**mine, "rich": "14.0.1"}).verdict == "verified"
    answer = check([], mine)
    assert (answer.verdict, answer.findings[0].where[-12:]) == ("broken", "with no rich")
    assert (answer.fix.install, answer.fix.verdict) == ("pip install rich==14.0.0", "verified")
