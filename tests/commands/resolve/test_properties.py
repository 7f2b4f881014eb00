"""Rules that must hold whatever was observed."""

from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from support import CATALOG, LINUX, THIS_PYTHON, knowing, run_of, stack

from hf_compat.answers import Question
from hf_compat.catalog.checklist import checklist
from hf_compat.commands.resolve.best import best_answer
from hf_compat.verdict.judge import Judge

REQUIRED = checklist(CATALOG, "internlm2", ["lora"]).required

versions = st.sampled_from(["4.45.2", "4.48.3", "4.49.0", "4.51.3", "5.0.0"])
trouble = st.sampled_from(["fail", "unsupported", "needs-gpu", "error", None])
runs = st.lists(
    st.builds(
        run_of,
        st.builds(stack, transformers=versions, peft=st.sampled_from(["0.14.0", "0.15.2"])),
        st.just("internlm2"),
        outcomes=st.dictionaries(st.sampled_from(REQUIRED), trouble, max_size=2),
    ),
    max_size=6,
)
holds = st.builds("{}{}".format, st.sampled_from(["==", "<", ">=", "!="]), versions)


def answer_for(evidence, hold):
    held = {"transformers": SpecifierSet(hold)}
    question = Question("internlm2", ("lora",), None, None, held, THIS_PYTHON, False, LINUX)
    return best_answer(Judge(knowing(evidence), question))


@given(runs, holds)
def test_verified_exactly_when_an_allowed_stack_passed_everything_and_never_failed(evidence, hold):
    def outcomes(on, check):
        seen = [each for run in evidence if run.stack == on for each in run.observations]
        return {each.outcome for each in seen if each.check == check} - {"error"}

    good = {
        run.stack.id
        for run in evidence
        if run.stack.versions["transformers"] in SpecifierSet(hold)
        and all(outcomes(run.stack, check) == {"pass"} for check in REQUIRED)
    }
    answer = answer_for(evidence, hold)
    assert (answer.verdict == "verified") == bool(good)
    assert answer.stack in (good or {None})


@given(runs, holds)
def test_releases_that_were_never_run_keep_an_open_range_from_being_broken(evidence, hold):
    assert hold.startswith("==") or answer_for(evidence, hold).verdict != "broken"


@given(runs, holds, st.randoms(use_true_random=False))
def test_the_order_of_files_and_repeats_change_nothing(evidence, hold, source):
    shuffled = source.sample(evidence * 2, 2 * len(evidence))
    assert answer_for(shuffled, hold) == answer_for(evidence, hold)
