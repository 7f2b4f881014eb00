"""`diagnose` on the shipped results. The logs are tracebacks that the runner really met."""

import json
import os
from functools import cache

import pytest
from messy import FORMS, LOSSY
from support import compat, pins_file

import hf_compat
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.diagnosis import api
from hf_compat.index.lookup import Index
from hf_compat.inputs import logs
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.snapshot.result_store import ResultStore

LIBRARY = ResultStore([SHIPPED_RESULTS], "cpu")
INDEX = Index()
HEAD = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    main()\n'

# The stack and check that gave the traceback, and the remedy, package or id that must come first.
DISTINCT = {
    "xtuner-0.1.17 xtuner-lora internlm2 B": "xtuner",
    "llamafactory-0.9.4-too-old llamafactory-lora qwen3-vl": "transformers",
    "transformers-4.48.3 map-no-columns": "data",
    "transformers-4.44.2 placeholders-missing llava-next": "image-placeholder-missing",
    "transformers-4.48.3 placeholders-missing llava": "image-placeholder-missing",
    "peft-encoderdecodercache import-peft": "peft",
    "accelerate-dispatch-batches train llama": "accelerate",
    "dpo-log-start-time dpo llama": "trl",
    "datasets-numpy2-copy datasets-numpy": "numpy",
    "resume-weights-only resume llama": "torch",
    "transformers-4.50.3 forward qwen3": "qwen3-needs-newer-transformers",
    "transformers-4.42.4 forward llama3.1": "llama3.1-needs-newer-transformers",
    "llamafactory-0.9.4-forced llamafactory-lora qwen3-vl": "pin",
}
COMMONPLACE = {
    "qwen-trl-0.7.4 dpo-without-eos qwen": "tokenizer-without-eos",
    "transformers-4.48.3 dpo-without-eos qwen": "tokenizer-without-eos",
    "transformers-4.48.3 config-from-adapter-folder chameleon": "config",
}


@cache
def log_of(subject):
    name, *check = subject.split()
    stacks, case = LIBRARY.evidence().stacks.values(), ProbeCase(*check)
    seen = next(e.results[case] for e in stacks if name in e.names and case in e.results)
    frames = seen.traceback[seen.traceback.index("  File ") :].partition("\nwhich surfaced")[0]
    installed = frames.replace('File "', 'File "venv/lib/python3.11/site-packages/')
    return HEAD + installed.replace("venv/lib/python3.11/site-packages/probes/", "") + "\n"


def diagnose(log, **options):
    if options:
        return hf_compat.diagnose(log, results=SHIPPED_RESULTS, **options)
    return api.answer(LIBRARY, INDEX, log)


def names(match):
    return {match.id, match.remedy, *match.packages}


@pytest.mark.parametrize("subject", [*DISTINCT, *COMMONPLACE])
def test_the_true_cause_comes_first_however_the_log_was_pasted(subject):
    expected = {**DISTINCT, **COMMONPLACE}[subject]
    forms = [*{**FORMS, **(LOSSY if subject in DISTINCT else {})}.items()]
    for form, mess in forms[[*DISTINCT, *COMMONPLACE].index(subject) % 3 :: 3]:  # a third each
        matches = diagnose(mess(log_of(subject))).matches
        assert matches, form
        assert expected in names(matches[0]), form


def test_the_cache_error_is_not_blamed_on_transformers():
    (match,) = diagnose(log_of("xtuner-0.1.17 xtuner-lora internlm2 B")).matches
    assert match.packages == ("xtuner",)


def test_causes_that_share_a_message_are_both_listed_with_their_signs(tmp_path):
    log = log_of("transformers-4.48.3 config-from-adapter-folder chameleon")
    matches = diagnose(log).matches
    assert {each.id for each in matches} == {"adapter-only-checkpoint", "vocabulary-map-missing"}
    printed = " ".join(compat("diagnose", input=log).stdout.split())
    assert all(each.sign in printed for each in matches)


@pytest.mark.parametrize(
    "error",
    [
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB",
        "FileNotFoundError: [Errno 2] No such file or directory: 'train.json'",
        "OSError: out/x does not appear to have a file named config.json.",
        "TypeError: 'NoneType' object cannot be interpreted as an integer",
        "TypeError: argument of type 'NoneType' is not iterable",
        "AttributeError: 'NoneType' object has no attribute 'get'",
        "TypeError: MyDataset.__init__() got an unexpected keyword argument 'tokenizer'",
        "TypeError: __init__() got an unexpected keyword argument 'tokenizer_name'",
        "TypeError: Logger.log() takes 2 positional arguments but 3 were given",
        "RuntimeError: The size of tensor a (7) must match the size of tensor b (6) at "
        "non-singleton dimension 0",
        "KeyError: 'type'",
        "ModuleNotFoundError: No module named 'rich'",
    ],
)
def test_an_error_of_the_users_own_gets_no_match(error):
    for log in (HEAD + error, error):
        answer = diagnose(log)
        assert answer.matches == ()
        assert "check --run" in answer.notes[-1]


def test_a_librarys_error_raised_without_that_library_gets_no_match():
    log = log_of("resume-weights-only resume llama")
    own = "\n".join(line for line in log.splitlines() if "/transformers/" not in line)
    assert diagnose(own).matches == ()


@pytest.mark.parametrize(
    ("error", "package"),
    [
        (
            "TypeError: LoraConfig.__init__() got an unexpected keyword argument 'corda_config'",
            "peft",
        ),
        ("TypeError: DPOTrainer.__init__() got an unexpected keyword argument 'tokenizer'", "trl"),
        ("TypeError: MyDPOTrainer.log() takes 2 positional arguments but 3 were given", "trl"),
        (
            "ImportError: tokenizers>=0.19,<0.20 is required for a normal functioning of this "
            "module, but found tokenizers==0.21.0.",
            "tokenizers",
        ),
        (
            "ValueError: The checkpoint you are trying to load has model type `glm4` but "
            "Transformers does not recognize this architecture.",
            "transformers",
        ),
        ("遇到了Cache only has 0 layers, attempted to access layer with index 0的错误", "xtuner"),
    ],
)
def test_other_wordings_of_a_known_fault_match(error, package):
    match = diagnose(error).matches[0]
    assert package in match.packages
    assert match.basis == "source" or hf_compat.explain(match.id).summary


def test_versions_give_checks_fix_or_rule_the_cause_out(tmp_path):
    log = log_of("peft-encoderdecodercache import-peft")
    old = pins_file(tmp_path / "old.txt", transformers="4.41.2", tokenizers="0.19.1")
    (match,) = diagnose(log, requirements=old).matches
    assert match.pins.changes.keys() & {"peft", "transformers"}
    assert match.implies[0].keys() == {"peft", "transformers"}
    answer = diagnose(log, requirements=pins_file(tmp_path / "new.txt"))
    assert (answer.matches, answer.ruled_out[0]) == ((), match.id)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_the_command_finds_an_error_deep_in_a_file(tmp_path, encoding):
    noise = "步骤 12 loss 0.5 ValueError: skipped a row\n" * 60_000
    log = log_of("dpo-log-start-time dpo llama")
    (tmp_path / "log").write_text(noise + log + noise, encoding=encoding)
    done = compat("diagnose", tmp_path / "log", "--format=json")
    match = json.loads(done.stdout)["matches"][0]
    assert (done.returncode, match["line"]) == (0, 60_000 + log.count("\n"))
    assert {"id", "remedy", "packages", "summary", "fix"} <= match.keys()


def test_where_a_block_ends_changes_nothing(monkeypatch):
    log = (
        "step\n" * 500 + FORMS["rich"](log_of("transformers-4.50.3 forward qwen3")) + "step\n" * 500
    )
    whole = diagnose(log)
    for size in (1, 97, 2600):
        monkeypatch.setattr(logs, "_BLOCK", size)
        assert diagnose(log) == whole


def test_exit_codes(tmp_path):
    assert compat("diagnose", input="").returncode == 3
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", logs.LARGEST_LOG + 1)
    for arguments, words in [(["huge"], "limit of 1 GB"), (["gone"], "gone"), (["-r-"], "stdin")]:
        done = compat("diagnose", *arguments, cwd=tmp_path, input="")
        assert (done.returncode, words in done.stderr) == (2, True)


def test_a_json_logs_line_is_the_files():
    log = FORMS["json"](log_of("dpo-log-start-time dpo llama"))
    assert diagnose(log * 2).matches[0].line == 2


@pytest.mark.parametrize(
    ("error", "package"),
    [
        (
            "ImportError: /v/site-packages/flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: "
            "undefined symbol: _ZN3c104cuda9SetDeviceEi",
            "flash-attn",
        ),
        ("ImportError: /v/site-packages/vllm/_C.abi3.so: undefined symbol: _ZN3c105Error", "vllm"),
        ("RuntimeError: operator torchvision::nms does not exist", "torchvision"),
        (
            "ValueError: numpy.dtype size changed, may indicate binary incompatibility. "
            "Expected 96 from C header, got 88 from PyObject",
            "numpy",
        ),
        ("A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.0.0", "numpy"),
        (
            "ValueError: Your currently installed version of Keras is Keras 3, but this is not "
            "yet supported in Transformers.",
            "keras",
        ),
    ],
)
def test_binary_and_backend_errors_cite_a_source(error, package):
    for log in (error, "step\n" * 400 + HEAD + error, FORMS["80 columns"](HEAD + error)):
        match = diagnose(log).matches[0]
        assert (package in match.packages, match.upstream[:8]) == (True, "https://")


@pytest.mark.parametrize(
    "error",
    [
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB",
        "OSError: [Errno 28] No space left on device",
    ],
)
def test_a_lack_of_room_is_said_to_be_no_version_problem(error):
    done = compat("diagnose", input=HEAD + error)
    assert (done.returncode, "no version problem" in " ".join(done.stdout.split())) == (3, True)


@pytest.mark.parametrize(
    ("tokens", "first"),
    [(1000, "image-tokens-truncated"), *((e, "image-placeholder-missing") for e in (0, 576, 1200))],
)
def test_the_counts_tell_truncation_from_a_missing_placeholder(tokens, first):
    error = "ValueError: Image features and image tokens do not match: tokens: {}, features 1152"
    matches = diagnose(error.format(tokens)).matches
    assert matches[0].id == first
    assert {each.id for each in matches if each.sign} >= {
        "image-tokens-truncated",
        "image-placeholder-missing",
    }


def test_versions_in_the_log_count_unless_others_are_given(tmp_path):
    log = log_of("peft-encoderdecodercache import-peft")
    (match,) = diagnose("transformers==4.41.2\npeft==0.14.0\n" + log).matches
    assert match.pins.changes.keys() & {"peft", "transformers"}
    log = "- `transformers` version: 4.48.3\n" + log
    assert (diagnose(log).matches, diagnose(log).ruled_out[0]) == ((), match.id)
    old = pins_file(tmp_path / "old.txt", transformers="4.41.2", tokenizers="0.19.1")
    assert diagnose(log, requirements=old).matches[0].id == match.id
