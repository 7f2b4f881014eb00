"""Which of a project's files are there to be run."""

import ast
import os
import re
from collections.abc import Sequence

from hf_compat.scripts.reader.values import Module

_SETTING_UP = ("logg", "warnings", "sys.path", "environ", "register", "seed", "load_dotenv")
ASIDE = re.compile(
    r"(^|/)(tests?|docs?|third[_-]?party|3rd[_-]?party|_?vendor(ed)?|externals?|legacy|deprecated"
    r"|archived?)/|(^|/)(test_[^/]*|[^/]*_test|conftest|setup|noxfile)\.py$",
    re.IGNORECASE,
)


def does_something(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"))) | ast.For() | ast.While():
            return True
        case ast.Expr(ast.Call(function)):
            return not _sets_up(function)
        case ast.If(_, body) | ast.With(_, body) | ast.Try(body):
            return any(map(does_something, body))
    return False


def computes(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(_, ast.Call(function)):
            return not _sets_up(function)
    return False


def _sets_up(function: ast.expr) -> bool:
    return any(word in ast.unparse(function).lower() for word in _SETTING_UP)


def is_aside(module: Module, root: str) -> bool:
    """Tests, documentation and other people's code are not what the project trains with."""
    return bool(ASIDE.search(os.path.relpath(module.path, root).replace(os.sep, "/")))


def among(modules: Sequence[Module], root: str) -> list[Module]:
    """The scripts and notebooks. A project that has none is a library, and all of it counts."""
    own = [each for each in modules if not is_aside(each, root)]
    return [e for e in own if e.is_script or (e.computes and _stands_alone(e))] or own


def _stands_alone(module: Module) -> bool:
    in_package = os.path.exists(os.path.join(os.path.dirname(module.path), "__init__.py"))
    return not (module.is_imported or in_package)
