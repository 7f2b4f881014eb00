"""Scripts, projects and model code, through the real command."""

import json
import os
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hf_compat.versions import in_range
from tests.support import check_json, compat, resolve_json

PINS = "transformers==4.51.3\ntorch==2.6.0\naccelerate==1.6.0\n"
ASKED = ("-r", "requirements.txt", "--python=3.11")
TRAIN = """\
from transformers import Trainer, TrainingArguments

arguments = TrainingArguments("out", evaluation_strategy="no")
Trainer(args=arguments).train()
"""
MENDED = 'arguments = TrainingArguments("out", eval_strategy="no")'
MODELING = """\
from transformers import PreTrainedModel

class {name}(PreTrainedModel):
    def forward(self, past_key_values=None):
        if past_key_values is not None:
            return past_key_values.get_max_length()
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "requirements.txt").write_text(PINS)
    (folder / "train.py").write_text(TRAIN)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    return folder


def places(remarks):
    return [tuple(each["location"].values()) for each in remarks if each["location"]]


def test_a_finding_has_its_line_a_pin_and_an_edit(project):
    code, found = check_json(*ASKED, "--script=train.py")
    assert (code, found["tasks"], places(found["findings"])) == (1, ["train"], [("train.py", 3)])
    assert in_range(found["fix"]["changes"]["transformers"]["to"], "<4.51")
    old = TRAIN.split("\n")[2]
    assert found["fix"]["edits"] == [{"file": "train.py", "line": 3, "old": old, "new": MENDED}]
    assert (project / "train.py").read_text() == TRAIN


def test_the_diff_says_what_it_leaves_and_untouched_hazards_are_dropped(project):
    (project / "train.py").write_text(f"{TRAIN}TrainingArguments('out', dispatch_batches=None)\n")
    text = compat("check", *ASKED, "--script=train.py").stdout
    assert f"+{MENDED}" in text
    assert "still leaves code-transformers-trainingarguments-dispatch-batches" in " ".join(
        text.split()
    )
    assert "cache-get-max-length" not in text


def test_ci_formats_point_into_a_notebooks_json(project):
    cells = [
        {"cell_type": "markdown", "source": [], "metadata": {"source": "elsewhere"}},
        {"cell_type": "code", "source": ["!pip install trl\n", *TRAIN.splitlines(True)]},
    ]
    text = json.dumps({"cells": cells, "nbformat": 4}, indent=1)
    (project / "train.ipynb").write_text(text)
    line = next(n for n, e in enumerate(text.split("\n"), 1) if "evaluation_strategy" in e)
    asked = ("check", *ASKED, "--script=train.ipynb")
    assert f"file=train.ipynb,line={line}::train.ipynb, cell 2:4" in (
        compat(*asked, "--format=github").stdout
    )
    result = json.loads(compat(*asked, "--format=sarif").stdout)["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line


def test_a_bare_check_counts_what_entry_points_reach(project):
    (project / "old.py").write_text("print 'Python 2'\n")
    (project / "unused.py").write_text("def f():\n    from transformers import AdamW\n")
    (project / "third_party").mkdir()
    (project / "third_party/run.py").write_text("from transformers import AdamW\nprint(1)\n")
    code, found = check_json("--python=3.11", "--task=train")
    assert (code, places(found["findings"])) == (1, [("train.py", 3)])
    assert places(found["warnings"]) == [("third_party/run.py", 1), ("unused.py", 2)]
    assert any("old.py does not parse" in each for each in found["notes"])


@pytest.fixture
def verified(project):
    lock = resolve_json("--task=train", "--with=transformers==4.48.3", "--python=3.11")[1]["lock"]
    (project / "requirements.txt").write_text("\n".join(lock))


def test_code_that_was_only_read_is_at_best_likely(verified):
    code, found = check_json(*ASKED, "--script=train.py")
    verdicts = (found["verdict"], found["outlook"], found["stack_verdict"])
    assert (code, verdicts) == (3, ("untested", "likely", "verified"))
    assert "unseen stacks" not in found["outlook_reason"]
    assert check_json(*ASKED, "--script=train.py", "--accept=likely")[0] == 0
    bare = compat("check", "--python=3.11")
    assert (bare.returncode, "read, and not run" in bare.stdout) == (0, True)


def test_the_uses_that_could_not_be_checked_are_counted(project):
    before = check_json(*ASKED, "--script=train.py")[1]["code"]
    (project / "train.py").write_text(f"{TRAIN}TrainingArguments(**load())\n")
    after = check_json(*ASKED, "--script=train.py")[1]["code"]
    assert after == {"ran": False, "uses": before["uses"] + 1, "unchecked": before["unchecked"] + 1}


@pytest.mark.parametrize(
    "line",
    [
        "transformers.AutoModelForCausalLM.from_pretrained('Qwen/Qwen3-8B')",
        "parser.add_argument('--model_name', type=str, default='Qwen/Qwen3-8B')",
    ],
)
def test_the_model_is_the_one_that_the_code_names(project, verified, line):
    (project / "train.py").write_text(f"import transformers\n{line}\n")
    code, found = check_json("--python=3.11")
    assert (code, found["model"], found["stack_verdict"]) == (1, "qwen3", "broken")
    assert check_json("--python=3.11", "--model=llama")[1]["model"] == "llama"


def test_a_model_that_cannot_be_identified_is_not_passed_as_llama(project, verified):
    (project / "train.py").write_text(
        f"{TRAIN}import transformers as t\nt.AutoModel.from_pretrained('./x')"
    )
    code, found = check_json("--python=3.11")
    assert (code, found["outlook"], "./x" in found["outlook_reason"]) == (3, "unknown", True)


@pytest.mark.parametrize(("steps", "code"), [("8", 1), ("args.steps", 1), ("1", 3)])
def test_accumulation_counts_where_the_code_accumulates(project, steps, code):
    lock = resolve_json("--task=train", "--with=transformers==4.44.2", "--python=3.11")[1]["lock"]
    (project / "requirements.txt").write_text("\n".join(lock))
    (project / "train.py").write_text(
        TRAIN.replace('"no"', f'"no", gradient_accumulation_steps={steps}')
    )
    assert check_json(*ASKED, "--script=train.py", "--task=train")[0] == code


def test_the_projects_own_packages_are_not_the_libraries(project):
    for file in ("datasets/__init__.py", "vendor/peft/src/peft/__init__.py"):
        (project / file).parent.mkdir(parents=True)
        (project / file).write_text("mine = 1\n")
    (project / "tools").mkdir()
    (project / "tools/run.py").write_text(
        "import sys\nfrom pathlib import Path\nTOP = Path(__file__).parents[1] / 'vendor'\n"
        "sys.path.insert(0, str(TOP / 'peft/src'))\n"
        "from datasets import mine\nfrom peft import mine"
    )
    (project / "requirements.txt").write_text(f"{PINS}peft==0.15.2\ndatasets==3.5.0\n")
    _, found = check_json(*ASKED, "--script=tools/run.py")
    assert places([*found["findings"], *found["warnings"]]) == []


def test_one_cause_is_told_once_and_python_comes_before_configs(project):
    for number in range(30):
        (project / f"a{number}.yaml").write_text("output_dir: x\ndispatch_batches: true\n")
    (project / "train.py").write_text(f"{TRAIN}TrainingArguments(**load())\n")
    text = " ".join(compat("check", "--python=3.11").stdout.split())
    assert text.count("takes no dispatch_batches") == 1
    assert text.index("train.py:3") < text.index("a0.yaml:2") < text.index("and 26 more")


@pytest.mark.parametrize(
    ("text", "cause"), [("def (", "not parse"), ("#" * 2**23, "5 MB")], ids="ab"
)
def test_a_named_file_that_cannot_be_read_is_refused(project, text, cause):
    (project / "bad.py").write_text(text)
    done = compat("check", *ASKED, "--script=bad.py")
    assert (done.returncode, "bad.py" in done.stderr, cause in done.stderr) == (2, True, True)


def test_a_script_that_needs_an_absent_library_is_not_verified(project):
    (project / "train.py").write_text("from trl import SFTTrainer\n")
    code, found = check_json(*ASKED, "--script=train.py")
    assert (code, found["tasks"]) == (3, ["sft"])
    assert any("not checked: trl" in each for each in found["notes"])


@pytest.mark.parametrize("guard", ["True", "input()"])
def test_resolve_names_the_line_that_holds_a_package_back(project, guard):
    (project / "train.py").write_text(TRAIN.replace("arguments = ", f"if {guard}: arguments = "))
    code, found = resolve_json("--script=train.py", "--python=3.11")
    assert (code, found["tasks"], found["stack_verdict"]) == (3, ["train"], "verified")
    assert in_range(found["pins"]["transformers"], ">=4.49,<4.51")
    assert places(found["held_back"]) == [("train.py", 3)]


def checkpoint(model_type, name):
    config = {"model_type": model_type, "hidden_size": 8}
    config["auto_map"] = {"AutoModelForCausalLM": f"modeling.{name}"}
    return {"config.json": json.dumps(config), "modeling.py": MODELING.format(name=name)}


def test_code_that_a_built_in_class_replaces_counts_only_if_trusted(project):
    (project / "phi").mkdir()
    for name, text in checkpoint("phi3", "Phi3ForCausalLM").items():
        (project / "phi" / name).write_text(text)
    asked = (*ASKED, "--model=./phi", "--task=generate")
    assert places(check_json(*asked)[1]["warnings"]) == [("./phi/modeling.py", 6)]
    code, found = check_json(*asked, "--trust-remote-code")
    assert (code, places(found["findings"])) == (1, [("./phi/modeling.py", 6)])


class Hub(BaseHTTPRequestHandler):
    files = checkpoint("toy", "ToyForCausalLM")

    def do_HEAD(self):
        listing = {"id": "a/b", "sha": "a" * 40, "siblings": [{"rfilename": e} for e in self.files]}
        body = self.files.get(self.path.rpartition("/")[2], json.dumps(listing)).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha1(b"blob %d\0%s" % (len(body), body)).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


@pytest.mark.parametrize("model", ["some/model", "microsoft/Magma-8B"])
def test_a_hub_ids_code_is_read(tmp_path, model):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = {**os.environ, "HF_ENDPOINT": url, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        code, found = check_json(*ASKED, f"--model={model}", "--task=generate", env=env)
        server.shutdown()
    assert (code, places(found["findings"])) == (1, [(f"{model}/modeling.py", 6)])


def test_a_family_is_answered_without_the_hub(tmp_path):
    env = {**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    _, found = check_json(*ASKED, "--model=microsoft/Magma-8B", "--task=generate", env=env)
    assert found["model"] == "magma"
    assert any("own code was not read" in each for each in found["notes"])
