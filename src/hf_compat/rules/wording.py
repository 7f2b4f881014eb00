"""A learned rule in one plain sentence, for those that matrix/notes.toml does not describe."""

import re
from collections.abc import Sequence

from hf_compat.catalog.checklist import ProbeCase

_SENTENCES = {
    r"cannot import name '(\w+)' from '(\w+)": "{user} imports {1}, which this {2} does not have",
    r"No module named '((\w+)\.[\w.]+)'": "{user} imports {1}, which this {2} does not have",
    r"No module named '(\w+)'": "{user} imports {1}, which is not installed",
    r"module '(\w+)[\w.]*' has no attribute '(\w+)'": "{user} uses {2}, which this {1} lacks",
    r"'(\w+)'(?: object)? has no attribute '(\w+)'": "{user} uses {1}.{2}, which is missing here",
    r"(\w+)[\w.]*\(\) got an unexpected keyword argument '(\w+)'": (
        "{user} passes {2} to {1}, which does not take it here"
    ),
    r"([\w.]+)\(\) takes .* positional": "{1} is called with more arguments than it takes here",
    r"requires `?(\w+)>=([\d.]+\d)": "{user} refuses to run with {1} older than {2}",
    r"^WrongValue: (.*)": "with no error, {case} gives wrong results: {1}",
}


def in_plain_words(error: str, culprits: Sequence[str], case: ProbeCase, caller: str) -> str:
    """`caller` is the package in whose code the error was raised, if it is a tracked one."""
    user = caller or (f"{case.model}'s own code" if not case.is_plain else "the calling code")
    for pattern, sentence in _SENTENCES.items():
        if found := re.search(pattern, error):
            return sentence.format("", *found.groups(), user=user, case=case._replace(variant=""))
    these = "this" if len(culprits) == 1 else "these releases of"
    return f"{case._replace(variant='')} crashes with {these} {' and '.join(culprits)}"
