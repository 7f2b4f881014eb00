from datetime import date

import pytest
from support import CATALOG, RELEASES

from hf_compat.catalog.plans import StackSpec
from hf_compat.plans.named_versions import named_versions
from hf_compat.plans.schedule import all_stacks, select, shard
from hf_compat.store.timeline import Timeline

TIMELINE = Timeline(RELEASES, CATALOG.plans)
STACKS = all_stacks(CATALOG, RELEASES)


@pytest.mark.parametrize(
    ("python", "day", "pins", "package", "expected"),
    [
        ("3.11", date(2025, 10, 10), {}, "transformers", "4.56.2"),  # 4.57.0 is yanked
        ("3.9", date(2026, 3, 1), {}, "transformers", "4.57.6"),  # 5.0.0 needs 3.10
        ("3.11", date(2024, 12, 10), {"trl": "0.12.2"}, "transformers", "4.46.3"),  # its cap
        ("3.11", date(2024, 12, 10), {"transformers": "4.47.0"}, "trl", "0.12.1"),
    ],
)
def test_an_axis_takes_the_newest_release_of_the_day_that_fits(
    python, day, pins, package, expected
):
    spec = StackSpec(python, day, (package,), pins)
    assert named_versions(spec, CATALOG, TIMELINE)[package] == expected


def test_other_pythons_get_only_releases_that_they_can_install():
    specs = select(STACKS, ["other-pythons"]).values()
    assert {spec.python for spec in specs} == {"3.10", "3.12", "3.13"}
    for spec in specs:
        assert spec.as_of >= CATALOG.plans.pythons[spec.python]
        assert all(TIMELINE.release(*pin).supports(spec.python) for pin in spec.pins.items())


def test_an_architecture_is_planned_on_the_release_that_it_came_in():
    first = {
        model: spec.pins["transformers"]
        for spec in select(STACKS, ["first-releases"]).values()
        for model in spec.models
    }
    assert (first["mixtral"], first["qwen3-moe"], first["gpt-oss"]) == (
        "4.36.0",
        "4.51.0",
        "4.55.0",
    )
    assert "bert" not in first


def test_a_starting_point_keeps_to_its_projects_pins_and_leaves_the_project_out():
    spec = STACKS["start-axolotl-0.12.2"]
    assert (spec.pins["transformers"], spec.pins["trl"]) == ("4.55.2", "0.21.0")
    assert "bitsandbytes==0.47.0" in spec.requires
    assert "axolotl" not in spec.pins


def test_release_day_has_every_transformers_patch_and_other_minors():
    planned = {
        spec.pins["transformers"] for spec in select(STACKS, ["release-day-transformers"]).values()
    }
    known = [release.version for release in RELEASES["transformers"]]
    assert planned == set(known[known.index("4.36.0") :])
    peft = [spec.pins["peft"] for spec in select(STACKS, ["release-day-peft"]).values()]
    assert peft[:3] == ["0.7.1", "0.8.2", "0.9.0"]
    assert STACKS["release-day-transformers-4.49.0"].pins["torch"] == "2.6.0"


def test_every_stack_can_name_its_axes():
    for name, spec in STACKS.items():
        axes = {each for each in spec.requires if each in ("torch", "transformers", "trl", "peft")}
        assert axes <= named_versions(spec, CATALOG, TIMELINE).keys(), name


def test_drift_is_seeded_and_within_declared_bounds():
    drawn = select(STACKS, ["drift", "holdout"])
    assert drawn == select(all_stacks(CATALOG, RELEASES), ["drift", "holdout"])
    assert len(select(drawn, ["holdout"])) == 100
    assert all(TIMELINE.consistent(spec.pins) for spec in drawn.values())


@pytest.mark.parametrize("count", [1, 3, 20, 200])
def test_shards_hold_each_stack_once(count):
    planned = select(STACKS, ["release-day"])
    parts = [shard(planned, number, count) for number in range(1, count + 1)]
    assert sorted(name for part in parts for name in part) == sorted(planned)
    if count >= len(CATALOG.plans.torch):
        assert all(len({spec.pins["torch"] for spec in part.values()}) <= 1 for part in parts)


def test_every_planned_stack_that_will_get_torch_names_it():
    """Left to the installer, each day brings another torch, and another 5 GB."""
    for name, spec in all_stacks(CATALOG, RELEASES).items():
        if {"deepspeed", "accelerate", "peft", "trl", "bitsandbytes"} & {
            *spec.pins,
            *spec.requires,
        }:
            assert "torch" in spec.pins, name
