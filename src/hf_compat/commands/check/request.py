"""What `check` is asked."""

import os
from collections.abc import Iterable

from hf_compat.question.options import File, Folder, Request


class _Options(Request, frozen=True, kw_only=True):
    env: File | None = None
    text: str | None = None
    executes_script: bool = True  # under `run`, if there is just one
    model: Folder | None = None  # the one that the code loads, or else llama
    tasks: str | Iterable[str] = ()
    upgrade: str | Iterable[str] = ()
    baseline: File | None = None
    keep: str | Iterable[str] = ()
    ignore: str | Iterable[str] = ()
    allow_untested: bool = False
    project: Folder | None = None  # what its entry points reach counts


class CheckRequest(_Options, frozen=True):
    """With no `requirements`, `env` or `text`, it finds the project's lock or environment."""

    requirements: File | Iterable[File] = ()

    @property
    def smoke_test(self) -> str | None:
        """Under `run`, a single Python file is executed as well as read."""
        if not (self.run and self.executes_script) or len(self.scripts) != 1:
            return None
        if os.path.isdir(self.scripts[0]):
            return None
        is_data = self.scripts[0].lower().endswith((".ipynb", ".yaml", ".yml", ".json"))
        return None if is_data else self.scripts[0]
