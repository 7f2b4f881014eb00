"""The rules for breakages, whatever was observed."""

from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from support import CATALOG, knowing, observation, stack

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.snapshot.compile import laid_over
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.records import Run

LORA = ProbeCase("lora", "llama")
TRANSFORMERS = ["4.45.2", "4.46.3", "4.47.1", "4.48.3", "4.49.0", "4.51.3"]
PEFT = ["0.12.0", "0.13.2", "0.14.0", "0.15.2"]
TOUCHED = "transformers peft accelerate torch"

stacks = st.builds(
    stack,
    transformers=st.sampled_from(TRANSFORMERS),
    peft=st.sampled_from(PEFT),
    accelerate=st.sampled_from(["1.2.1", "1.3.0"]),
)
checks = st.sampled_from([LORA, ProbeCase("lora", "qwen2"), ProbeCase("train", "llama")])
results = st.builds(
    observation,
    checks,
    st.sampled_from(["pass", "fail", "fail", "needs-gpu", "error"]),
    error=st.sampled_from(["TypeError: one", "KeyError: another"]),
    touched=st.just(TOUCHED),
)
evidence = st.lists(st.builds(Run, stacks, st.lists(results, max_size=3).map(tuple)), max_size=14)


def lora_on(outcome, **versions):
    return Run(stack(**versions), (observation(LORA, outcome, touched=TOUCHED),))


@given(evidence)
def test_a_breakage_covers_no_pass(runs):
    for breakage in knowing(runs).breakages:
        for run in runs:
            passed = [each.check for each in run.observations if each.outcome == "pass"]
            assert not (breakage.affected(passed) and breakage.covers(run.stack.versions))


@given(evidence)
def test_a_breakage_cites_real_failures_and_reaches_no_further_than_they_do(runs):
    known = knowing(runs)
    for breakage in known.breakages:
        cited = [known.stacks[each] for each in breakage.stacks]
        for each in cited:
            assert breakage.covers(each.versions)
            seen = [each.results[check] for check in breakage.affected(each.results)]
            assert ("fail", breakage.error) in [(e.outcome, e.error) for e in seen]
        for package, held in breakage.ranges.items():
            run = sorted({each.versions[package] for each in cited}, key=Version)
            assert list(breakage.releases_run[package]) == run
            assert {each.version for each in SpecifierSet(held)} == {run[0], run[-1]}


@given(evidence, st.randoms(use_true_random=False))
def test_the_same_observations_give_the_same_breakages_with_distinct_ids(runs, source):
    found = knowing(runs).breakages
    assert knowing(source.sample(runs, len(runs))).breakages == found
    assert len({each.id for each in found}) == len(found)


@given(st.sampled_from(TRANSFORMERS[1:]), st.sampled_from(PEFT[:-1]))
def test_a_fault_of_two_packages_is_recovered_from_a_full_grid(first, last):
    def fails(transformers, peft):
        return Version(transformers) >= Version(first) and Version(peft) <= Version(last)

    grid = [(one, other, e) for one in TRANSFORMERS for other in PEFT for e in ("1.2.1", "1.3.0")]
    runs = [
        lora_on("fail" if fails(one, other) else "pass", transformers=one, peft=other, accelerate=e)
        for one, other, e in grid
    ]
    (breakage,) = knowing(runs).breakages
    assert set(breakage.packages) == {"transformers", "peft"}
    for run in runs:
        assert breakage.covers(run.stack.versions) == (run.observations[0].outcome == "fail")


def test_a_pass_between_two_failures_splits_the_range():
    seen = {"4.46.3": "fail", "4.47.1": "pass", "4.48.3": "fail", "4.49.0": "fail"}
    known = knowing([lora_on(outcome, transformers=version) for version, outcome in seen.items()])
    ranges = [each.ranges["transformers"] for each in known.breakages]
    assert ranges == ["==4.46.3", ">=4.48.3,<=4.49.0"]


def test_one_failed_stack_blames_no_release_alone():
    (breakage,) = knowing([lora_on("fail")]).breakages
    assert not breakage.covers(stack(peft="0.13.2").versions)
    assert not breakage.covers(stack(transformers="4.47.1").versions)


@given(st.lists(st.tuples(st.sampled_from(TRANSFORMERS), st.sampled_from(["pass", "unsupported"]))))
def test_a_release_that_predates_a_model_ends_a_range_below_every_pass(seen):
    check = ProbeCase("forward", "qwen3")
    runs = [
        Run(stack(transformers=version), (observation(check, outcome, error="KeyError: 'qwen3'"),))
        for version, outcome in seen
    ]
    passed = {version for version, outcome in seen if outcome == "pass"}
    found = knowing(runs).breakages
    assert found or passed or not seen
    for breakage in found:
        covered = breakage.ranges["transformers"]
        assert not list(SpecifierSet(covered).filter(passed))
        assert (covered.removeprefix("<="), "unsupported") in seen


@given(evidence, st.integers(0, 14))
def test_runs_laid_over_a_snapshot_give_the_rules_of_one_compilation(runs, cut):
    below = knowing(runs[:cut]).tables
    layered = Evidence(laid_over(below, CATALOG, {}, runs[cut:], "cpu"), CATALOG, "cpu")
    assert layered.breakages == knowing(runs).breakages


def test_an_id_survives_a_new_run_that_moves_the_blame():
    runs = [lora_on("fail"), lora_on("pass", transformers="4.45.2")]
    (before,) = knowing(runs).breakages
    more = [lora_on("fail", transformers="4.45.2", peft="0.13.2"), lora_on("pass", peft="0.15.2")]
    after = knowing([runs[0], *more, lora_on("fail", transformers="4.49.0")]).breakages
    assert after[0].packages != before.packages
    assert after[0].id == before.id


def test_python_can_be_a_culprit():
    runs = [
        lora_on("fail" if python == "3.13" else "pass", python=python, transformers=version)
        for python in ("3.11", "3.12", "3.13")
        for version in TRANSFORMERS
    ]
    (rule,) = knowing(runs).breakages
    assert "python" in rule.packages
    versions = runs[0].stack.versions
    assert [rule.covers({**versions, "python": e}) for e in ("3.12", "3.13")] == [False, True]
