"""The real command, on the shipped results."""

import json
import shlex

import pytest
from packaging.requirements import Requirement
from support import CATALOG, LINUX, compat, resolve_json, run_of, save, stack

HEADLINE = ["resolve", "--model", "internlm2", "--task", "lora", "--platform", LINUX]
CONTRACT = "verdict python pins lock env overrides advice warnings findings evidence not_covered"


def pins_in(text):
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return {each.name: str(each.specifier).removeprefix("==") for each in map(Requirement, lines)}


def test_the_text_answer_fits_a_screen():
    done = compat(*HEADLINE)
    assert (done.returncode, done.stderr) == (0, "")
    lines = done.stdout.splitlines()
    assert len(lines) <= 24
    assert lines[0].startswith("verified: internlm2, lora, on Python 3.")
    for words in ("Why not newer", "get_max_length", "Evidence", "flash-attn"):
        assert words in done.stdout
    (install,) = (line for line in lines if line.startswith("Install"))
    pins = pins_in("\n".join(each for each in shlex.split(install) if "==" in each))
    assert (pins["transformers"], "einops" in pins) == ("4.48.3", True)


def test_the_formats_agree():
    code, answer = resolve_json("--model=InternLM/internlm2-chat-1_8b", "--task=LoRA")
    assert (code, answer["schema"]) == (0, 1)
    assert set(CONTRACT.split()) <= answer.keys()
    assert {row["variant"] for row in answer["evidence"]} == {"", "A", "B", "C"}
    assert pins_in(compat(*HEADLINE, "--format=constraints").stdout) == answer["pins"]
    lock = pins_in(compat(*HEADLINE, "--format=requirements").stdout)
    assert [f"{name}=={version}" for name, version in lock.items()] == answer["lock"]
    assert answer["pins"].items() < lock.items()


def test_a_release_that_failed_shows_its_failures():
    done = compat(*HEADLINE, "--with", "transformers==5.0.0")
    assert done.returncode == 1
    assert done.stdout.startswith("broken")
    assert "wrong logits" in done.stdout
    assert "from_legacy_cache" in compat(*done.args[3:], "--format=json").stdout


@pytest.mark.parametrize(("version", "offered"), [("4.48.1", "4.48.1"), ("99.0.0", None)])
def test_a_release_that_never_ran_is_untested(version, offered):
    code, answer = resolve_json("--model=internlm2", f"--with=transformers=={version}")
    assert (code, answer["verdict"], answer["findings"]) == (3, "untested", [])
    assert (answer["stack"], answer["pins"].get("transformers")) == (None, offered)
    assert "has transformers 4.48.3" in answer["notes"][-1]


def test_broken_exits_with_1():
    code, answer = resolve_json("--model=qwen3", "--with=transformers<4.51")
    assert (code, answer["verdict"]) == (1, "broken")
    assert answer["first_working"] == {"transformers": "4.51.0"}


def test_a_file_is_written_only_when_there_are_pins(tmp_path):
    path = tmp_path / "requirements.txt"
    assert compat(*HEADLINE, "--format=requirements", "-o", path).stdout == ""
    written = path.read_text()
    done = compat(*HEADLINE, "--format=requirements", "-o", path, "--with=transformers==5.0.0")
    assert (done.returncode, path.read_text()) == (1, written)
    assert "wrong logits" in done.stderr


def test_a_users_own_runs_are_read_with_the_shipped_ones(tmp_path):
    own = stack(transformers="4.48.1", einops="0.8.1")
    save(tmp_path / "home" / "results", run_of(own, "internlm2", outcomes={"grad-accum": "fail"}))
    assert resolve_json("--model=internlm2", "--with=transformers==4.48.1")[0] == 0
    assert resolve_json("--model=internlm2")[1]["pins"]["transformers"] == "4.48.3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("resolve --model internml2", "Did you mean 'internlm2'?"),
        ("resolve --task lroa", "Did you mean 'lora'?"),
        ("resolve --task loading", "unknown task"),
        ("resolve --framework xtunr", "Did you mean 'xtuner'?"),
        ("resolve --with transfomers==4.48.3", "Did you mean 'transformers'?"),
        ("resolve --model internlm2 --variant D", "A, B, C"),
        ("resolve --variant A", "llama has no variants"),
        ("resolve --python three", "such as 3.11"),
        ("resolve --framework xtuner --with llamafactory", "one framework"),
        ("resolve --results no/such/folder", "not a results store"),
        ("resolve -o .", "cannot write"),
        ("explain version-gat", "Did you mean 'version-gate'?"),
        ("sweep --plan relases", "Did you mean 'releases'?"),
        ("sweep --budget soon", "not a duration"),
        ("sweep --jobs 0", "from 1 to 999"),
        ("", "required"),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    done = compat(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize("kind", ["models", "tasks", "breakages", "stacks"])
def test_what_is_listed_can_be_explained(kind):
    items = json.loads(compat("list", kind, "--format=json").stdout)["items"]
    assert [line.split()[0] for line in compat("list", kind).stdout.splitlines()] == [
        item["id"] for item in items
    ]
    name = items[-1]["id"]
    explained = json.loads(compat("explain", name, "--format=json").stdout)
    assert (explained["id"], explained["kind"] + "s") == (name, kind)
    assert explained["summary"].split()[0] in compat("explain", name).stdout


def test_every_id_in_an_answer_can_be_explained():
    _, failed = resolve_json("--model=internlm2", "--with=transformers==4.49.0")
    explained = compat("explain", failed["findings"][0]["id"]).stdout
    assert "modeling_internlm2.py" in explained
    _, answer = resolve_json("--model=qwen", "--task=dpo")
    for name in (answer["stack"], *(each["id"] for each in answer["advice"] + answer["warnings"])):
        assert compat("explain", name).returncode == 0
    assert answer["advice"][0]["id"] in CATALOG.pitfalls
