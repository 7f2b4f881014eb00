"""`check`, `diagnose` and `symbol` say the same of every rename that is known."""

import pytest

import hf_compat
from hf_compat.catalog.renames import load_renames
from hf_compat.index.lookup import Index
from hf_compat.scripts.api import read_script_text

INDEX = Index()
# For a pattern in matrix/renames.toml, something that it stands for.
OWNERS = {
    "transformers.*Arguments": "transformers.TrainingArguments",
    "transformers.*Trainer": "transformers.Trainer",
    "transformers.*from_pretrained": "datasets.DownloadConfig",
    "transformers.*Cache": "transformers.DynamicCache",
    "trl.*SFTConfig": "trl.SFTConfig",
    "trl.*ModelConfig": "trl.ModelConfig",
}
DECLARED = [f"{OWNERS.get(e.of[0], e.of[0])}.{name}" for name, e in load_renames().names.items()]
CLASSES = [
    *("transformers.TrainingArguments", "accelerate.Accelerator"),
    *("trl.SFTTrainer", "trl.SFTConfig", "trl.DPOConfig", "trl.GRPOConfig", "trl.RLOOConfig"),
]


def stack_without(dotted):
    """The newest release that lacks the name after one had it, with the others of its day."""
    history = INDEX.history(dotted)
    releases = INDEX.releases(history.package)
    since = releases[releases.index(history.having[0]) :] if history.having else []
    lacking = [each for each in since if each not in history.having]
    return INDEX.beside(history.package, lacking[-1]) if lacking else None


def answers(dotted, versions):
    """What each command would write in its place."""
    owner, _, name = dotted.rpartition(".")
    package, _, cls = owner.partition(".")
    if not cls:
        code = f"from {package} import {name}"
        error = f"ImportError: cannot import name '{name}' from '{package}'"
    elif name.startswith("get_"):
        code = f"import {package}\n{owner}().{name}()"
        error = f"AttributeError: '{cls}' object has no attribute '{name}'"
    else:
        code = f"import {package}\n{owner}({name}=1)"
        error = f"TypeError: {cls}.__init__() got an unexpected keyword argument '{name}'"
    found = [e.rule.summary for e in read_script_text(code).findings(versions)]
    summary = next((each for each in found if f" no {name} " in each), None)
    log = f'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n{error}'
    matches = hf_compat.diagnose(f"{package}=={versions[package]}\n{log}").matches
    return summary, next((e for e in matches if e.id.endswith(f".{name}") or e.replacement), None)


def assert_they_agree(dotted, versions):
    new = hf_compat.symbol(dotted).replacement
    summary, match = answers(dotted, versions)
    if summary and new:
        assert new.rpartition(".")[2] in summary.partition("; use ")[2], dotted
    elif summary:
        assert "; use " not in summary, dotted
    if match:  # it names an inherited field by the class that defines it
        assert str(match.replacement).rpartition(".")[2] == str(new).rpartition(".")[2], dotted
    return bool(new and summary and match)


@pytest.mark.parametrize("dotted", DECLARED)
def test_a_declared_rename_is_told_alike(dotted):
    assert assert_they_agree(dotted, stack_without(dotted))


@pytest.mark.parametrize("cls", CLASSES)
def test_what_notices_advise_is_told_alike(cls):
    def was_taken(name):
        views = (INDEX.at(INDEX.beside(package, each)) for each in INDEX.releases(package)[::3])
        found = ((view, view.find(cls).found) for view in views)
        return any(e and (s := view.signature(e)) and name in s.names for view, e in found)

    package = cls.partition(".")[0]
    # trl's configs all inherit the same fields, so one of them stands for the others.
    inherited = INDEX.names(CLASSES[0]) if cls in CLASSES[4:] else ()
    names = [each for each in INDEX.names(cls) if each not in inherited and was_taken(each)]
    gone = {f"{cls}.{each}": stack_without(f"{cls}.{each}") for each in names}
    assert sum(assert_they_agree(name, each) for name, each in gone.items() if each) > 0
