"""`compat symbol`, on the shipped index."""

import json

import pytest
from support import compat

import hf_compat


def test_a_removed_field_has_its_releases_and_its_replacement():
    done = compat("symbol", "trl.SFTConfig.max_seq_length", "--format=json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["package"]) == (0, "trl")
    assert (answer["present"], answer["unknown"]) == ([">=0.9.2,<=0.19.1"], [])
    assert answer["replacement"] == "trl.SFTConfig.max_length"


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("transformers.AdamW", "4.49.0"),
        ("transformers.top_k_top_p_filtering", "4.38.2"),
        ("transformers.TrainingArguments.evaluation_strategy", "4.50.3"),
        ("huggingface-hub.cached_download", "0.25.2"),
        ("numpy.BUFSIZE", "1.26.4"),
    ],
)
def test_a_removed_name_is_known_to_be_gone(name, last):
    history = hf_compat.symbol(name)
    assert (history.present[-1].rpartition("=")[2], history.unknown) == (last, ())


def test_explain_says_the_same():
    facts = hf_compat.explain("trl.SFTConfig.max_seq_length").facts
    assert facts["replacement"] == "trl.SFTConfig.max_length"


def test_a_name_that_no_release_has_exits_with_3():
    done = compat("symbol", "trl.SFTconfig")
    assert (done.returncode, "trl.SFTConfig" in done.stdout) == (3, True)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("", "not a dotted name"),
        ("trl..x", "not a dotted name"),
        ("SFTConfig.packing", "Did you mean trl.SFTConfig.packing"),
        ("transformer.Trainer", "Did you mean transformers.Trainer"),
        ("trl" + ".a" * 200, "at most 300"),
    ],
)
def test_a_bad_name_is_refused(name, said):
    with pytest.raises(hf_compat.CompatError, match=said):
        hf_compat.symbol(name)
