"""Parses a file without its functions' bodies, which are most of it and are seldom needed."""

import ast
import re
import warnings
from functools import cache
from typing import NamedTuple

STRUCTURE = "_import_structure"  # the table of the names that a lazy package offers
_PLAIN = r"[^\n\"'#\\]*"
_STRINGS = "|".join(
    [rf"{q * 3}[^{q}\\]*(?:(?:\\[\s\S]|{q}(?!{q}{q}))[^{q}\\]*)*{q * 3}" for q in "\"'"]
    + [rf"{q}[^{q}\\\n]*(?:\\[\s\S][^{q}\\\n]*)*{q}" for q in "\"'"]
)
# A lone quote matches last, so that a line always matches and the search never backtracks.
_LINE = rf"{_PLAIN}(?:(?:{_STRINGS}|#[^\n]*|\\[\s\S]|[\"']){_PLAIN})*\n"
_DEF = r"(?:async +)?def +"
_OUTSIDE = re.compile(rf"(?:(?![ \t]*{_DEF}){_LINE})*")
_START = re.compile(rf"([ \t]*){_DEF}(\w+)")
_FUNCTION = re.compile(rf"([ \t]*){_LINE}(?:(?=\1[ \t)\]]|[ \t]*[#\n]){_LINE})*")
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Skeleton(NamedTuple):
    tree: ast.Module  # each function in it is a stub on its true line
    functions: dict[int, str]  # by that line, the function's text


def parse(text: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def parse_function(text: str) -> Function | None:
    """A function's text keeps its indentation, since its strings may have less."""
    indented = text[:1] in " \t"
    tree = parse(f"if 1:\n{text}" if indented else f"\n{text}")
    if tree is None or not tree.body:
        return None
    first = tree.body[0]
    node = first.body[0] if isinstance(first, ast.If) else first
    return node if isinstance(node, Function) else None


def skeleton(source: bytes) -> Skeleton | None:
    """None for a file that this Python cannot parse."""
    text = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n") + "\n\n"
    parts, functions, at, line = [], {}, 0, 1
    while True:
        outside = _OUTSIDE.match(text, at)
        assert outside
        parts.append(outside[0])
        line += outside[0].count("\n")
        function = _START.match(text, outside.end())
        if not function:
            break
        functions[line] = body = _function_at(text, outside.end(), function[1])
        lines = body.count("\n")
        parts.append(f"{function[1]}def {function[2]}():0" + "\n" * lines)
        at, line = outside.end() + len(body), line + lines
    if outside.end() == len(text) and (tree := parse("".join(parts))):
        return Skeleton(tree, functions)
    return _from_whole(text)


@cache
def _dedent(indent: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?!{indent}[ \t)\]]|[ \t]*[#\n])")


def _function_at(text: str, start: int, indent: str) -> str:
    """Indentation alone finds the end, far faster, unless a string is still open there."""
    end = _dedent(indent).search(text, start)
    body = text[start : end.end() if end else None]
    if body.count('"""') % 2 or body.count("'''") % 2 or body.endswith("\\\n"):
        exact = _FUNCTION.match(text, start)
        return exact[0] if exact else body
    return body


def _from_whole(text: str) -> Skeleton | None:
    """For a file with a continuation line that is indented less than its function."""
    if not (tree := parse(text)):
        return None
    lines = text.split("\n")
    functions = {
        node.lineno: "\n".join(lines[node.lineno - 1 : node.end_lineno]) + "\n"
        for node in ast.walk(tree)
        if isinstance(node, Function)
    }
    return Skeleton(tree, functions)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for such an expression, and otherwise nothing."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return ""


def strings(node: ast.AST) -> list[str]:
    """The string constants under a node, in the order in which they are written."""
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    return [text for child in ast.iter_child_nodes(node) for text in strings(child)]


def absolute(target: str, package: str) -> str:
    """The module that `target` names, with or without leading dots, in a file of `package`."""
    name = target.lstrip(".")
    if not (level := len(target) - len(name)):
        return target
    return ".".join(filter(None, (package.rsplit(".", level - 1)[0], name)))
