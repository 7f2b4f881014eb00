"""What the index says of small releases that are written here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_compat.index.lookup import Index
from hf_compat.index.manifest import runs
from hf_compat.index.signatures import parse_signature

LAZY = """
    import sys
    from typing import TYPE_CHECKING
    from .utils import _LazyModule
    _import_structure = {"core": ["Config", "train"]}
    if TYPE_CHECKING:
        from .core import Config, OnlyTyped
    else:
        sys.modules[__name__] = _LazyModule(__name__, globals()["__file__"], _import_structure)
        def _alias(alias, module):
            sys.modules[alias] = module
            setattr(sys.modules[__name__], alias.rsplit(".", 1)[-1], module)
"""
FALLBACK = """
    class _LazyModule:
        def __getattr__(self, name):
            if name.endswith("Fast"):
                return getattr(self, name[:-4])
            raise AttributeError(name)
"""
CORE = """
    from dataclasses import dataclass
    @dataclass
    class Base:
        size: int = 1
        def __post_init__(self):
            for name in ("size",):
                setattr(self, name, int(getattr(self, name)))
    @dataclass
    class Config(Base):
        length: int = 2
    @deprecate_kwarg("tokenizer", new_name="processor")
    def train(model, processor=None):
        pass
"""


def test_names_are_found_through_lazy_modules_bases_and_decorators(mirror, build):
    files = {"__init__.py": LAZY, "utils.py": FALLBACK, "core.py": CORE, "_c.abi3.so": ""}
    files |= {"stars.py": "from .listed import *", "listed.py": "__all__ = ['a']\na = b = 1"}
    files |= {"hook.py": "def __getattr__(name):\n    return name", "bad.py": "def ("}
    mirror.wheel("trl", "1.0", {f"trl/{path}": text for path, text in files.items()})
    stack = Index(build()).at({"trl": "1.0"})
    expected = {
        "found": "Config Config.length Config.size train.processor train.tokenizer stars.a",
        "missing": "OnlyTyped Gone Config.gone train.gone stars.b nowhere.x",
        "unknown": "ConfigFast _c.anything hook.anything bad.anything",
    }
    for status, names in expected.items():
        found = {name: stack.find(f"trl.{name}").status for name in names.split()}
        assert found == dict.fromkeys(names.split(), status)
    assert stack.find("trl.train.tokenizer").found.replacement == "processor"


def test_a_name_that_another_file_gives_a_module_is_never_missing(mirror, build):
    top = """
        from . import utils as _utils
        from .utils import *
        from .utils import paths as _paths
        _utils.Moved = _paths.Old = 1
    """
    files = {"__init__.py": top, "utils/__init__.py": "", "utils/paths.py": "", "utils/text.py": ""}
    files["patch.py"] = "import datasets.utils.text\ndatasets.utils.text.patched = 1"
    mirror.wheel("datasets", "1.0", {f"datasets/{path}": text for path, text in files.items()})
    stack = Index(build()).at({"datasets": "1.0"})
    expected = {
        "found": "utils.Moved utils.paths.Old",
        "unknown": "utils.text.patched text",
        "missing": "utils.Old utils.text.Moved nowhere",
    }
    for status, names in expected.items():
        found = {name: stack.find(f"datasets.{name}").status for name in names.split()}
        assert found == dict.fromkeys(names.split(), status)


def test_a_name_that_comes_back_has_two_ranges(mirror, build):
    for version, text in {"1": "a = 1", "2": "a = 1", "3": "", "4": "a = 2", "5rc1": ""}.items():
        mirror.wheel("peft", version, {"peft/__init__.py": text})
    assert Index(build()).history("peft.a").present == [">=1,<=2", ">=4"]


def test_an_sdist_is_read_and_never_run(mirror, build, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef initialize(): pass"
    mirror.sdist("deepspeed", "1.0", {"setup.py": code, "deepspeed/__init__.py": code})
    assert Index(build()).history("deepspeed.initialize").having == ["1.0"]
    assert not (tmp_path / "ran").exists()


@given(st.integers(0, 2**70))
def test_runs_rebuild_their_mask(mask):
    assert sum((2 << last) - (1 << first) for first, last in runs(mask)) == mask


@pytest.mark.parametrize("spelled", ["", "a,b,c", "a,b=", "a,*,b,c=", "a=,*args,c", "a,/,b,**rest"])
@given(count=st.integers(0, 4), keywords=st.lists(st.sampled_from("bcz"), unique=True))
def test_a_call_is_refused_in_pythons_words(spelled, count, keywords):
    function = eval(f"lambda {spelled.replace('=', '=0')}: 0")
    function.__qualname__ = "f"
    try:
        function(*range(count), **dict.fromkeys(keywords))
        message = ""
    except TypeError as error:
        message = str(error).partition(". Did you mean")[0]
    ours = parse_signature("f", spelled).refusal(count, keywords)
    assert ours == message or ("keyword-only" in message and " takes " in ours)
