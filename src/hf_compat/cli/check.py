"""The `check` command: options over the project's settings, and the answer in its format."""

from argparse import ArgumentParser, Namespace

import hf_compat
from hf_compat.answers import Checked
from hf_compat.cli import options as shared
from hf_compat.cli.output import add_to_job_summary, emit, tell
from hf_compat.errors import UsageError
from hf_compat.formats import check_text, documents
from hf_compat.inputs import project
from hf_compat.question.options import several

FORMATS = ("text", "json", "markdown", "github", "sarif")


def check_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    shared.common(parser, FORMATS)
    shared.files(
        parser, "requirements, a lock or a pasted list; - for stdin (default: the project's)"
    )
    add("--env", metavar="PYTHON", help="an interpreter, or an environment's folder")
    shared.question(
        parser, "all that the packages can do", "default: the input's, or the active one"
    )
    shared.upgrade(parser, "check what this upgrade would give")
    add("--baseline", metavar="FILE", help="the versions before a change; only a regression fails")
    shared.repeatable(
        parser, "--keep", metavar="NAME", help="a package that the fix should leave alone"
    )
    shared.repeatable(parser, "--ignore", metavar="ID", help="a finding or warning to set aside")
    add("--allow-untested", action="store_true", help="exit with 0, not 3, if untested")
    add(
        "changed",
        nargs="*",
        metavar="FILE",
        help="changed files: each requirements file is checked too",
    )
    add("--run", action="store_true", help="install and probe whatever is not verified")


def check_command(options: Namespace) -> int:
    """A hook passes the files of a commit, and the project's own list may not be among them."""
    lists = [] if options.requirements or options.env else project.lists_among(options.changed)
    if lists and (options.format != "text" or options.output):
        raise UsageError("several files are checked only as text on stdout. Give one with -r.")
    codes = [_check(Namespace(**{**vars(options), "requirements": [each]})) for each in lists]
    codes += [_check(options)] if not lists or project.has_own_list() else []
    return 1 if 1 in codes else max(codes)


def _check(options: Namespace) -> int:
    settings = project.settings()
    other_model = options.model not in (None, settings.model or "llama")
    # An environment or a pasted list has none of the project's extras and groups to choose from.
    is_foreign = options.env is not None or not project.has_among(options.requirements)
    chooses = options.extra or options.group or is_foreign
    answer = hf_compat.check(
        options.requirements or (() if options.env is not None else settings.requirements),
        env=options.env,
        model=options.model or settings.model,
        tasks=options.task or settings.tasks,
        variant=options.variant or (None if other_model else settings.variant),
        framework=options.framework or settings.framework,
        python=options.python or (None if options.env else settings.python),
        platform=options.platform or (None if options.env else settings.platform),
        extras=options.extra if chooses else settings.extras,
        groups=options.group if chooses else settings.groups,
        upgrade=options.upgrade,
        baseline=options.baseline,
        keep=[*options.keep, *several(settings.keep)],
        ignore=[*options.ignore, *several(settings.ignore)],
        allow_untested=options.allow_untested or settings.allow_untested,
        run=options.run,
        trust_remote_code=options.trust_remote_code,
        script=options.script or settings.scripts,
        executes_script=bool(options.script),
        project=None if options.requirements or options.env else project.root(),
        accept=options.accept or settings.accept,
        progress=tell,
        device=options.device,
        results=options.results,
    )
    emit(_rendered(answer, options), options.output)
    if options.format == "github":
        from hf_compat.formats import check_ci

        add_to_job_summary(check_ci.markdown(answer))
    return answer.exit_code


def _rendered(answer: Checked, options: Namespace) -> str:
    if options.format == "text":
        return check_text.render(answer, options.verbose)
    if options.format == "json":
        return documents.as_json(answer)
    from hf_compat.formats import check_ci

    renderers = {"markdown": check_ci.markdown, "github": check_ci.annotations}
    return renderers.get(options.format, check_ci.sarif)(answer)
