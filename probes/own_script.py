"""A user's own smoke test, run as `python SCRIPT` would run it."""

import os
import runpy
import sys

from .case import Case


def run(case: Case) -> None:
    script = os.environ["COMPAT_SCRIPT"]
    sys.argv[:] = [script]
    sys.path.insert(0, os.path.dirname(script))
    sys.dont_write_bytecode = True
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
