"""What people paste gives the versions of its clean twin, or an error that names the line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import asked, read

from hf_compat.errors import UsageError

PINS = {"torch": "==2.4.1", "trl": "==0.12.1"}
CLEAN = "torch==2.4.1\ntrl==0.12.1\n"
BOTH = "torch==2.4.1 trl==0.12.1"
SHOW = "Name: {}\nVersion: {}\nSummary: x\nLicense: BSD\n torch is (c)\n a/b.c\nLocation: /x\n"
PASTES = [
    f"pip install {BOTH}",
    f"!pip install -qU {BOTH} > /dev/null 2>&1",
    f"%pip install --upgrade-strategy eager -i https://example.com/x {BOTH}",
    f"Install        pip install {BOTH}",
    f"printf '%s\\n' trl==0.12.1 > o.txt && uv pip install --overrides o.txt {BOTH}",
    f"(ft) me@box:~/a$ sudo -H /opt/bin/python3.11 -m pip install --user {BOTH} | tail -1",
    f"[root@box ~]# CUDA_HOME=/x pip3 install {BOTH}",
    f"me@Mac train % uv add {BOTH}",
    f"(base) PS C:\\my work> py -m pip install {BOTH}",
    f"C:\\work>pip.exe install {BOTH}",
    f"In [3]: !{{sys.executable}} -m pip install {BOTH}",
    f"```pip install {BOTH}```",
    "pip install \\\n  'torch==2.4.1' \\\n  \u201ctrl==0.12.1\u201d",
    "#!/bin/sh\nset -e\nV=2.4.1\nif true; then\n pip install torch==$V trl==${W:-0.12.1}\nfi\n./go",
    f"pip install peft trl==0.9.6\npip uninstall -y peft\npip install {BOTH}",
    "conda install -c pytorch pytorch=2.4.1 cudatoolkit=11.8 -y && pip install trl==0.12.1",
    f"Here's what I have:\n```text\n{CLEAN}```\nThanks",
    f"$ pip freeze | grep -E 'torch|trl'\n{CLEAN}(ft) me@box:~$",
    f"WARNING: Ignoring -orch\n{CLEAN}[notice] To update, run: pip install -U pip",
    f"{CLEAN}WARNING: trl 0.12.1 does not provide the extra 'x'",
    f"/x/site-packages/a.py:3: UserWarning: old\n{CLEAN}",
    "- `torch==2.4.1`\n* **trl**==0.12.1\n",
    "> torch==2.4.1\n> trl==0.12.1\n",
    '"torch==2.4.1",\n"trl==0.12.1",\n',
    "My versions: torch==2.4.1, trl==0.12.1",
    BOTH,
    "torch-2.4.1\ntrl0.12.1",
    'Package,Version\ntorch,2.4.1\ntrl = "0.12.1"',
    "torch\uff1d\uff1d2.4.1\ntrl==0.12.1",
    "torch 2.4.1, trl 0.12.1",
    "Collecting torch\nSuccessfully installed torch-2.4.1 trl-0.12.1",
    "Installed 2 packages in 3ms\n - torch==2.1.2\n + torch==2.4.1\n + trl==0.12.1",
    "| Package | Version |\n|---|---|\n| torch | 2.4.1 |\n| trl | 0.12.1 |",
    "PyTorch: 2.4.1\nTRL version: v0.12.1\nAccelerate config: not found",
    "torch version .................... 2.4.1\ntorch cuda version ..... 12.1\ntrl\uff1a0.12.1",
    "[pip3] torch==2.4.1\n[conda] trl  0.12.1  pypi_0  pypi\n[conda] blas 1.0 mkl",
    "transformers env\n- PyTorch version (GPU?): 2.4.1 (True)\n\ntrl==0.12.1",
    SHOW.format("torch", "2.4.1") + "Requires: numpy\n---\n" + SHOW.format("trl", "0.12.1"),
    '[{"name": "torch", "version": "2.4.1"}, {"name": "trl", "version": "0.12.1"}]\n[notice] x',
    f"--all-releases :all:\n--only-final=trl\n--no-require-hashes\n{CLEAN}",
]


@pytest.mark.parametrize("text", PASTES)
def test_a_paste_gives_its_twins_versions(text):
    assert asked(read(text)) == PINS


@pytest.mark.parametrize("header", ["Python version: 3.10.4", "Python 3.10.4", "python==3.10"])
def test_a_header_gives_the_python_and_leaves_requirements_as_they_are(header):
    listing = read(f"{header}\n{CLEAN}")
    assert (listing.target.python, listing.kind, asked(listing)) == ("3.10", "requirements", PINS)


@pytest.mark.parametrize("odd", ["distro-info===0.23ubuntu1", "foo=1", "bar 1.0", "a==${UNSET}"])
def test_an_odd_line_about_another_package_is_a_note(odd):
    listing = read(f"{CLEAN}{odd}\n")
    assert asked(listing) == PINS
    assert f"{odd!r} (stdin:3)" in listing.notes[0]


@pytest.mark.parametrize(
    "line",
    [
        "peft===0.23ubuntu1",
        "peft=>0.14",
        "- peft: latest",
        "PEFT version: unknown",
        "peft 0.13 works but the next does not",
        "I went back to peft==0.13.2 and it works",
        "Please run `pip install peft==0.13.2` first",
        "It worked with trl 0.11.4",
        "pip install peft=0.13",
        "peft==${UNSET}",
    ],
)
def test_a_line_that_would_lose_a_tracked_version_is_an_error(line):
    with pytest.raises(UsageError, match="stdin:3: cannot read"):
        read(f"{CLEAN}{line}\n")


def test_a_later_install_keeps_what_fits_unless_it_upgrades():
    first = "pip install trl==0.12.1 peft==0.13.2 torch==2.4.1\n"
    listing = read(first + "pip install 'trl>=0.12' peft>=0.14\npip install -U torch")
    assert [each.name + each.versions for each in listing.entries] == [
        "trl==0.12.1",
        "trl>=0.12",
        "peft>=0.14",
        "torch",
    ]


def test_variables_are_expanded_as_pip_does_but_not_for_a_stranger(monkeypatch):
    monkeypatch.setenv("TRL", "0.12.1")
    assert asked(read("torch==2.4.1\ntrl==${TRL}")) == PINS
    for text in ("trl==${TRL}", "pip install trl==$TRL"):
        with pytest.raises(UsageError, match="the variable TRL is not set"):
            read(text, sealed=True)


def test_pip_show_marks_an_editable_install():
    assert asked(read(SHOW.format("trl", "0.12.1") + "Editable project location: /a")) == {
        "trl": "@"
    }


def test_endless_noise_is_refused():
    with pytest.raises(UsageError, match="more than 10000 lines"):
        read("a: b\n" * 20_000)
    with pytest.raises(UsageError, match="more than 500 install commands"):
        read("pip install trl\n" * 600)


@given(st.lists(st.text("ab 1.=-:'\"`$>[]()|!#/;@", max_size=20).map("x{}".format), max_size=5))
def test_no_noise_changes_a_tracked_version(noise):
    assert asked(read("\n".join([*noise, CLEAN, *noise]))).items() >= PINS.items()
