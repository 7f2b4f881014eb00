"""Tells an `except` block that does the work another way from one that only gives up."""

import ast
import re
from collections.abc import Callable, Iterator

from hf_compat.scripts.reader.values import Function, Value

LookUp = Callable[[str], Value | None]
_EXITS = ("exit", "quit", "_exit", "abort")
_REPORTS = re.compile(
    r"print|log|warn|traceback|stderr|stdout|format_exc|\.(error|exception|critical|info|debug)$"
    r"|clean|close|destroy|finish|flush|collect|empty_cache|barrier|sleep|notify|alert",
    re.IGNORECASE,
)
_THE_WORK = re.compile(r"^[A-Z]|train|^(main|run|fit|from_pretrained)$")


def succeeds(node: ast.stmt) -> bool:
    """Whether it ends the program with exit code 0."""
    match node:
        case ast.Expr(ast.Call(function, codes)) | ast.Raise(ast.Call(function, codes)):
            is_zero = all(type(each) is ast.Constant and not each.value for each in codes)
            return is_zero and _name(function) in ("exit", "quit", "_exit", "SystemExit")
    return False


def exits(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(function)):
            return _name(function) in _EXITS or ast.unparse(function).endswith("parser.error")
    return type(node) is ast.Raise


def is_fallback(handler: ast.ExceptHandler, tried: list[ast.stmt], look_up: LookUp) -> bool:
    """Whether the program does without what failed, or gets it another way."""
    leaves = any(isinstance(e, ast.Return | ast.Continue | ast.Break) for e in ast.walk(handler))
    if _gives_up(handler.body[-1], look_up) and not leaves:
        return False
    if any(_does_work(each, look_up) for each in _simple_statements(handler.body)):
        return True
    statements = list(_simple_statements(tried))
    if all(_is_optional(each, look_up) for each in statements):
        return True
    # Whoever names the error and goes on in silence expects it.
    is_broad = handler.type is None or _name(handler.type) in ("Exception", "BaseException")
    if is_broad or not all(_is_silent(each) for each in _simple_statements(handler.body)):
        return False
    return not any("train" in _name(e.func) for each in statements for e in _calls(each))


def _gives_up(last: ast.stmt, look_up: LookUp) -> bool:
    """Also through a helper of the user's own, such as `die("...")`."""
    match last:
        case ast.Expr(ast.Call(ast.Name(name))) if type(helper := look_up(name)) is Function:
            return type(helper.node) is ast.FunctionDef and exits(helper.node.body[-1])
    return exits(last)


def _does_work(node: ast.stmt, look_up: LookUp) -> bool:
    match node:
        case ast.Expr(ast.Call(function)):
            return not (_REPORTS.search(ast.unparse(function)) or _gives_up(node, look_up))
        case ast.Return(ast.Constant(value)):
            return not (value is None or type(value) is int)  # such as an exit code
        case ast.Return(value):
            return value is not None
        case ast.Assign(targets):
            return not re.search(r"error|message|msg|code|status", ast.unparse(targets[0]))
    return not (_is_silent(node) or type(node) is ast.Expr)


def _is_silent(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Continue() | ast.Break() | ast.Raise() | ast.Expr(ast.Constant()):
            return True
        case ast.Return(None | ast.Constant(None)):
            return True
    return False


def _is_optional(node: ast.stmt, look_up: LookUp) -> bool:
    """An import, a new value for a name that has one, or a call that only adjusts something."""
    match node:
        case ast.Assign(targets):
            names = (each.id for each in targets if type(each) is ast.Name)
            return not any(_calls(node)) or all(look_up(each) is not None for each in names)
        case ast.Expr() | ast.Return():
            return not any(_THE_WORK.search(_name(each.func)) for each in _calls(node))
    return True


def _calls(node: ast.stmt) -> Iterator[ast.Call]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Call))


def _simple_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.For | ast.While | ast.With):
            yield from _simple_statements([*node.body, *getattr(node, "orelse", ())])
        else:
            yield node


def _name(node: ast.expr) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")
