"""Keeps a rehearsal from reaching the Hub's write routes, trackers, and files of the user's."""

from __future__ import annotations

import os
import socket
import sys
from types import SimpleNamespace
from typing import Any, Callable
from urllib.parse import urlparse

from .journal import REQUEST, replaced
from .patching import around, on_import

_HUB = (".huggingface.co", ".hf.co", ".xethub.hf.co")
_PUSHES = (
    *("create_repo", "create_commit", "upload_file", "upload_folder", "upload_large_folder"),
    *("create_branch", "create_tag", "delete_file", "delete_folder", "delete_repo", "move_repo"),
    *("delete_branch", "delete_tag", "update_repo_settings", "preupload_lfs_files"),
    *("super_squash_history", "create_discussion", "create_pull_request"),
)
# By audit event, the positions of the paths that it changes.
_CHANGES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "shutil.rmtree": (0,),
    "os.rename": (0, 1),
}


def guard() -> None:
    """The Hub is the one that compat was started with, whichever a script names."""
    for name, address in REQUEST["network"].items():
        if os.environ.get(name, "") != address:
            replaced(f"the script's own {name}", "yours")
            os.environ[name] = address
            if not address:
                del os.environ[name]
    hosts = {urlparse(each).hostname for each in REQUEST["network"].values()}
    hosts |= {"localhost", "127.0.0.1", "::1", "0.0.0.0", "", socket.gethostname()}

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo":
            host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
            if host not in hosts and not f".{host}".endswith(_HUB):
                raise socket.gaierror(f"a rehearsal may reach only the Hub, and not {host}")
        elif REQUEST["writable"] and event == "open":
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                _check_writable(arguments[0])
        elif REQUEST["writable"]:
            for position in _CHANGES.get(event, ()):
                if not (event == "os.mkdir" and os.path.isdir(arguments[0])):
                    _check_writable(arguments[position])

    sys.addaudithook(audit)


def _check_writable(path: Any) -> None:
    """Where the system cannot lay a scratch layer over the disk, writing elsewhere is refused."""
    if isinstance(path, (str, bytes, os.PathLike)) and REQUEST["writable"]:
        real = os.path.realpath(os.fsdecode(path))
        if not f"{real}/".startswith(tuple(f"{each}/" for each in REQUEST["writable"])):
            raise PermissionError(f"a rehearsal may not write to {real}")


@on_import("torch", "safetensors.torch")
def _native_writers(module: Any) -> None:
    @around(module, "save_file" if module.__name__ != "torch" else "save")
    def save(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        _check_writable((*args[1:2], kwargs.get("f") or kwargs.get("filename"))[0])
        return original(*args, **kwargs)


class _Pushed(str):
    """Stands for a repository's address, a commit, and a future of either."""

    repo_id = commit_url = oid = "rehearsal/not-pushed"
    pr_url = pr_revision = None

    def done(self) -> bool:
        return True

    def result(self, timeout: Any = None) -> str:
        return self


def skip_push(original: Callable[..., Any], *args: Any, **kwargs: Any) -> _Pushed:
    replaced("pushing to the Hub", "nothing")
    return _Pushed("https://huggingface.co/rehearsal/not-pushed")


@on_import("huggingface_hub.hf_api")
def _hub(module: Any) -> None:
    around(module.HfApi, *_PUSHES)(skip_push)
    around(module, *_PUSHES)(skip_push)  # these were bound before the class changed


@on_import("huggingface_hub._login")
def _login(module: Any) -> None:
    @around(module, "login", "notebook_login", "interpreter_login")
    def skip(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        replaced("logging in to the Hub", "the token that you already have, if any")


@on_import("transformers.utils.hub")
def _models(module: Any) -> None:
    around(module.PushToHubMixin, "push_to_hub")(skip_push)


@on_import("datasets.arrow_dataset", "datasets.dataset_dict")
def _datasets(module: Any) -> None:
    around(getattr(module, "DatasetDict", None) or module.Dataset, "push_to_hub")(skip_push)


@on_import("wandb")
def _wandb(module: Any) -> None:
    @around(module, "init")
    def init(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        replaced("wandb", "its disabled mode")
        run = original(*args, **{**kwargs, "mode": "disabled"})
        for name in ("save", "watch", "log_artifact"):  # in some releases these fail when disabled
            setattr(module, name, nothing)
            setattr(run, name, nothing)
        return run

    def nothing(*args: Any, **kwargs: Any) -> Any:
        return SimpleNamespace()

    module.log = module.login = nothing
