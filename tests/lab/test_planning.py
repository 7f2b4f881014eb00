from datetime import date

import pytest
from support import CATALOG

from hf_compat.lab.planning import all_stacks, named_versions, select
from hf_compat.model.plans import StackSpec
from hf_compat.store.locations import SHIPPED_RESULTS
from hf_compat.store.releases import read_releases

RELEASES = read_releases([SHIPPED_RESULTS])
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
    assert named_versions(spec, CATALOG, RELEASES)[package] == expected


def test_release_day_has_every_transformers_patch_and_other_minors():
    planned = {
        spec.pins["transformers"] for spec in select(STACKS, ["release-day-transformers"]).values()
    }
    known = [release.version for release in RELEASES["transformers"]]
    assert planned == set(known[known.index("4.36.0") :])
    peft = [spec.pins["peft"] for spec in select(STACKS, ["release-day-peft"]).values()]
    assert peft[:3] == ["0.7.0", "0.8.0", "0.9.0"]
    assert STACKS["release-day-transformers-4.49.0"].pins["torch"] == "2.6.0"


def test_every_stack_can_name_its_axes():
    for name, spec in STACKS.items():
        axes = {each for each in spec.requires if each in ("torch", "transformers", "trl", "peft")}
        assert axes <= named_versions(spec, CATALOG, RELEASES).keys(), name
