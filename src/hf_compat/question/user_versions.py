"""From the files or environment that a user names to their versions."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hf_compat.environment import Environment, Options, ParsedRequirements, Target
from hf_compat.errors import ToolError, UnresolvableError, UsageError
from hf_compat.inputs import environments
from hf_compat.inputs.host import active_python, current_platform
from hf_compat.inputs.questions import parse_platform, parse_python
from hf_compat.inputs.requirement_files import any_file
from hf_compat.inputs.text import STDIN, read_text, with_plain_line_ends
from hf_compat.question.options import File, Request, names_in, several
from hf_compat.snapshot.result_store import ResultStore
from hf_compat.store.timeline import Timeline

if TYPE_CHECKING:
    from hf_compat.inputs.requirement_files.installed import Interpreter


def starting_target(python: str | None, platform: str | None) -> Target:
    return Target(active_python(), current_platform()).stating(
        None if python is None else parse_python(python),
        None if platform is None else parse_platform(platform),
    )


def asked_target(request: Request) -> Target:
    chosen = Options.named(names_in(request.extras), names_in(request.groups))
    target = starting_target(request.python, request.platform)
    return replace(target, extras=frozenset(chosen.extras), groups=frozenset(chosen.groups))


def _wanted(library: ResultStore) -> set[str]:
    return {*library.catalog.packages, *environments.SIGNS_OF_A_WHOLE_LIST}


def read_given_text(library: ResultStore, text: str, target: Target, sealed: bool) -> Environment:
    """Sealed, it includes no file, and resolves no range: that may run a package's build."""
    text = with_plain_line_ends(text.removeprefix("\ufeff"))
    listing = any_file.read(text, STDIN, target, _wanted(library), may_include=not sealed)
    return _as_setup(library, listing, sealed)


def read_files(library: ResultStore, files: Sequence[str], target: Target) -> ParsedRequirements:
    if files.count(STDIN) > 1:
        raise UsageError("only one input can come from stdin.")
    listings = []
    for name in files:
        listings.append(any_file.read(read_text(name), name, target, _wanted(library)))
        target = listings[-1].target
    return environments.joined(listings)


def read_versions(
    library: ResultStore, files: Sequence[str], env: str | None, target: Target
) -> tuple[Environment, "Interpreter | None"]:
    """Modules that only some inputs need are imported late, to keep the common case quick."""
    if files and env is not None:
        raise UsageError("give either -r or --env, not both.")
    python = None
    if env is None:
        listing = read_files(library, files, target)
    else:
        from hf_compat.inputs.requirement_files import installed

        python = installed.interpreter(env)
        listing = installed.read(python, target)
    return _as_setup(library, listing, sealed=False), python


def read_older(library: ResultStore, file: str, target: Target) -> Environment:
    """A baseline may predate an extra or group that is asked for."""
    listing = read_files(library, [file], target)
    asked = Options.named(target.extras, target.groups)
    return _as_setup(library, replace(listing, options=asked), sealed=False)


def _as_setup(library: ResultStore, listing: ParsedRequirements, sealed: bool) -> Environment:
    catalog = library.catalog
    setup, is_open = environments.as_listed(
        listing, catalog, Timeline(library.releases, catalog.plans)
    )
    asked = [each for each in listing.entries if not (each.only_constrains or each.from_source)]
    if not (is_open and asked):
        return setup
    if not sealed:
        return _completed(library, listing, setup)
    if not (ranged := [each for each in asked if each.name in setup.unversioned]):
        return setup
    only = "Only the command resolves ranges."
    if setup.versions.keys().isdisjoint(catalog.packages):
        raise UsageError(f"{ranged[0].place}: {ranged[0].name} is not pinned. {only}")
    left = ", ".join(dict.fromkeys(each.name + each.versions for each in ranged))
    return replace(setup, notes=(*setup.notes, f"Left open, and so not checked: {left}. {only}"))


def given_versions(
    library: ResultStore,
    requirements: File | Iterable[File],
    env: File | None,
    python: str | None,
    stdin_is_taken: bool = False,
) -> Environment | None:
    """For the commands to which versions are optional."""
    files = several(requirements)
    if stdin_is_taken and STDIN in files:
        raise UsageError("only one input can come from stdin.")
    if not files and env is None:
        return None
    environment = None if env is None else os.fspath(env)
    return read_versions(library, files, environment, starting_target(python, None))[0]


def _completed(
    library: ResultStore, listing: ParsedRequirements, setup: Environment
) -> Environment:
    from hf_compat.runner.todays_versions import resolve_today

    try:
        resolved, left_out = resolve_today(listing, library.catalog.packages)
    except UnresolvableError as error:
        return replace(setup, refusal=str(error))
    except ToolError as error:
        return environments.uncompleted(setup, library.catalog.packages, error)
    return environments.completed(setup, listing, resolved, left_out)
