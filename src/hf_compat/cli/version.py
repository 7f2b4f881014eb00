"""`compat --version`."""

from argparse import Namespace
from importlib.metadata import version

from hf_compat.questions.options import open_library


def version_command(options: Namespace) -> int:
    print(f"compat {version('hf-compat')}, evidence of {open_library(None, 'cpu').newest_evidence}")
    return 0
