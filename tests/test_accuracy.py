"""The quick, seeded parts of the benchmark, held to the figures in docs/benchmark.md."""

import random
from collections import Counter

import pytest
from support import CATALOG

from benchmarks import accuracy, replaying
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.rules.from_source import SourceRules
from hf_compat.store.files import read_runs
from hf_compat.store.results import measurements


@pytest.fixture(scope="module")
def runs():
    return read_runs([SHIPPED_RESULTS])


def test_unseen_stacks_are_judged_as_well_as_the_benchmark_says(runs):
    trials = accuracy.trials(*accuracy.split(runs, "unseen"), *accuracy.TASKS)
    said = Counter((e.passed, e.judgement.outlook or e.judgement.verdict) for e in trials)
    assert (said[False, "verified"], said[True, "broken"]) == (0, 0)
    assert said[False, "broken"] >= 45
    # Answers quote this record.
    record = (CATALOG.outlook.passed, CATALOG.outlook.likely - CATALOG.outlook.passed)
    assert (said[True, "likely"], said[False, "likely"]) == record


def test_reading_predicts_most_failures_of_a_name_and_no_pass(runs):
    stacks = measurements(CATALOG, runs, "cpu")
    sample = (stacks[each] for each in random.Random(0).sample(sorted(stacks), 800))
    replays = list(replaying.replay(SourceRules(CATALOG), sample))
    assert [each for each in replays if each.seen.outcome == "pass" and each.certain] == []
    predicted = [bool(each.certain) for each in replays if each.is_readable]
    assert sum(predicted) >= 0.86 * len(predicted) > 0
