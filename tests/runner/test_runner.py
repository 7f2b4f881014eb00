"""The runner and the harness, with real processes and small probes that need no stack."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import CATALOG

from hf_compat import locations
from hf_compat.catalog.checklist import ProbeCase
from hf_compat.catalog.schema import Probe, TooOld
from hf_compat.runner.observe import observe

PRELUDE = "import os, pathlib, signal, subprocess, sys, time\nfrom .case import expect\n"


@pytest.fixture(params=["fresh", "forked"])
def runner(request):
    return request.param


@pytest.fixture
def run(tmp_path, runner):
    probes = shutil.copytree(locations.PROBES, tmp_path / "probes")

    def ran(*bodies, top="", device="cpu", preload=("json",), **options):
        declared = {}
        for index, body in enumerate(bodies):
            code = "".join(f"    {line}\n" for line in body.splitlines())
            (probes / f"p{index}.py").write_text(f"{PRELUDE}{top}\ndef run(case):\n{code}")
            declared[f"p{index}"] = Probe("", f"p{index}:run", 7, (), preload="some", **options)
        catalog = replace(CATALOG, probes=declared, preloads={"some": preload})
        checks = map(ProbeCase, declared)
        seen = list(observe(catalog, Path(sys.executable), checks, device, runner, probes))
        return seen if len(seen) > 1 else seen[0]

    return ran


def test_a_pass_carries_its_revision_and_runner(run, runner):
    seen = run("expect(case.device == 'cpu', 'wrong device')")
    assert (seen.outcome, seen.revision, seen.runner, seen.error) == ("pass", 7, runner, "")


def test_a_wrong_value_fails_with_a_steady_signature(run):
    seen = run("expect(False, 'wrong logits', 0.123)")
    assert (seen.outcome, seen.stage, seen.error) == ("fail", "run", "WrongValue: wrong logits")
    assert "0.123" in seen.traceback


def test_the_root_of_a_wrapped_error_is_the_signature(run):
    top = "try:\n import json.gone\nexcept ImportError as e:\n raise RuntimeError('lazy') from e"
    seen = run("pass", top=top)
    assert (seen.outcome, seen.stage) == ("fail", "import")
    assert seen.error == "ModuleNotFoundError: No module named 'json.gone'"


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("sys.exit(0)", "fail"),
        ("os._exit(0)", "error"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "error"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "fail"),
        ("bytearray(1 << 60)", "error"),
        ("raise OSError(28, os.strerror(28))", "error"),
        ("a_slip_in_the_probe", "error"),
        ("import something_only_the_probe_needs", "error"),
        ("raise RuntimeError('0 active drivers ([]). There should only be one.')", "needs-gpu"),
        ("""raise RuntimeError("with arguments from the 'CPU' backend")""", "needs-gpu"),
        ("type('Stream', (), {})().record_event()", "needs-gpu"),
        ("raise ImportError('no GRPO yet')", "unsupported"),
    ],
)
def test_outcomes(run, body, outcome):
    assert run(body, too_old=TooOld("trl", ("no GRPO yet",))).outcome == outcome


def test_a_probe_may_name_errors_that_want_a_gpu(run):
    assert run("raise RuntimeError('buy one')", wants_gpu=("buy one",)).outcome == "needs-gpu"


def test_a_copy_that_cannot_be_shrunken_is_no_evidence(run):
    body = "class CannotShrink(Exception): __module__, __qualname__ = 'builtins', 'CannotShrink'"
    assert run(f"{body}\nraise CannotShrink('too wide')").outcome == "error"


def test_a_failure_on_a_full_disk_is_no_evidence(run, monkeypatch):
    monkeypatch.setattr("hf_compat.runner.observe.ROOM_FOR_A_PROBE", 1 << 60)
    assert run("raise RuntimeError('unexpected pos 64 vs 0')").outcome == "error"


def test_a_missing_gpu_is_the_machines_fault_when_one_was_asked_for(run):
    assert run("raise RuntimeError('Found no NVIDIA driver')", device="cuda").outcome == "error"


def test_a_repeated_hang_fails_and_its_children_die(run, tmp_path):
    beat = tmp_path / "beat"
    child = (
        f"import time\nfor _ in range(600): open({str(beat)!r}, 'a').write('.'); time.sleep(.05)"
    )
    seen = run(f"subprocess.Popen([sys.executable, '-c', {child!r}])\ntime.sleep(60)", timeout=2)
    assert (seen.outcome, seen.error) == ("fail", "Hang: the probe did not finish in time")
    beats = beat.read_text()
    time.sleep(0.5)
    assert beat.read_text() == beats


def test_a_single_hang_is_retried(run, tmp_path):
    marker = f"pathlib.Path({str(tmp_path / 'hung')!r})"
    body = f"if not {marker}.exists():\n    {marker}.touch()\n    time.sleep(60)"
    assert run(body, timeout=3).outcome == "pass"


def test_a_probe_gets_no_secrets_and_no_network_settings(run, monkeypatch):
    for name in ("HF_TOKEN", "WANDB_API_KEY", "ANYTHING_ELSE", "HF_HOME", "PYTHONPATH"):
        monkeypatch.setenv(name, "hush")
    seen = run(
        "expect('hush' not in os.environ.values(), 'a setting leaked')\n"
        "expect(pathlib.Path.home() == pathlib.Path.cwd(), 'the token file is in reach')\n"
        "expect(os.environ['HF_HUB_OFFLINE'] == '1', 'online')\n"
        "expect(os.environ['HF_HUB_DISABLE_TELEMETRY'] == '1', 'telemetry')"
    )
    assert seen.error == ""


def test_probes_leave_nothing_for_the_next(run):
    seen = run(
        "os.makedirs('a/b')\nos.environ['LEFT'] = '1'",
        "expect(not os.listdir() and 'LEFT' not in os.environ, 'left over')",
    )
    assert [each.outcome for each in seen] == ["pass", "pass"]


def test_packages_that_were_only_looked_for_count_as_touched(run):
    seen = run(
        "import contextlib, importlib.util, importlib.metadata\n"
        "importlib.util.find_spec('bitsandbytes')\n"
        "with contextlib.suppress(ImportError): importlib.metadata.version('huggingface_hub')"
    )
    touched = set(seen.touched.split())
    assert {"bitsandbytes", "huggingface-hub"} <= touched
    assert "trl" not in touched


def test_a_preload_that_fails_leaves_each_probe_to_meet_its_own_error(run, runner):
    bodies = ("expect('wave' not in sys.modules, 'went on')", "import no_such_thing")
    first, second = run(*bodies, preload=("json", "no_such_thing", "wave"))
    assert (first.outcome, first.runner) == ("pass", runner)
    assert second.error == "ModuleNotFoundError: No module named 'no_such_thing'"


def test_the_rank_that_fails_decides(run):
    seen = run("expect(os.environ['RANK'] == '0', 'rank 1 broke')\ntime.sleep(60)", ranks=2)
    assert seen.error == "WrongValue: rank 1 broke"


def test_stored_text_names_no_path_or_host(run, tmp_path):
    body = "import json\ntry: json.loads('x')\nexcept ValueError as e:\n"
    body += "    e.args = (f'{os.getcwd()} /opt/me/x.so https://u:p@host.example/simple',); raise"
    seen = run(body)
    for private in (str(tmp_path), sys.base_prefix + os.sep, "/tmp/", "/opt/me", "host.example"):
        assert private not in seen.error + seen.traceback
    assert "json/decoder.py" in seen.traceback


def forked(tmp_path, scripts, probes, preloads):
    """`probes` gives each one's script and preload. Every script notes when it is imported."""
    folder = shutil.copytree(locations.PROBES, tmp_path / "probes")
    log = tmp_path / "imported"
    for name, text in scripts.items():
        note = f"open({str(log)!r}, 'a').write('{name} ')\n"
        (folder / f"{name}.py").write_text(f"{PRELUDE}{note}{text}")
    declared = {
        f"p{index}": Probe("", f"{script}:run", 1, (), preload=preload)
        for index, (script, preload) in enumerate(probes)
    }
    catalog = replace(CATALOG, probes=declared, preloads=preloads)
    checks = map(ProbeCase, declared)
    seen = observe(catalog, Path(sys.executable), checks, "cpu", "forked", folder)
    return [each.error for each in seen], log.read_text().split()


def test_probes_share_imports_and_get_none_of_another_script(tmp_path):
    alone = "def run(case): expect('probes.{}' not in sys.modules, 'leaked')"
    scripts = {"base": "", "a": alone.format("b"), "b": alone.format("a")}
    probes = [("a", "some"), ("b", "some"), ("a", "some"), ("b", "some")]
    errors, imported = forked(tmp_path, scripts, probes, {"some": ("probes.base",)})
    assert (errors, imported) == ([""] * 4, ["base", "a", "b"])


def test_a_script_that_cannot_be_imported_is_not_tried_for_each_probe(tmp_path):
    scripts = {"a": "import json.gone", "b": "def run(case): pass"}
    probes = [("a", "some")] * 5 + [("b", "some")]
    errors, imported = forked(tmp_path, scripts, probes, {"some": ("json",)})
    assert errors == ["ModuleNotFoundError: No module named 'json.gone'"] * 5 + [""]
    assert imported == ["a", "a", "b"]
