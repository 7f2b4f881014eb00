"""The `compat` command, and the one place where errors become exit codes."""

import gc
import os
import sys
from collections.abc import Sequence

from hf_compat.cli.options import parser
from hf_compat.cli.output import tell
from hf_compat.model.errors import CompatError


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(500_000)  # evidence is many small objects, and none of it is garbage
    options = parser().parse_args(arguments)
    try:
        return int(options.handler(options))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CompatError, OSError) as error:
        tell(f"compat: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
