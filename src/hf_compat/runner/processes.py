"""Starting probes inside a stack: in a process group of their own, without the user's secrets."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from hf_compat.store.records import Device

# Everything else is dropped, which is how tokens, proxies and cloud keys stay out.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "TRANSFORMERS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "WANDB_MODE": "disabled",
    "LANG": "C.UTF-8",
    "USER": "probe",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
_POLL_SECONDS = 0.02


class Report(msgspec.Struct, frozen=True):
    """Written by probes/harness.py. No error means that the probe passed."""

    stage: Literal["import", "run"]
    looked_for: tuple[str, ...]
    error: str = ""
    traceback: str = ""
    raised_in_probe: bool = False


class Ending(msgspec.Struct, frozen=True):
    """How an attempt ended: with a report, or with a crash or (exit code None) a timeout."""

    report: Report | None
    exit_code: int | None = 0
    output: str = ""


class Launcher:
    """Runs probes one at a time with one interpreter. Owns, and empties, its work folder."""

    def __init__(
        self,
        python: Path,
        probes: Path,
        work: Path,
        device: Device,
        variables: Mapping[str, str],
    ) -> None:
        self.python, self.probes, self.work, self.device = python, probes, work, device
        self._variables = variables
        self._server: subprocess.Popen[bytes] | None = None
        self._imported: list[str] = []  # by the server, each in a fork of the one before
        self._failed: set[tuple[str, ...]] = set()  # lists whose last module would not import
        self._decided: dict[tuple[str, ...], Ending] = {}

    def fresh(
        self, request: dict[str, Any], timeout: float, env: Mapping[str, str], ranks: int
    ) -> Ending:
        self._empty_work_folder(ranks)
        processes = []
        try:
            for rank in range(ranks):
                arguments = [str(self._write_request(request, timeout, rank))]
                processes.append(self._start(arguments, rank, {**env, **_rank(rank, ranks)}))
            return self._wait(processes, time.monotonic() + timeout)
        finally:
            for process in processes:
                _end_group(process)

    def forked(self, request: dict[str, Any], timeout: float, preload: tuple[str, ...]) -> Ending:
        """Imports as much of `preload` as will import. The probe then meets its own error.

        `preload` ends with the probe's script. Importing that is the first thing a probe does,
        before it reads its model, so a failure there is met once for all of the script's probes.
        """
        if preload in self._decided:
            return self._decided[preload]
        self._empty_work_folder(1)
        self._go_to(preload, timeout)
        self._empty_work_folder(1)
        reply = self._ask(f"run {self._write_request(request, timeout, 0)}", timeout)
        ending = self._ending(0, int(reply) if reply else None)
        if ending.report is None:  # it may have been a server that died
            self.close()
        elif ending.report.stage == "import" and tuple(self._imported) != preload:
            self._decided[preload] = ending
        return ending

    def close(self) -> None:
        if self._server:
            _end_group(self._server)
        self._server, self._imported = None, []

    def _go_to(self, preload: tuple[str, ...], timeout: float) -> None:
        """Backs out of the imports that the list does not start with, and adds the rest."""
        while tuple(self._imported) != preload[: len(self._imported)]:
            self._imported.pop()
            self._ask("leave", timeout)
        if self._server is None:
            self._server = self._start(["--serve"], 0, {}, piped=True)
        for count in range(len(self._imported) + 1, len(preload) + 1):
            module = preload[count - 1]
            if preload[:count] in self._failed or self._ask(f"import {module}", timeout) != "ready":
                self._failed.add(preload[:count])
                return
            self._imported.append(module)

    def _ask(self, line: str, timeout: float) -> str:
        """The server's reply. A server that gives none in time is ended."""
        if self._server is None:
            return ""
        assert self._server.stdin and self._server.stdout
        with contextlib.suppress(BrokenPipeError):
            self._server.stdin.write(f"{line}\n".encode())
        ready, _, _ = select.select([self._server.stdout], [], [], timeout)
        reply = self._server.stdout.readline().decode().strip() if ready else ""
        if not reply:
            self.close()
        return reply

    def _wait(self, processes: list[subprocess.Popen[bytes]], deadline: float) -> Ending:
        """The first rank to fail decides: the others would only wait for it."""
        passed: dict[int, Ending] = {}
        while time.monotonic() < deadline:
            for rank, process in enumerate(processes):
                if rank not in passed and process.poll() is not None:
                    ending = self._ending(rank, process.returncode)
                    if ending.report is None or ending.report.error:
                        return ending
                    passed[rank] = ending
            if len(passed) == len(processes):
                return passed[0]
            time.sleep(_POLL_SECONDS)
        return Ending(None, None, self._output(0))

    def _ending(self, rank: int, exit_code: int | None) -> Ending:
        path = self.work / f"report{rank}.json"
        report = msgspec.json.decode(path.read_bytes(), type=Report) if path.exists() else None
        return Ending(report, exit_code, self._output(rank))

    def _output(self, rank: int) -> str:
        return (self.work / f"output{rank}.log").read_text("utf-8", errors="replace")[-4000:]

    def _empty_work_folder(self, ranks: int) -> None:
        """Folders and the log keep their identity, because a server holds them open."""
        self.work.mkdir(parents=True, exist_ok=True)
        kept = [self.work / f"scratch{rank}" for rank in range(ranks)]
        for scratch in kept:
            scratch.mkdir(exist_ok=True)
        for path in [entry for folder in (self.work, *kept) for entry in folder.iterdir()]:
            if path.suffix == ".log" and path.parent == self.work:
                path.write_bytes(b"")
            elif path.is_symlink() or not path.is_dir():
                path.unlink()
            elif path not in kept:
                shutil.rmtree(path)

    def _write_request(self, request: dict[str, Any], timeout: float, rank: int) -> Path:
        path = self.work / f"request{rank}.json"
        report = str(self.work / f"report{rank}.json")
        content = {
            **request,
            "device": self.device,
            "report": report,
            "deadline": int(timeout) + 30,
        }
        path.write_text(json.dumps(content), encoding="utf-8")
        return path

    def _start(
        self, arguments: list[str], rank: int, env: Mapping[str, str], piped: bool = False
    ) -> subprocess.Popen[bytes]:
        scratch = self.work / f"scratch{rank}"
        with (self.work / f"output{rank}.log").open("ab") as log:
            return subprocess.Popen(
                [self.python, self.probes / "launch.py", *arguments],
                cwd=scratch,
                env={**self._environment(scratch, int(env.get("WORLD_SIZE", 1))), **env},
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )

    def _environment(self, scratch: Path, ranks: int) -> dict[str, str]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {**_SETTINGS, **self._variables, "HOME": str(scratch), "TMPDIR": str(scratch)}
        env["PATH"] = f"{self.python.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
        if self.device == "cpu":
            # Only for a real DeepSpeed run: older releases refuse even to import with it set.
            accelerator = {"DS_ACCELERATOR": "cpu"} if ranks > 1 else {}
            return env | {"CUDA_VISIBLE_DEVICES": "", **accelerator}
        # One GPU for each rank: Trainer would spread a batch over any others that it saw.
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(ranks))))
        return env | {"CUDA_VISIBLE_DEVICES": ",".join(gpus.split(",")[:ranks])}


def _rank(rank: int, ranks: int) -> dict[str, str]:
    """What torchrun would set. Libraries insist on an address, though the ranks meet in a file."""
    if ranks == 1:
        return {}
    return {
        **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(ranks)),
        **dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo"),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "0",
    }


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
