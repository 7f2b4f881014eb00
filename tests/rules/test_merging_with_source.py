"""A cause that was both run and read."""

from msgspec.structs import replace
from support import knowing, observation, stack

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.rules.merging import merged
from hf_compat.store.records import Run

LORA = ProbeCase("lora", "llama")


def merge(read_ranges, **outcomes):
    runs = [
        Run(stack(peft=version), (observation(LORA, outcome, touched="peft transformers"),))
        for outcome, versions in outcomes.items()
        for version in versions
    ]
    known = knowing(runs)
    first = known.breakages[0]
    read = replace(first, basis="source", stacks=(), suspects=(), packages=("peft",))
    rules = [replace(read, ranges=each) for each in read_ranges]
    found = merged(known.stacks, known.breakages, lambda name: [e for e in rules if e.id == name])
    return known.breakages, found


def test_the_source_gives_the_ends_and_the_runs_stay_as_evidence():
    (learned,), (rule,) = merge([{"peft": ">=0.11.0,<=0.14.0"}], fail=["0.12.0", "0.13.2"])
    assert (rule.id, rule.basis, rule.stacks) == (learned.id, "source", learned.stacks)
    assert (rule.ranges, rule.suspects) == ({"peft": ">=0.11.0,<=0.14.0"}, ())
    assert rule.releases_run == {"peft": ("0.12.0", "0.13.2")}


def test_a_pass_outranks_the_source():
    outcomes = {"fail": ["0.12.0"], "pass": ["0.14.0"]}
    learned, found = merge([{"peft": ">=0.11.0,<=0.14.0"}], **outcomes)
    assert found == learned


def test_a_failure_that_the_source_does_not_account_for_keeps_the_learned_rule():
    learned, found = merge([{"peft": "==0.12.0"}], fail=["0.12.0", "0.13.2"])
    assert found == learned


def test_two_ranges_of_one_cause_are_numbered():
    ranges = [{"peft": "<=0.12.0"}, {"peft": ">=0.13.2"}]
    (learned,), found = merge(ranges, fail=["0.12.0", "0.13.2"])
    assert [each.id for each in found] == [learned.id, f"{learned.id}-2"]
    assert all(each.answers_to(learned.id) for each in found)
