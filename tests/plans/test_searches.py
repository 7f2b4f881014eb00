"""The searches, against a made-up world whose faults are known."""

from packaging.version import Version
from support import LINUX, knowing, observation, run_of

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.plans.held_pins import HeldPins
from hf_compat.plans.named_versions import compose, of_the_day
from hf_compat.plans.narrow import Narrowing
from hf_compat.store.records import Run, Stack

TIMELINE = knowing([]).timeline
LORA = ProbeCase("lora", "llama")


def locked(spec):
    return Stack(spec.python, LINUX, tuple(sorted(f"{name}=={v}" for name, v in spec.pins.items())))


def with_contemporaries(package, version, **others):
    day = TIMELINE.latest_day([(package, version)])
    wished = of_the_day(TIMELINE, ["transformers", "peft", "accelerate", "torch"], day)
    return compose(TIMELINE, {package: version, **others}, wished)


def searched(search, run, runs):
    while specs := search.next_round(knowing(runs)):
        runs += map(run, specs.values())
    return knowing(runs)


def test_narrowing_finds_both_culprits_and_their_edges():
    def fails(pins):
        new_peft = Version(pins["peft"]) >= Version("0.14.0")
        return new_peft and Version(pins["transformers"]) < Version("4.43.0")

    def run(spec):
        seen = observation(
            LORA,
            "fail" if fails(spec.pins) else "pass",
            touched="transformers peft accelerate torch",
        )
        return Run(locked(spec), (seen,))

    start = [
        with_contemporaries("peft", "0.15.2", transformers="4.40.2"),
        with_contemporaries("peft", "0.15.2"),
        with_contemporaries("transformers", "4.40.2"),
    ]
    (breakage,) = searched(Narrowing(), run, list(map(run, start))).breakages
    assert set(breakage.packages) == {"transformers", "peft"}
    assert breakage.releases_run["peft"][0] == "0.14.0"
    assert breakage.releases_run["transformers"][-1] == "4.42.4"


def test_a_held_pin_gets_companions_close_to_the_newest_that_work():
    def run(spec):
        too_new = Version(spec.pins["transformers"]) >= Version("4.52.0")
        outcomes = {"sft": "fail"} if too_new else {}
        return run_of(locked(spec), tasks=("lora", "sft"), outcomes=outcomes)

    passed = [
        Version(each.versions["transformers"])
        for each in searched(HeldPins(), run, []).stacks.values()
        if each.versions["trl"] == "0.8.6" and each.passed(ProbeCase("sft", "llama"))
    ]
    assert Version("4.50.0") <= max(passed) < Version("4.52.0")
