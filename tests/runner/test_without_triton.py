"""A stack that leaves a dependency out is evidence, and never an answer."""

from msgspec.structs import replace
from support import resolve_json, run_of, save, stack


def test_no_answer_offers_a_lock_that_an_installer_would_add_to(tmp_path):
    pruned = replace(stack(transformers="4.49.0"), without=("triton",))
    store = save(tmp_path, run_of(pruned), run_of(stack(triton="3.2.0")))
    code, answer = resolve_json("--results", store)
    assert (code, answer["pins"]["transformers"]) == (0, "4.48.3")
