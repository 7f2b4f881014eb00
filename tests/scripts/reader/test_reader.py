import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_compat.errors import UsageError
from hf_compat.scripts.reader.reader import read_pasted, read_paths
from hf_compat.scripts.reader.terms import TRUE, dotted_name

LIBRARIES = {"trl", "datasets"}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def read(*paths, named=True):
    return read_paths(paths, LIBRARIES, named=named)


def sure(reading):
    uses = (each for each in reading.uses if each.guard is TRUE and each.need.op != "import")
    return {(e.place.file, e.place.cell, e.place.line, dotted_name(e.need)) for e in uses}


def notebook(*cells):
    listed = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "trl.Prose"}, *listed]})


def test_own_imports_are_followed_and_nothing_is_executed():
    write(
        {
            "run/train.py": "from kit.parts import build\nopen('ran', 'w')\nbuild()",
            "kit/__init__.py": "from trl import Config as Renamed",
            "kit/parts.py": "from . import Renamed\ndef build():\n Renamed.a\ndef f():\n Renamed.b",
            "kit/unused.py": "from trl import Unused",
        }
    )
    assert sure(read("run/train.py")) == {
        ("kit/__init__.py", 0, 1, "trl.Config"),
        ("kit/parts.py", 0, 3, "trl.Config.a"),
    }
    assert not Path("ran").exists()


def test_an_own_module_hides_a_library_and_a_folder_of_data_does_not():
    write({"a/datasets.py": "", "b/datasets/rows.csv": ""})
    write(dict.fromkeys(["a/run.py", "b/run.py"], "from datasets import load"))
    assert sure(read("a/run.py", "b/run.py")) == {("b/run.py", 0, 1, "datasets.load")}


def test_a_function_that_another_file_calls_under_a_guard_is_no_entry_point():
    write({"a.py": "import trl\ndef old(): trl.Old\ndef api(): trl.Api"})
    write({"b.py": "from a import old\nif ask():\n old()"})
    assert sure(read(".")) == {("a.py", 0, 3, "trl.Api")}


def test_a_notebook_is_read_by_cell_without_its_magics():
    cells = (
        "!pip install 'trl \\\n  peft'\n%matplotlib inline\npip install trl\nimport trl",
        "%%bash\necho trl.Shell",
        "%%time\nif True:\n    files = !ls\n    !echo it's\nrest = (7\n% 2)\ntrl.Timed?\ntrl.Timed",
        "  await trl.Indented",
    )
    write({"n.ipynb": notebook(*cells)})
    assert sure(read("n.ipynb")) == {
        ("n.ipynb", 4, 8, "trl.Timed"),
        ("n.ipynb", 5, 1, "trl.Indented"),
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding):
    write({"a.py": "# é\r\n\x0c\r\nfrom trl import Config\r\n".encode(encoding)})
    assert sure(read("a.py")) == {("a.py", 0, 3, "trl.Config")}


def test_a_project_is_read_without_what_git_ignores_or_installers_wrote():
    kept = ["a.py", "src/b.py", "src/keep.gen.py"]
    left = ["out/c.py", "src/d.gen.py", "env/lib/e.py", ".tox/f.py", "conda/g.py", "mine.py"]
    write(dict.fromkeys(kept + left, "import trl"))
    write({".gitignore": "out/\n*.gen.py\n!\n", "src/.gitignore": "!keep.gen.py"})
    write({"env/pyvenv.cfg": "", "conda/conda-meta/history": "", ".git/info/exclude": "mine.py"})
    os.symlink(".", "src/loop")
    assert sorted(read(".", named=False).sources) == kept
    assert sorted(read("src").sources) == kept[1:]
    assert list(read("out").sources) == ["out/c.py"]


UNREADABLE = {
    "syntax.py": ("x = 1\nprint 'old'", "line 2"),
    "large.py": ("#" * (5 * 2**20 + 1), "5 MB"),
    "binary.py": (b"\x80\x01\x00\x02\x00\x00", "does not parse"),
    "deep.py": ("x = " + "-" * 100_000 + "1", "does not parse"),
    "cell.ipynb": (notebook("def broken(:"), "cell 2, line 1"),
    "cut.ipynb": (notebook("x = 1")[:-9], "not a Jupyter notebook"),
    "bad.yaml": ("a: [1", "does not parse"),
    "deep.yaml": ("[" * 100_000, "does not parse"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_an_error_if_named_and_else_a_note(name):
    content, reason = UNREADABLE[name]
    write({name: content, "good.py": "from trl import Config"})
    with pytest.raises(UsageError, match=f"{name}.*{reason}"):
        read(name)
    reading = read(".")
    (note,) = reading.notes
    assert name in note
    assert reason in note
    assert sure(reading) == {("good.py", 0, 1, "trl.Config")}


def test_a_path_with_no_code_is_an_error():
    Path("empty").mkdir()
    for path, reason in [("typo.py", "no file or folder"), ("empty", "holds no Python file")]:
        with pytest.raises(UsageError, match=reason):
            read(path)


def test_pasted_text_opens_no_file():
    write({"secret.py": "from trl import Secret"})
    reading = read_pasted(
        "import secret\nfrom . import secret\nfrom .. import x", "a.py", LIBRARIES
    )
    assert (list(reading.sources), reading.uses, reading.notes) == (["a.py"], [], [])


def test_long_chains_and_cycles_of_imports_and_calls_end():
    step = "import m{0}\ndef f(e):\n m{0}.f([e, 1]), m{0}.f([2, e])\n"
    write({f"m{number}.py": step.format((number + 1) % 400) for number in range(400)})
    write({"m399.py": "import m0\nfrom trl import Last"})
    assert sure(read("m0.py")) == {("m399.py", 0, 2, "trl.Last")}


_NAMES = st.sampled_from(["a", "b", "trl", "trl.X", "self", "super()", "dict", "'k'", "None", "1"])
_SHAPES = ["{}({})", "{}(**{})", "({}).pop({})", "({})[{}]", "({}, {})", "{{{}: {}}}", "({} or {})"]
_SHAPES += ["({} if {} else a)", "({} in {})", "hasattr({}, {})", "(lambda a={}: {})", "({} | {})"]
_EXPRESSIONS = st.recursive(
    _NAMES, lambda e: st.builds(str.format, st.sampled_from(_SHAPES), e, e), max_leaves=5
)
_STATEMENTS = [
    *("a = {}; b = {}", "a, *b = {}, {}", "({}).x = {}", "a[{}] = {}", "if {}:\n a = {}"),
    *("def a(self, *b, **k):\n return {}, {}", "for a in {}:\n b = {}\n break"),
    "class b({}):\n def __init__(self):\n  self.x = {}\nb()",
    "try:\n a = {}\nexcept Exception:\n a = {}",
]


@given(st.lists(st.builds(str.format, st.sampled_from(_STATEMENTS), _EXPRESSIONS, _EXPRESSIONS)))
def test_any_program_is_read_to_its_end(statements):
    text = "\n".join(["import trl", *statements, "from trl import Last"])
    reading = read_pasted(text, "a.py", LIBRARIES)
    assert ("a.py", 0, text.count("\n") + 1, "trl.Last") in sure(reading)
