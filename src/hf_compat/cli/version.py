"""`compat --version`."""

from argparse import Namespace
from importlib.metadata import version

from hf_compat.question.options import open_store


def version_command(options: Namespace) -> int:
    print(f"compat {version('hf-compat')}, evidence of {open_store(None, 'cpu').newest_evidence}")
    return 0
