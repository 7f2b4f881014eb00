"""Generated programs, run by CPython against two releases of a toy package, and then read."""

import itertools
import sys
import traceback
import types
import zlib
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_compat.index.extract.source_cache import Contents, SourceCache
from hf_compat.index.extract.update import add_releases
from hf_compat.index.lookup import Index
from hf_compat.index.manifest import Indexed, Manifest, write_manifest
from hf_compat.index.settings import load_settings
from hf_compat.scripts.api import Code
from hf_compat.scripts.reader import reader

SOURCE = """
def {name}(): ...
def train({keyword}=0, kept=0): ...
class Config:
    def __init__(self, {keyword}=0): ...
"""
RELEASES = {
    "1.0": SOURCE.format(name="gone", keyword="old"),
    "2.0": SOURCE.format(name="come", keyword="new"),
}
USES = st.sampled_from([
    "toy.gone()", "toy.come()", "toy.train(old=1)", "toy.train(new=1)", "toy.train(kept=1)",
    "toy.Config(old=1)", "toy.Config(**{'new': 1})", "from toy import gone", "from toy import come",
    "sys.exit()", "pass",
])  # fmt: skip
TESTS = st.sampled_from([
    "flag()", "not flag()", "hasattr(toy, 'gone')", "toy.__version__.startswith('2')",
    "int(toy.__version__.split('.')[0]) < 2", "toy.__version__.lower() >= '2'", "False",
    "flag() and hasattr(toy, 'come')", "'old' in inspect.signature(toy.train).parameters",
])  # fmt: skip
MOST_FLAGS = 5


def block(statements):
    return indent("\n".join(statements), "    ")


def compound(inner):
    body = st.lists(inner, min_size=1, max_size=2).map(block)
    return st.one_of(
        st.builds("if {}:\n{}".format, TESTS, body),
        st.builds("if {}:\n{}\nelse:\n{}".format, TESTS, body, body),
        st.builds("for _ in {}:\n{}".format, st.sampled_from(["[]", "[1]"]), body),
        st.builds("def own():\n{}\nown()".format, body),
        st.builds("try:\n    {}\nexcept Exception:\n    x = 1\n{}".format, USES, body),
        st.builds("try:\n{}\nexcept Exception:\n    print(1)\n    raise".format, body),
    )


PROGRAMS = st.lists(st.recursive(USES, compound, max_leaves=4), min_size=1, max_size=3).map(
    lambda statements: "import inspect, sys, toy\nprint(end='')\n" + "\n".join(statements)
)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    cache = SourceCache(folder / "source", "toy")
    for version, text in RELEASES.items():
        packed = {version: zlib.compress(text.encode())[2:-4]}
        cache.add(version, Contents({"toy/__init__.py": version}, [], "", packed))
    add_releases(folder / "toy.zip", cache, list(RELEASES), load_settings())
    cache.close()
    write_manifest(folder, Manifest({"toy": Indexed(("toy",), dict.fromkeys(RELEASES, ""))}))
    return Index(folder)


def failing_lines(text, version):
    """Where the program stops with an error, over every way that its flags can go."""
    toy = sys.modules["toy"] = types.ModuleType("toy")
    exec(f"__version__ = {version!r}\n{RELEASES[version]}", vars(toy))
    lines = set()
    for flags in itertools.product((False, True), repeat=min(text.count("flag()"), MOST_FLAGS)):
        try:
            exec(compile(text, "program", "exec"), {"flag": itertools.cycle(flags).__next__})
        except SystemExit:
            pass
        except (AttributeError, ImportError, TypeError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines.add([each.lineno for each in frames if each.filename == "program"][-1])
    del sys.modules["toy"]
    return lines


@settings(max_examples=400)
@given(text=PROGRAMS, version=st.sampled_from(list(RELEASES)))
def test_the_reader_finds_a_failure_exactly_where_python_meets_one(index, text, version):
    code = Code(reader.read_pasted(text, "program.py", index.roots), index)
    read = {each.line for each in code.findings({"toy": version}) if each.certain}
    ran = failing_lines(text, version)
    # A run stops at its first failure, and the reader goes on to the next.
    assert (ran <= read, bool(read)) == (True, bool(ran))
