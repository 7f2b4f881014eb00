"""`compat serve` as a real process."""

import os
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(*options, **environment):
    command = [sys.executable, "-m", "hf_compat", "serve", "--port=0", *map(str, options)]
    env = {**os.environ, "VIRTUAL_ENV": "", "CONDA_PREFIX": "", **environment}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            line = server.stderr.readline()
            assert line.startswith("Serving on http://127.0.0.1:"), line
            yield line.split()[-1]
        finally:
            server.terminate()
