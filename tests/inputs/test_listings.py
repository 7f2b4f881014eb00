"""The same versions must be read alike, in whatever form they come."""

import json
import subprocess
import sys

import pytest
from support import LINUX, WHOLE, check_json, compat, run_of, save, stack

import hf_compat

SPELT = {"torch": "2.6.0+cu124"}


def lines(template):
    return "".join(template.format(n=name, v=version) for name, version in WHOLE.items())


def locked(table):
    return lines(f'[[{table}]]\nname = "{{n}}"\nversion = "{{v}}"\n\n')


FILES = {
    "requirements.txt": lines("{n}=={v}\n"),
    "typed.txt": "# mine\n--extra-index-url https://example.com/x\n\n"
    + "".join(
        f"  {name.title().replace('-', '_')} == {SPELT.get(name, version)}  # why\n"
        for name, version in WHOLE.items()
    )
    + 'trl==0.1.0; sys_platform == "win32"\n',
    "hashed.txt": lines(
        "{n}[x]=={v} \\\n    --hash=sha256:00 \\\n    --hash=sha256:11\n    # via a\n"
    ),
    "pip-list.txt": "(env) me@box:~$ pip list\nPackage Version\n------- -------\n"
    + lines("{n:20}{v}\n")
    + "\n[notice] A new release of pip is available: 24.0 -> 25.0\n",
    "pip-list.json": json.dumps([{"name": n, "version": v} for n, v in WHOLE.items()]),
    "conda-list.txt": "# packages in environment at /envs/x:\n#\n# Name Version Build Channel\n"
    + "_libgcc_mutex 0.1 main\ntzdata 2024a h0\npython 3.11.9 h0\n"
    + lines("{n:20}{v}  pypi_0  pypi\n"),
    "conda-export.txt": "python=3.11.9=h0\n" + lines("{n}={v}=pypi_0\n"),
    "environment.yml": "name: x\ndependencies:\n  - python=3.11\n  - libgcc=14.2.0=h0\n"
    + "  - pytorch::pytorch=2.6.0=py3.11_cuda12.4\n  - pip:\n"
    + lines("      - {n}=={v}\n").replace("      - torch==2.6.0\n", ""),
    "pyproject.toml": '[project]\nname = "x"\ndependencies = [\n'
    + lines('  "{n}=={v}",\n')
    + "]\n",
    "poetry/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"\n'
    + lines('{n} = "{v}"\n'),
    "uv.lock": "version = 1\n" + locked("package"),
    "pylock.toml": 'lock-version = "1.0"\n' + locked("packages"),
    "poetry.lock": locked("package") + '[metadata]\npython-versions = "^3.10"\n',
}
SAVED = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    store = save(
        tmp_path / "store", run_of(stack("3.11", **WHOLE), touched=" ".join(WHOLE) + " trl")
    )
    monkeypatch.chdir(tmp_path)

    def check(text=None, name="requirements.txt", **options):
        if text is not None:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        defaults = {"tasks": "lora", "python": "3.11", "platform": LINUX, "results": store}
        return hf_compat.check(name if text is not None else (), **{**defaults, **options})

    return check


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_verdict(check, name, saved):
    answer = check(SAVED[saved](FILES[name]), name)
    assert (answer.verdict, answer.unknown) == ("verified", ())
    assert answer.versions.items() <= WHOLE.items()
    line = FILES[name].split("\n")[answer.places["transformers"].line - 1]
    assert "transformers" in line.lower()


def test_stdin_needs_no_file_name():
    code, answer = check_json("-r", "-", input=FILES["uv.lock"])
    assert (answer["source"], answer["versions"]["peft"]) == ("stdin", "0.14.0")
    assert code == answer["exit_code"]


def test_a_report_leaves_the_rest_unknown_and_gives_its_own_python(check):
    answer = check(
        "Copy-and-paste the text below\n\n- `transformers` version: 4.48.3\n"
        "- Platform: Windows-10-10.0.22631-SP0\n- Python version: 3.10.6\n"
        "- Huggingface_hub version: 0.28.1\n- DeepSpeed version: not installed\n"
        "- PyTorch version (GPU?): 2.6.0+cu124 (True)\n- Jax version: not installed\n",
        python=None,
        platform=None,
    )
    assert (answer.verdict, answer.python, answer.platform) == (
        "untested",
        "3.10",
        "windows-x86_64",
    )
    assert answer.versions == {
        "transformers": "4.48.3",
        "torch": "2.6.0",
        "huggingface-hub": "0.28.1",
    }
    assert "peft" in answer.unknown
    assert "deepspeed" not in answer.unknown


@pytest.mark.parametrize("dropped", ["numpy", "typing-extensions"])
def test_a_pasted_list_that_was_cut_is_not_verified(check, dropped):
    answer = check("".join(f"{n} {v}\n" for n, v in WHOLE.items() if n != dropped))
    assert answer.verdict == "untested"
    assert "trl" in answer.unknown


def test_a_freeze_says_nothing_of_setuptools_before_python_3_12(check):
    frozen = FILES["requirements.txt"].replace("setuptools==75.8.0\n", "")
    assert check(frozen).unknown == ("setuptools",)
    assert check(frozen.replace("2.6.0", "2.1.2"), python="3.12").unknown == ()


@pytest.mark.parametrize(
    "line",
    [
        "peft==0.14.0.dev0",
        "peft @ git+https://github.com/huggingface/peft@abc",
        "git+https://github.com/huggingface/peft.git@v0.14.0",
        "-e git+https://example.com/fork.git#egg=peft",
        "-e ../peft",
    ],
)
def test_a_build_from_source_is_untested(check, line):
    answer = check(FILES["requirements.txt"].replace("peft==0.14.0", line))
    assert answer.verdict == "untested"
    assert "untested until it is run: peft." in " ".join(answer.notes)


def test_includes_and_constraints_are_followed_from_their_own_folder(check, tmp_path):
    (tmp_path / "deps").mkdir()
    (tmp_path / "deps" / "base.txt").write_text(
        lines("{n}\n") + "-c pins.txt\n-r ../requirements.txt"
    )
    (tmp_path / "deps" / "pins.txt").write_text(FILES["requirements.txt"] + "trl==0.1.0\n")
    answer = check("-r deps/base.txt\n")
    assert (answer.verdict, answer.places["peft"].file) == ("verified", "deps/base.txt")


def test_a_universal_lock_is_read_for_the_target(check):
    lock = """
[[package]]
name = "mine"
source = { virtual = "." }
dependencies = [
  { name = "numpy", version = "2.2.2", marker = "python_full_version >= '3.11'" },
  { name = "numpy", version = "1.26.4", marker = "python_full_version < '3.11'" },
  { name = "fsspec", marker = "sys_platform == 'win32'" },
]
"""
    for pin in ("numpy 1.26.4", "numpy 2.2.2", "fsspec 2025.2.0"):
        lock += '[[package]]\nname = "{}"\nversion = "{}"\n'.format(*pin.split())
    assert check(lock, "uv.lock").versions == {"numpy": "2.2.2"}
    assert check(lock, "uv.lock", python="3.10").versions == {"numpy": "1.26.4"}


def test_ranges_are_resolved_by_uv_and_the_files_options_never_reach_it(check):
    answer = check("--no-index\ndatasets>=2.19,<2.20\nnumpy<2\n", tasks="datasets")
    assert (answer.versions["datasets"], answer.versions["numpy"]) == ("2.19.2", "1.26.4")
    assert "pyarrow" in answer.versions
    assert check("datasets>=2.19,<2.20\nfsspec>2025\n").findings[0].basis == "declared"


def test_offline_pins_are_still_checked_and_ranges_say_why_not(check, offline_uv):
    assert "numpy" in check("transformers==4.48.3\n").unknown
    with pytest.raises(hf_compat.CompatError, match="cannot work out what requirements"):
        check("transformers>=4.48\n")


def test_an_environment_is_read_without_importing_anything(check, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (site,) = tmp_path.glob(".venv/lib/*/site-packages")
    for name, version in {**WHOLE, **SPELT}.items():
        folder = site / f"{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (site / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (site / "~orch-1.dist-info").mkdir()
    answer = check(python=None)
    assert answer.source.endswith(".venv/bin/python")
    assert answer.versions.items() <= WHOLE.items()
    assert not (tmp_path / "ran").exists()

    (site / "peft-0.14.0.dist-info" / "direct_url.json").write_text(
        '{"dir_info": {"editable": true}}'
    )
    assert check(env=".venv", python=None).verdict == "untested"
    (tmp_path / "uv.lock").write_text(FILES["uv.lock"])
    assert check().source == "uv.lock"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("r.txt", "torch==2.6.0\n\npeft=0.14\n", "r.txt:3: cannot read 'peft=0.14'"),
        ("r.txt", "--exec rm\n", "r.txt:1"),
        ("r.txt", "-r gone.txt\n", "there is no file gone.txt"),
        ("r.txt", "-r https://me:secret@example.com/r.txt\n", "https://example.com"),
        ("r.txt", "requests==2.0\nfilelock==1\ntyping-extensions==1\n", "none of the packages"),
        ("r.txt", "", "none of the packages"),
        ("r.txt", "\0\1\2", "r.txt:1"),
        ("r.txt", "numpy 1.26.4\ntorch two\n", "r.txt:2"),
        ("r.txt", "numpy 1.26.4\nnumpy 2.0.0\n", "both 1.26.4 and 2.0.0"),
        pytest.param("r.txt", "#" * (10 * 2**20 + 1), "limit of 10 MB", id="too large"),
        ("uv.lock", "[[package]\n", "not valid TOML"),
        ("uv.lock", "package = 3\n", "cannot read uv.lock"),
        ("pyproject.toml", '[project]\ndependencies = [\n"torch=>2"]', "pyproject.toml:3"),
        ("pyproject.toml", "[tool.compat]\nmodle = 'x'\n", "unknown field `modle`"),
        ("environment.yml", "dependencies:\n  - a\n - b: [\n", "environment.yml:3"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    done = compat("check", "-r", name, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
