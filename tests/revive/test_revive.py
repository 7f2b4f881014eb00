"""`compat resolve --project` on small repositories, with real git and uv."""

import json
import os
import random
import subprocess
import sys

import pytest
from remotezip import RemoteZip
from support import compat

from benchmarks.rehearsing import write_project
from hf_compat.catalog.reviving import modules_of
from hf_compat.package_index import project_files
from hf_compat.rehearsal import environments
from hf_compat.revive.entry_points import find
from hf_compat.scripts.reader.reach import Reaches
from hf_compat.versions import SOURCE_LABEL

TRAINS = """import transformers
parser = transformers.HfArgumentParser(transformers.TrainingArguments)
(args,) = parser.parse_args_into_dataclasses()
transformers.Trainer(None, args).train()
"""


def repository(folder, day, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    when = {**os.environ, "GIT_COMMITTER_DATE": f"{day}T12:00:00"}
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(
            ["git", *words.split()], cwd=folder, env=when, check=True, capture_output=True
        )
    return folder


def revived(folder, *options):
    done = compat("resolve", "--format=json", *options, cwd=folder)
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    return answer, dict(each.split("==") for each in answer["lock"])


def test_the_lock_is_whole_and_of_the_authors_day(tmp_path):
    files = {
        "requirements.txt": "transformers\nflash-attn\ngit+https://github.com/huggingface/peft",
        "train.py": f"import helpers\n{TRAINS}",
        "helpers.py": "import yaml, torrch\ntry:\n import wandb\nexcept ImportError:\n pass",
        "plots/draw.py": "import seaborn",
    }
    answer, lock = revived(repository(tmp_path, "2024-03-05", files))
    assert (lock["transformers"], lock["peft"], answer["python"]) == ("4.38.2", "0.9.0", "3.10")
    assert {"pyyaml", "torch", "accelerate"} <= lock.keys()
    assert lock.keys().isdisjoint({"torrch", "wandb", "seaborn", "helpers"})
    assert "torrch (helpers.py:1)" in " ".join(answer["notes"])
    assert answer["install"].endswith("--no-build-isolation flash-attn==2.5.6")
    assert (answer["verdict"], answer["project"]["moves"]) == ("untested", [])


def test_the_python_is_one_for_which_an_old_pin_has_a_wheel(tmp_path):
    files = {"requirements.txt": "transformers\nscikit-learn==0.24.2", "train.py": TRAINS}
    answer, lock = revived(repository(tmp_path, "2024-03-05", files))
    assert (answer["python"], lock["scikit-learn"]) == ("3.9", "0.24.2")


def test_a_command_that_is_filled_in_comes_before_its_template(tmp_path):
    readme = (
        "```\npython train.py --output_dir YOUR_FOLDER\npython train.py\n  --output_dir out\n```"
    )
    answer, _ = revived(
        repository(tmp_path, "2024-03-05", {"README.md": readme, "train.py": TRAINS})
    )
    first = answer["project"]["entry_points"][0]
    assert (first["where"], first["command"].split()[-1]) == ("README.md:3", "out")


def test_a_readmes_variables_are_filled_in_whatever_its_block_is_marked_as(tmp_path):
    readme = "```python\nOUT=runs\npython train.py --output_dir $OUT/a --run_name ${ANY_NAME}\n```"
    files = {"README.md": readme, "train.py": TRAINS}
    answer, _ = revived(repository(tmp_path, "2024-03-05", files))
    command = answer["project"]["entry_points"][0]["command"]
    assert command == "python train.py --output_dir runs/a --run_name ANY_NAME"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"README.md": "| ```a |\n\n1. So\n\n   ```\n   python train.py -a\n   ```"},
            "python train.py -a",
        ),
        ({"README.md": "Run ```python train.py -a```."}, "python train.py -a"),
        (
            {"README.md": "```\npython train.py \\ # one\n  --a 1 # two\n  --b 2\n```"},
            "python train.py --a 1 --b 2",
        ),
        (
            {"README.md": "```\nexport A=.\npython train.py --seed $N --lr <rate>\n```"},
            "A=. python train.py --seed 1 --lr 1e-5",
        ),
        ({"README.md": "    python tune.py", "src/tune.py": TRAINS}, "cd src && python tune.py"),
        (
            {"README.md": "`sh train_xb.sh rows`", "train_7b.sh": "python train.py --data $1"},
            "bash train_7b.sh rows",
        ),
        (
            {"README.md": "`bash go.sh 1`", "scripts/go.sh": "python train.py"},
            "bash scripts/go.sh 1",
        ),
        ({"a.sh": "cd src\npython tune.py", "src/tune.py": TRAINS}, "bash a.sh"),
        ({"a.sh": "python train.py --data $1", "b.sh": "python train.py --data rows"}, "bash b.sh"),
        (
            {"run.sh": 'source base.sh\neval "$start" --a', "base.sh": 'start="python train.py"'},
            "bash run.sh",
        ),
        (
            {"README.md": "`llamafactory-cli train a.yaml`", "a.yaml": "stage: sft"},
            "llamafactory-cli train a.yaml",
        ),
    ],
)
def test_the_training_command_is_found_as_people_write_it(files, command, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path, "2024-03-05", {"train.py": TRAINS, **files}))
    first = find([], [], Reaches(".", ()))[0]
    assert first.command.replace("\\\n", " ").split() == command.split()


def test_install_instructions_give_versions_and_add_nothing_to_a_list(tmp_path):
    readme = """```
conda create -n a python=3.9
pip install -r requirement.txt
pip install transformers==4.36.2 rouge-score
```
To evaluate, `pip install transformers==4.38.0 vllm`."""
    files = {"README.md": readme, "requirement.txt": "peft==0.7.1", "train.py": TRAINS}
    answer, lock = revived(repository(tmp_path, "2024-03-05", files))
    assert (answer["python"], lock["transformers"], lock["peft"]) == ("3.9", "4.36.2", "0.7.1")
    assert {"rouge-score", "vllm"} - lock.keys() == {"vllm"}
    (tmp_path / "requirement.txt").rename(tmp_path / "requirements.txt")
    _, lock = revived(tmp_path)
    assert (lock["transformers"], "rouge-score" in lock) == ("4.36.2", False)


def test_a_changed_copy_of_a_library_is_installed_over_its_release(tmp_path):
    files = {
        "README.md": "```\npip install -e ./fork\npip install -e ./harness\n```",
        **dict.fromkeys(("fork/setup.py", "harness/setup.py", "fork/peft/__init__.py"), ""),
        "requirements.txt": "transformers",
        "train.py": f"import peft\n{TRAINS}",
    }
    answer, lock = revived(repository(tmp_path, "2024-03-05", files))
    assert "peft" in lock and answer["install"].endswith("--no-deps ./fork")


def test_a_later_change_to_other_code_does_not_move_the_day(tmp_path):
    repository(tmp_path, "2024-03-05", {"requirements.txt": "transformers", "train.py": TRAINS})
    answer, _ = revived(repository(tmp_path, "2025-06-01", {"demo/app.py": "import gradio"}))
    assert answer["project"]["day"] == "2024-03-05"


def test_a_pinned_commit_becomes_the_release_of_the_day_its_line_was_written(tmp_path):
    line = "git+https://github.com/huggingface/peft@0123abc\n"
    repository(tmp_path, "2023-12-20", {"requirements.txt": line, "train.py": TRAINS})
    _, lock = revived(repository(tmp_path, "2024-03-05", {"requirements.txt": f"{line}fire"}))
    assert (lock["peft"], lock["transformers"]) == ("0.7.1", "4.38.2")


def test_only_the_chosen_entry_point_moves_the_lock(tmp_path):
    files = {
        "requirements.txt": "transformers>=4.40",
        "train.py": TRAINS,
        "README.md": "```bash\n$ python train.py --output_dir <a folder> --eval_strategy no\n```",
        "old/run.sh": "python train.py --output_dir o \\\n --evaluation_strategy no",
    }
    answer, lock = revived(repository(tmp_path, "2025-04-20", files))
    served = [(each["where"], each["served"]) for each in answer["project"]["entry_points"]]
    assert (lock["transformers"], served) == (
        "4.51.3",
        [("README.md:2", True), ("old/run.sh:1", False)],
    )
    answer, moved = revived(tmp_path, "--entry=old/run.sh")
    [move] = answer["project"]["moves"]
    assert (move["to"], move["reason"][:12]) == ("4.50.3", "old/run.sh:2")
    assert moved == {**lock, "transformers": "4.50.3"}
    assert len(revived(tmp_path, "--exclude=old")[0]["project"]["entry_points"]) == 1


def test_a_setup_py_that_looks_its_requirements_up_is_read(tmp_path):
    setup = """
_deps = ["trl>=0.19.1", "fire", "pytest"]
deps = {b: a for a, b in (re.findall(r"^(([^<>=]+).*)$", x)[0] for x in _deps)}
def deps_list(*names):
    return [deps[each] for each in names]
with open("requirements-more.txt") as file:
    more = file.read().splitlines()
raise SystemExit("it was run")
setup(install_requires=[deps["trl"]] + more, extras_require={"train": deps_list("fire")})
"""
    script = "from trl import SFTConfig\nSFTConfig('out', max_seq_length=512)"
    files = {"setup.py": setup, "requirements-more.txt": "einops", "train.py": script}
    _, lock = revived(repository(tmp_path, "2025-08-20", files))
    assert (lock["trl"], {"fire", "einops", "pytest"} - lock.keys()) == ("0.19.1", {"pytest"})


def test_with_no_history_the_lock_has_releases_that_the_code_was_checked_against(tmp_path):
    (tmp_path / "train.py").write_text("import trl\ntrl.SFTConfig('out', max_seq_length=512)")
    assert revived(tmp_path, "--project=.")[1]["trl"] == "0.19.1"


def test_a_conflict_names_both_sides(tmp_path):
    repository(tmp_path, "2025-04-20", {"train.py": TRAINS})
    answer, lock = revived(
        tmp_path, "--project=.", "--with=trl==0.16.0", "--with=transformers<4.40"
    )
    assert (answer["verdict"], lock) == ("broken", {})
    assert all(
        each in answer["findings"][0]["error"] for each in ("trl==0.16.0", "transformers<4.40")
    )


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--project=none", "no folder none"), ("--project=.", "no Python"), ("--entry=a.py", "a.py")],
)
def test_bad_input_names_its_cause(option, cause, tmp_path):
    done = compat("resolve", option, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize("name", random.Random(1).sample(sorted(modules_of()), 6))
def test_a_distribution_has_the_modules_that_are_listed_for_it(name):
    wheels = [e for e in project_files(name, 60) if e.filename.endswith(".whl") and e.upload_time]
    then = [each for each in wheels if each.upload_time.year <= 2026 and not each.yanked]
    url = max(then, key=lambda each: each.upload_time).url
    with RemoteZip(url, support_suffix_range=False) as archive:
        tops = {each.split("/")[0].split(".")[0] for each in archive.namelist()}
    assert set(modules_of()[name]) <= tops


@pytest.mark.stack
def test_a_run_adds_what_is_missing_and_then_verifies(tmp_path):
    script = (write_project(tmp_path) / "loop.py").read_text()
    files = {"requirements.txt": "torch==2.6.0", "loop.py": f"__import__('einops')\n{script}"}
    answer, lock = revived(repository(tmp_path, "2025-02-10", files), "--entry=loop.py", "--run")
    assert (answer["verdict"], lock["transformers"]) == ("verified", "4.48.3")
    assert answer["project"]["added"]["einops"] == "the rehearsal needed it"


@pytest.mark.stack
def test_a_run_builds_the_projects_own_packages_and_goes_on_to_a_command_that_can_pass(tmp_path):
    script = (write_project(tmp_path) / "loop.py").read_text()
    files = {
        "requirements.txt": "torch==2.6.0\n-e ./extra",
        "extra/setup.py": "import setuptools\nsetuptools.setup(name='own', py_modules=['own'])",
        "extra/own.py": "",
        "README.md": "`python train_first.py --kind $KIND`, or else `python train_second.py`",
        "train_first.py": f"import sys\n{{}}[sys.argv[2]]\n{script}",
        "train_second.py": f"__import__('own')\n{script}",
    }
    answer, _ = revived(repository(tmp_path, "2025-02-10", files), "--project=.", "--run")
    proven, *others = answer["project"]["entry_points"]
    assert (answer["verdict"], proven["command"]) == ("verified", "python train_second.py")
    assert not others[-1]["served"] and "Fill in KIND" in others[-1]["reason"]
    assert answer["install"].endswith("--no-deps ./extra")
    assert sorted(os.listdir(tmp_path / "extra")) == ["own.py", "setup.py"]


def test_a_run_on_a_changed_copy_is_not_a_run_on_the_release(tmp_path):
    (tmp_path / "fork").mkdir()
    (tmp_path / "fork/pyproject.toml").write_text('[project]\nname = "peft"\nversion = "0.9.0"')
    ready = environments.Ready(sys.executable, "3.11", {"peft": "0.9.0", "trl": "0.8.0"})
    built = environments.with_sources(ready, [str(tmp_path / "fork")], tmp_path, print)
    assert built.versions == {"peft": f"0.9.0{SOURCE_LABEL}own", "trl": "0.8.0"}
