"""A model's small files from the Hub, or from the cache when the Hub cannot serve them.

huggingface_hub brings the user's token, cache, mirror and offline setting. It may be the user's
own old release, so only what it has offered since 2023 is used.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hf_compat.errors import CompatError, ToolError, UsageError

# A cached model has one of these.
_LEADING_FILES = ("config.json", "adapter_config.json", "tokenizer_config.json")


class Snapshot(NamedTuple):
    folder: Path  # named for its commit
    names: set[str]
    is_listed_by_hub: bool  # else `names` has only what is cached


def snapshot(
    repository: str, revision: str | None, inside: str, wanted: Callable[[str], bool]
) -> Snapshot:
    """`inside` is a subfolder with its last slash, or nothing. The names are those in it."""
    try:
        from huggingface_hub import constants
    except ImportError as error:
        raise ToolError(
            f"huggingface_hub does not import here ({error}). Run compat with uvx or pipx."
        ) from error
    try:
        if constants.HF_HUB_OFFLINE:
            raise ToolError("HF_HUB_OFFLINE is set, and it is not cached")
        return _download(repository, revision, inside, wanted)
    except UsageError:
        raise
    except Exception as error:  # each release of the client raises its HTTP library's own classes
        is_gone = _is(error, "RevisionNotFoundError", "HFValidationError")
        if not is_gone and (top := _cached(repository, revision, inside)):
            return Snapshot(top, {e.name for e in (top / inside).iterdir() if e.is_file()}, False)
        raise _explained(error, repository, revision) from error


def _download(
    repository: str, revision: str | None, inside: str, wanted: Callable[[str], bool]
) -> Snapshot:
    from huggingface_hub import hf_hub_download, model_info

    found = model_info(repository, revision=revision, timeout=30)
    listed = (each.rfilename for each in found.siblings or ())
    names = {each.removeprefix(inside) for each in listed if each.startswith(inside)}
    # By commit, since a branch's name would move the cache's ref away from the user's weights.
    paths = [
        hf_hub_download(repository, inside + e, revision=found.sha) for e in filter(wanted, names)
    ]
    if not paths:
        homes = sorted(e.removesuffix("/config.json") for e in names if e.endswith("/config.json"))
        hint = f" Name a subfolder, such as {repository}/{inside}{homes[0]}." if homes else ""
        raise UsageError(f"{repository}/{inside} has no config or tokenizer files.{hint}")
    leading = next((each for each in _LEADING_FILES if each in names), None)
    if leading and not _cached(repository, revision, inside):  # this writes the ref that it lacks
        hf_hub_download(repository, inside + leading, revision=revision)
    return Snapshot(Path(paths[0]).parents[inside.count("/")], names, True)


def _cached(repository: str, revision: str | None, inside: str) -> Path | None:
    """The snapshot that the cache's ref names, which is the one that transformers would load."""
    from huggingface_hub import try_to_load_from_cache

    try:
        paths = [
            try_to_load_from_cache(repository, inside + e, revision=revision)
            for e in _LEADING_FILES
        ]
    except (OSError, ValueError):
        return None
    return next((Path(e).parents[inside.count("/")] for e in paths if isinstance(e, str)), None)


def _is(error: Exception, *classes: str) -> bool:
    """By name, since the classes have moved between the client's modules."""
    return any(each.__name__ in classes for each in type(error).__mro__)


def _explained(error: Exception, repository: str, revision: str | None) -> CompatError:
    subject = f"there is no folder {repository}, and the Hub"
    if _is(error, "GatedRepoError"):
        return UsageError(
            f"{repository} is gated. Ask for access on its Hub page, then run `hf auth login`."
        )
    if _is(error, "RevisionNotFoundError"):
        return UsageError(f"{repository} has no revision {revision}.")
    if _is(error, "RepositoryNotFoundError", "HFValidationError"):
        return UsageError(f"{subject} has no such model. If it is private, run `hf auth login`.")
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return ToolError(f"{subject} refused or failed to serve it (HTTP {status}).")
    return ToolError(f"{subject} cannot be reached: {error}")
