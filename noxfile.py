"""`nox -l` lists the sessions. Install the project first: pip install -e '.[dev]'."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nox

# This checkout's code, matrix and results, even where another copy of compat is installed.
sys.path.insert(0, str(Path(__file__).parent / "src"))

import hf_compat
from hf_compat.runner import sessions
from hf_compat.runner import sessions as cross_check

nox.options.sessions = ["lint", "types", "tests"]


@contextmanager
def plain_errors(session: nox.Session) -> Iterator[None]:
    try:
        yield
    except hf_compat.CompatError as error:
        session.error(str(error))


@nox.session(venv_backend="none")
@nox.parametrize(
    "stack",
    [nox.param(name, id=name, tags=tags) for name, tags in sessions.declared_tags().items()],
)
def probe(session: nox.Session, stack: str) -> None:
    """Lock, install and probe a declared stack."""
    with plain_errors(session):
        sessions.probe(stack, session.posargs, session.log)


@nox.session(venv_backend="none")
def releases(session: nox.Session) -> None:
    """Refresh the stored release lists from the package index."""
    with plain_errors(session):
        sessions.refresh_releases(session.log)


@nox.session(name="pip-tools", venv_backend="none")
def pip_tools(session: nox.Session) -> None:
    """Check that pip's resolver accepts an answer: nox -s pip-tools -- MODEL TASK..."""
    model, *tasks = session.posargs or ["internlm2", "lora"]
    with plain_errors(session):
        cross_check.with_pip(hf_compat.resolve(model, tasks or "lora"), session.log)


@nox.session(venv_backend="none")
def readme(session: nox.Session) -> None:
    """Bring the README's table, and the output shown in it and in docs/, up to date."""
    options = ("--task=lora,sft,dpo,grpo,deepspeed", "--results=results", "--into=README.md")
    session.run(sys.executable, "-m", "hf_compat", "table", *options, env={"PYTHONPATH": "src"})
    session.run(sys.executable, "tests/manual.py", *session.posargs)


@nox.session(venv_backend="none")
def tests(session: nox.Session) -> None:
    """Run the tests."""
    session.run(sys.executable, "-m", "pytest", *session.posargs)


@nox.session(venv_backend="none")
def bench(session: nox.Session) -> None:
    """Measure the figures in docs/benchmark.md: nox -s bench -- PART..."""
    session.run(sys.executable, "-m", "benchmarks", *session.posargs)


@nox.session(venv_backend="none")
def lint(session: nox.Session) -> None:
    """Check all code with ruff."""
    session.run(sys.executable, "-m", "ruff", "check")
    session.run(sys.executable, "-m", "ruff", "format", "--check")


@nox.session(venv_backend="none")
def types(session: nox.Session) -> None:
    """Check the source with strict mypy."""
    session.run(sys.executable, "-m", "mypy")
