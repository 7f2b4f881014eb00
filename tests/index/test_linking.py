"""A package that uses a name, against a provider whose release 2 lacks it."""

import pytest
from support import CATALOG

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.rules.from_source import SourceRules
from hf_compat.rules.identity import cause_id, cause_of

NAMES = "\nLoraConfig = PeftModel = get_peft_model = 1\n"
OLD = """
__version__ = "1"
def helper(a, b=0): pass
def is_rich_available():
    return importlib.util.find_spec("rich") is not None
import importlib.util
class Base:
    def __init__(self, tokenizer=None):
        self.step(1)
    def step(self, logs): pass
"""
NEW = """
__version__ = "2"
def is_rich_available():
    return importlib.util.find_spec("rich") is not None
import importlib.util
class Base:
    def __init__(self, processor=None):
        self.step(1, 2)
    def step(self, logs, start): pass
"""
GONE = "ImportError: cannot import name 'helper' from 'transformers'"
IMPORT = "from transformers import helper"


@pytest.fixture
def strikes(mirror, build):
    """The findings for peft's code, with each release of transformers."""

    def strikes(code, whole=True, requires=(), files=(), **more):
        mirror.wheel(
            "transformers", "1", {"transformers/__init__.py": OLD, "transformers/x.py": ""}
        )
        mirror.wheel("transformers", "2", {"transformers/__init__.py": NEW})
        mirror.wheel("peft", "1", {"peft/__init__.py": code + NAMES, **dict(files)}, requires)
        rules, cases = SourceRules(CATALOG, build()), [ProbeCase("import-peft", "")]
        stacks = ({"peft": "1", "transformers": each, **more} for each in "12")
        return [rules.striking(each, cases, whole=whole) for each in stacks]

    return strikes


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (IMPORT, GONE),
        ("import transformers.x", "ModuleNotFoundError: No module named 'transformers.x'"),
        (
            "import transformers\ntransformers.helper",
            "AttributeError: module 'transformers' has no attribute 'helper'",
        ),
        (f"def f():\n    {IMPORT}\nf()", GONE),
        (f"import transformers\nif transformers.__version__ >= '1':\n    {IMPORT}", GONE),
        (f"try:\n    {IMPORT}\nexcept KeyError:\n    pass", GONE),
        (
            f"try:\n    {IMPORT}\nexcept ImportError:\n    pass\nhelper",
            "NameError: name 'helper' is not defined",
        ),
        (
            "from transformers import Base\nclass A(Base):\n"
            "    def __init__(self):\n        super().__init__(tokenizer=1)\nA()",
            "TypeError: Base.__init__() got an unexpected keyword argument 'tokenizer'",
        ),
        (
            "from transformers import Base\nclass A(Base):\n    def step(self, logs): pass\nA()",
            "TypeError: A.step() takes 2 positional arguments but 3 were given",
        ),
    ],
)
def test_a_use_that_surely_runs_is_a_rule_with_the_id_of_its_error(strikes, code, error):
    old, (new,) = strikes(code)
    assert (old, new.certain, new.rule.basis) == ([], True, "source")
    assert new.rule.id == cause_id(cause_of(error))
    assert set(new.rule.packages) == {"peft", "transformers"}


@pytest.mark.parametrize(
    "code",
    [
        f"try:\n    {IMPORT}\nexcept ImportError:\n    helper = None\nhelper",
        f"from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    {IMPORT}",
        f"def never():\n    {IMPORT}",
        f"import transformers\nif hasattr(transformers, 'helper'):\n    {IMPORT}",
        "import transformers\nfrom packaging.version import parse\n"
        f"if parse(transformers.__version__) < parse('2'):\n    {IMPORT}",
        f"from transformers import is_rich_available\nif is_rich_available():\n    {IMPORT}",
    ],
)
def test_a_guarded_use_is_no_rule(strikes, code):
    assert strikes(code) == [[], []]


def test_a_guard_is_decided_against_the_stack(strikes):
    code = f"from transformers import is_rich_available\nif is_rich_available():\n    {IMPORT}"
    old, (new,) = strikes(code, rich="13.0")
    assert (old, new.certain) == ([], True)


def test_a_guard_that_cannot_be_decided_is_never_certain(strikes):
    old, (new,) = strikes(f"import random\nif random.random() > 0.5:\n    {IMPORT}")
    assert (old, new.certain) == ([], False)


def test_a_name_that_the_user_supplies_itself_is_never_certain(strikes):
    _, (new,) = strikes(f"import transformers\ntransformers.helper = print\n{IMPORT}")
    assert not new.certain


@pytest.mark.parametrize(("variable", "count"), [("UNSLOTH_IS_PRESENT", 0), ("OTHER", 1)])
def test_only_a_variable_that_packages_set_may_be_set(strikes, variable, count):
    _, new = strikes(f"import os\nif {variable!r} not in os.environ:\n    {IMPORT}")
    assert sum(each.certain for each in new) == count


def test_a_lazy_name_imports_its_module_only_where_it_is_offered(mirror, build):
    lazy = """
        import importlib.util, sys
        _import_structure = {"plain": ["Plain"]}
        if importlib.util.find_spec("jax") is not None:
            _import_structure["flax"] = ["FlaxModel"]
        sys.modules[__name__] = _LazyModule(__name__, __file__, _import_structure)
    """
    files = {"transformers/__init__.py": lazy, "transformers/flax.py": "import scipy"}
    mirror.wheel("transformers", "1", files)
    mirror.wheel("peft", "1", {"peft/__init__.py": "from transformers import FlaxModel" + NAMES})
    rules, stack = SourceRules(CATALOG, build()), {"peft": "1", "transformers": "1"}
    cases = [ProbeCase("import-peft")]
    assert rules.striking(stack, cases, whole=True) == []
    (found,) = rules.striking({**stack, "jax": "1"}, cases, whole=True)
    assert found.rule.lacking == "scipy"


def test_a_neighbour_is_judged_only_where_it_is_installed(mirror, build):
    mirror.wheel("transformers", "2", {"transformers/__init__.py": NEW})
    mirror.wheel("timm", "1", {"timm/__init__.py": IMPORT})
    rules, stack = SourceRules(CATALOG, build()), {"transformers": "2"}
    assert rules.striking(stack, [], ["timm"], whole=True) == []
    (found,) = rules.striking({**stack, "timm": "1"}, [], ["timm"], whole=True)
    assert (found.neighbour, found.rule.packages) == ("timm", ("timm", "transformers"))


def test_a_rule_cites_both_sides(strikes):
    _, (new,) = strikes("from . import deep", files={"peft/deep.py": f"\n\n{IMPORT}"})
    assert new.rule.citations == (
        "peft 1, peft/deep.py:3, needs transformers.helper",
        "transformers 1, transformers/__init__.py:3, is the last to have it; 2 lacks it",
    )


@pytest.mark.parametrize(
    ("options", "lacking"),
    [({}, ["scipy"]), ({"scipy": "1"}, []), ({"whole": False}, []), ({"requires": ["scipy"]}, [])],
)
def test_an_undeclared_package_is_missed_only_from_a_whole_stack(strikes, options, lacking):
    assert [each.rule.lacking for each in strikes("import scipy", **options)[0]] == lacking
