"""The `merge` command."""

from argparse import Namespace

from hf_compat.store import locations, merging


def merge(options: Namespace) -> int:
    target = options.results.expanduser() if options.results else locations.user_results()
    added = merging.merge([source.expanduser() for source in options.sources], target)
    print(f"{added} runs added to {target}.")
    return 0
