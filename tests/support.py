"""Running the real command, and making up evidence for temporary stores."""

import json
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

from hf_compat.catalog.checklist import checklist, revisions
from hf_compat.catalog.loading import load_catalog
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.snapshot.compile import declared, laid_over
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.files import RunWriter, read_releases
from hf_compat.store.records import Observation, Run, Stack

ROOT = Path(__file__).parents[1]
CATALOG = load_catalog()
RELEASES = read_releases([SHIPPED_RESULTS])
DECLARED = declared(CATALOG, RELEASES)
LINUX = "linux-x86_64"
THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
BASE = {"transformers": "4.48.3", "torch": "2.6.0", "accelerate": "1.3.0", "peft": "0.14.0"}
WHOLE = {
    **BASE,
    "numpy": "2.2.2",
    "fsspec": "2025.2.0",
    "huggingface-hub": "0.28.1",
    "triton": "3.2.0",
    "tokenizers": "0.21.0",
    "safetensors": "0.5.2",
    "setuptools": "75.8.0",
    "filelock": "3.17.0",
    "typing-extensions": "4.12.2",
}


def compat(*arguments, **options):
    command = [sys.executable, "-m", "hf_compat", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert not done.stderr.startswith("Traceback"), done.stderr
    return done


def resolve_json(*arguments):
    done = compat("resolve", "--format=json", f"--platform={LINUX}", *arguments)
    return done.returncode, json.loads(done.stdout)


def stack(python=THIS_PYTHON, overrides=(), **versions):
    pins = {name.replace("_", "-"): v for name, v in {**BASE, **versions}.items() if v}
    lock = tuple(sorted(f"{name}=={version}" for name, version in pins.items()))
    return Stack(python=python, platform=LINUX, lock=lock, overrides=overrides)


def observation(check, outcome="pass", **changes):
    revision, fixture_revision = revisions(CATALOG, check)
    fields = {
        **check._asdict(),
        "outcome": outcome,
        "revision": revision,
        "fixture_revision": fixture_revision,
        "device": "cpu",
        "runner": "fresh",
        "time": datetime(2026, 1, 1, tzinfo=timezone.utc),
        "seconds": 1.0,
        "touched": "transformers torch",
        "error": "" if outcome == "pass" else f"TypeError: {check.probe} went wrong",
    }
    return Observation(**{**fields, **changes})


def run_of(on, model="llama", tasks=("lora",), framework=None, outcomes=None, **changes):
    """Every check passes, but for `outcomes`: by probe or check, an outcome or None for not run."""
    listed = checklist(CATALOG, model, tasks, framework)
    outcomes = outcomes or {}
    seen = []
    conditional = listed.if_installed if changes.pop("if_installed", False) else ()
    for check in (*listed.required, *conditional, *listed.warns):
        if outcome := outcomes.get(check, outcomes.get(check.probe, "pass")):
            seen.append(observation(check, outcome, **changes))
    return Run(on, tuple(seen))


def knowing(runs):
    return Evidence(laid_over(DECLARED, CATALOG, {}, runs, "cpu"), CATALOG, "cpu")


def save(store, *runs):
    for run in runs:
        RunWriter(store, run.stack).add(*run.observations)
    return store


def check_json(*arguments, **options):
    done = compat("check", "--format=json", *arguments, **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def pins_file(path, **changes):
    versions = {**WHOLE, **{name.replace("_", "-"): each for name, each in changes.items()}}
    path.write_text("".join(f"{name}=={each}\n" for name, each in versions.items() if each))
    return path
