"""Stands in for torchrun, deepspeed and `accelerate launch`: the script, on two ranks at most.

It runs as a script of its own, with the launcher's name as its first argument.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time

_COUNTS = r"--(?:nproc[_-]per[_-]node|num[_-]processes|num[_-]gpus)[= ](\S+)"


def split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The launcher's own options, and the command that it starts."""
    for at, each in enumerate(arguments):
        if each in ("-m", "--module"):
            return arguments[:at], [sys.executable, "-m", *arguments[at + 1 :]]
        if each in ("--no-python", "--no_python"):
            return arguments[:at], arguments[at + 1 :]
        if each.endswith(".py") and not each.startswith("-"):
            return arguments[:at], [sys.executable, *arguments[at:]]
    sys.exit("a rehearsal may not guess which script this launcher starts")


def with_config(options: list[str]) -> str:
    """The options as text, followed by the config file that they name."""
    text = " ".join(options)
    if config := re.search(r"--config[_-]file[= ](\S+)", text):
        with open(config[1], encoding="utf-8") as file:
            return f"{text}\n{file.read()}"
    return text


def asked_ranks(launcher: str, settings: str) -> str:
    found = re.search(_COUNTS, settings) or re.search(r"num_processes\W+(\d+)", settings)
    return found[1] if found else "all" if launcher == "deepspeed" else "1"


def main(launcher: str, arguments: list[str]) -> int:
    with open(os.environ["COMPAT_REHEARSAL"], encoding="utf-8") as file:
        request = json.load(file)
    options, command = split(arguments)
    settings = with_config(options)
    if sharding := re.search(r"(?i)(?:--use_|distributed_type\W+)(deepspeed|fsdp)", settings):
        os.environ["COMPAT_SHARDING"] = sharding[1].upper()
    count = 1 if asked_ranks(launcher, settings) == "1" else request["ranks"]
    by = "one process" if count == 1 else "two ranks on the CPU, with gloo"
    with open(request["journal"], "a", encoding="utf-8") as file:
        what = " ".join([launcher, *options])
        file.write(json.dumps({"type": "replaced", "what": what, "by": by, "ranks": count}) + "\n")
    if launcher.startswith("accelerate") and count == 1:
        os.execvp(command[0], command)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    ranks = []
    for rank in range(count):
        variables = {
            **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
            **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count)),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(port),
            "OMP_NUM_THREADS": "1",
            "ACCELERATE_USE_CPU": "true",
        }
        # These two pass the rank as an option too.
        passes_rank = launcher in ("deepspeed", "torch.distributed.launch")
        is_off = re.search("no_local_rank|use[_-]env", " ".join(options))
        own = [f"--local_rank={rank}"] if passes_rank and not is_off else []
        at = 3 if command[1:2] == ["-m"] else 2  # before the script's own arguments
        words = [*command[:at], *own, *command[at:]]
        ranks.append(subprocess.Popen(words, env={**os.environ, **variables}))
    while None in (codes := [each.poll() for each in ranks]) and not any(codes):
        time.sleep(0.05)
    for each in ranks:  # a rank that is left would wait for the one that failed
        with contextlib.suppress(subprocess.TimeoutExpired):
            each.wait(3)
        each.kill()
    return next((each for each in codes if each), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
