"""Reading an input as `check` does, with no evidence and no index."""

from support import CATALOG, LINUX

from hf_compat.environment import Target
from hf_compat.inputs.requirement_files import any_file


def read(text, name="-", extras=(), groups=(), platform=None, python=None, sealed=False):
    target = Target("3.12", LINUX, extras=frozenset(extras), groups=frozenset(groups))
    target = target.stating(python, platform)
    return any_file.read(text, str(name), target, CATALOG.packages, may_include=not sealed)


def asked(listing):
    """`@` stands for a build from source."""
    entries = (each for each in listing.entries if not each.only_constrains)
    return {each.name: "@" if each.from_source else each.versions for each in entries}
