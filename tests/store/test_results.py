import hashlib
import random
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import ROOT, compat, run_of, save, stack

from hf_compat.errors import DataError
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.store import files
from hf_compat.store.files import read_releases, read_runs, run_files

WRITER = """
import itertools, sys
from pathlib import Path
from support import run_of, stack
from hf_compat.store.files import RunWriter

writer = RunWriter(Path(sys.argv[1]), stack())
seen = itertools.cycle(run_of(stack()).observations)
for count in range(1, int(sys.argv[2]) + 1):
    writer.add(next(seen))
    print(count, flush=True)
"""


def start_writer(store, count):
    command = [sys.executable, "-c", WRITER, store, str(count)]
    return subprocess.Popen(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True)


def test_a_run_reads_back_whole(tmp_path):
    run = run_of(stack(), outcomes={"lora": "fail"}, traceback='错误\r\n"x"\u2028')
    assert read_runs([save(tmp_path, run)]) == [run]


def test_a_store_in_format_1_still_opens():
    store = Path(__file__).parent / "format-1"
    (run,) = read_runs([store])
    assert run.stack.id == run_files(store)[0].name.partition("-")[0]
    assert run.stack.versions["peft"] == "0.14.0"
    seen = {each.probe: each for each in run.observations}
    assert seen["import-torch"].outcome == "pass"
    assert "EncoderDecoderCache" in seen["import-peft"].error
    assert read_releases([store])["peft"][-1].requires_python == ">=3.11.0"


def test_line_endings_from_a_windows_checkout(tmp_path):
    (path,) = run_files(save(tmp_path, run_of(stack())))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_runs([tmp_path]) == [run_of(stack())]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:-30], "damaged"),
        (lambda text: b"".join(text.splitlines(keepends=True)[:-1]), "damaged"),
        (lambda text: text.replace(b'"fail"', b'"pass"'), "damaged"),
        (lambda text: b"<<<<<<< HEAD\n" + text, "damaged"),
        (lambda text: b"\xff\xfe" + text, "damaged"),
        (lambda text: b"", "damaged"),
        (lambda text: text.replace(b'"format":1', b'"format":2'), "format version 2"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(tmp_path, damage, words):
    (path,) = run_files(save(tmp_path, run_of(stack(), outcomes={"lora": "fail"})))
    content = damage(path.read_bytes())
    path.write_bytes(content)
    done = compat("resolve", "--results", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert str(path) in done.stderr
    assert words in done.stderr
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([stack(), {"probe": "lora", "outcome": "great"}], "outcome"),
        ([{"python": "3.11", "platform": "linux-x86_64", "lock": ["torch"]}], "lock"),
        ([{"python": "3.11", "platform": "linux-x86_64", "lock": ["a==1; rm x"]}], "lock"),
    ],
)
def test_records_are_validated_beyond_their_checksum(tmp_path, lines, words):
    files.write(tmp_path / "runs" / "odd.jsonl", lines)
    with pytest.raises(DataError, match=rf"odd\.jsonl is damaged.*{words}"):
        read_runs([tmp_path])


def test_concurrent_writers_and_a_reader_lose_nothing(tmp_path):
    writers = [start_writer(tmp_path, 40) for _ in range(4)]
    while any(writer.poll() is None for writer in writers):
        read_runs([tmp_path])
    for writer in writers:
        writer.communicate()
    assert [len(run.observations) for run in read_runs([tmp_path])] == [40] * 4


@pytest.mark.parametrize("delay", [0, 0.003, 0.02, 0.07])
def test_kill_9_keeps_every_saved_observation(tmp_path, delay):
    writer = start_writer(tmp_path, 100_000)
    first = writer.stdout.readline()
    time.sleep(delay)
    writer.send_signal(signal.SIGKILL)
    saved = int((first + writer.stdout.read()).split()[-1])
    writer.wait()
    (run,) = read_runs([tmp_path])
    assert len(run.observations) in (saved, saved + 1)


def test_two_branches_that_ran_the_same_stack_merge(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True
        )

    git("init", "--initial-branch=trunk")
    git("commit", "--allow-empty", "--message=start")
    for branch in ("left", "right"):
        git("switch", "--create", branch, "trunk")
        save(tmp_path, run_of(stack()))
        git("add", ".")
        git("commit", f"--message={branch}")
    git("merge", "--no-edit", "left")
    assert len(read_runs([tmp_path])) == 2


def test_100_000_observations_of_planned_stacks_take_10_mb_of_a_wheel_at_most(tmp_path):
    # Narrowing spends a whole lock on one observation; docs/maintaining.md gives that limit.
    real = [e for e in read_runs([SHIPPED_RESULTS]) if not e.stack.name.startswith("narrow-")]
    source, count = random.Random(0), 0
    while count < 100_000:
        run = source.choice(real)
        save(tmp_path, replace(run, stack=replace(run.stack, name=str(count))))
        count += len(run.observations)
    # Like a wheel, this compresses each file by itself, so that copies gain nothing.
    with zipfile.ZipFile(tmp_path / "wheel.zip", "w", zipfile.ZIP_DEFLATED) as wheel:
        for path in run_files(tmp_path):
            wheel.write(path, f"hf_compat/results/runs/{path.name}")
        record = [hashlib.sha256(path.read_bytes()).hexdigest() for path in run_files(tmp_path)]
        wheel.writestr("RECORD", "\n".join(record))
    assert (tmp_path / "wheel.zip").stat().st_size < 10_000_000
