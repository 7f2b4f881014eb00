"""What the index keeps of one function, from its text."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from hf_compat.symbols import notices
from hf_compat.symbols.skeleton import Function, dotted, parse, parse_function, strings

_HEADER_END = re.compile(r":[ \t]*(?:#.*)?\n")
_SELF_SET = re.compile(r"self\.(\w+)(?=(?:, *[\w.*]+)*\)? *(?::[^=\n]+)?=[^=])")
_REGISTERED = re.compile(r"(?:self\.(?:register_\w+|add_module)\(|setattr\(\s*self,)\s*[\"'](\w+)")
_ANY_SET = re.compile(r"setattr(?:__)?\(\s*self,\s*(?![\s\"'])|self\.__dict__(?:\.update|\[| =)")
_WARNING = re.compile(r"^( +)[\w.]*warn\w*\((.*(?:\n\1[ )].*)*)", re.MULTILINE)
_QUOTED = re.compile(r"[\"']([A-Za-z_]\w*)[\"']")
_GLOBAL = re.compile(r"\n\s+global +([\w, ]+)")


class Facts(NamedTuple):
    parameters: str  # as in `self,a,b=,*,c=,**kwargs`, or `?`
    flags: tuple[str, ...]
    attributes: tuple[str, ...] = ()  # those that it sets on self; `*` if it computes names
    globals: tuple[str, ...] = ()
    notices: tuple[tuple[str, bool], ...] = ()  # each with whether every call gives it


def parameters_of(arguments: ast.arguments) -> str:
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    names = [each.arg + ("=" if at >= required else "") for at, each in enumerate(positional)]
    if arguments.posonlyargs:
        names.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        names.append(f"*{arguments.vararg.arg if arguments.vararg else ''}")
    for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        names.append(each.arg + ("=" if default is not None else ""))
    if arguments.kwarg:
        names.append(f"**{arguments.kwarg.arg}")
    return ",".join(names)


_parse_stub = lru_cache(20_000)(parse_function)


def parse_header(text: str) -> tuple[Function | None, str]:
    """A function's parameters, parsed, and its body as text."""
    for end in _HEADER_END.finditer(text):
        if header := _parse_stub(f"{text[: end.start()]}:0"):
            return header, text[end.end() :]
    return _parse_stub(text), ""


def _returned_class(node: Function) -> str:
    quoted = node.returns.value if isinstance(node.returns, ast.Constant) else None
    name = quoted if isinstance(quoted, str) else dotted(node.returns or node)
    return name if re.fullmatch(r"(\w+\.)*[A-Z]\w+", name) and name != "Any" else ""


@lru_cache(60_000)
def read_function(text: str, with_calls: bool = False) -> Facts:
    header, body = parse_header(text)
    if not header:
        return Facts("?", ())
    parameters, returns = parameters_of(header.args), _returned_class(header)
    flags = [f"returns={returns}"] if returns else []
    if body.lstrip().startswith(('"""', 'r"""')):
        body = body.split('"""', 2)[-1]
    if body.lstrip().startswith("raise "):
        flags.append("raises")
    rest = parameters.partition("**")[2]
    if rest and body.count(rest) == 1 and _forwards(body, rest):
        flags.append("forwards")
    if rest and f"{rest}.pop(" in body and re.match(r" *def (from_|_get_config)", text):
        flags.append(f"mentions={','.join(_taken(body, rest))}")
    attributes = _SELF_SET.findall(body)
    if "register_" in body or "setattr" in body or "add_module" in body or "__dict__" in body:
        attributes += _REGISTERED.findall(body) + (["*"] if _sets_any(body) else [])
    declared = " ".join(_GLOBAL.findall(f"\n{body}")) if "global " in body else ""
    warned = "warn" in body and ("eprecat" in body or "renamed" in body or "be removed" in body)
    if with_calls and (node := parse_function(text)):
        flags += dict.fromkeys(_self_calls(node.body, sure=True))
    return Facts(
        parameters,
        tuple(flags),
        tuple(dict.fromkeys(attributes)),
        tuple(declared.replace(",", " ").split()),
        tuple(_notices(body)) if warned else (),
    )


def _sets_any(body: str) -> bool:
    """A computed name that the function also reads is one that the instance had already."""
    for name in re.findall(r"getattr\(self, (\w+)\)", body):
        body = body.replace(f"setattr(self, {name},", "")
    return bool(_ANY_SET.search(body))


def _taken(body: str, rest: str) -> list[str]:
    """The keywords that it takes out of **kwargs, by name or through a literal list."""
    quoted = r"[\"']\w+[\"']"
    listed = rf"(?<![\w\])])[\[(](?:\s*{quoted},?)+\s*[\])]"
    ways = rf"{rest}\.(?:pop|get)\(\s*{quoted}|{quoted} in {rest}\b|{listed}"
    return sorted(set(_QUOTED.findall(" ".join(re.findall(ways, body)))))


def _forwards(body: str, rest: str) -> bool:
    return bool(re.search(rf"super\([^()]*\)\.__init__\((?:[^()]|\([^()]*\))*\*\*{rest}\b", body))


def text_of(node: ast.AST) -> str:
    return "".join(strings(node))


def _notices(body: str) -> Iterator[tuple[str, bool]]:
    outermost = re.search(r"\n( +)\S", f"\n{body}")
    for call in _WARNING.finditer(body):
        if notices.MENTION.search(call[2]) and (tree := parse(f"f({call[2]}")):
            yield text_of(tree), bool(outermost and call[1] == outermost[1])


def _self_calls(nodes: Iterable[ast.AST], sure: bool) -> Iterator[str]:
    """As `calls=method/2/key,word/sure`. A count of `*` means that arguments are unpacked."""
    for node in nodes:
        if isinstance(node, ast.Call) and re.fullmatch(r"self\.\w+", name := dotted(node.func)):
            unpacks = any(isinstance(each, ast.Starred) for each in node.args)
            keywords = ",".join(each.arg or "**" for each in node.keywords)
            count = "*" if unpacks else len(node.args)
            yield f"calls={name[5:]}/{count}/{keywords}/{'sure' if sure else 'guarded'}"
        if isinstance(node, ast.If | ast.IfExp):
            yield from _self_calls([node.test], sure)
            branches = [each for each in ast.iter_child_nodes(node) if each is not node.test]
            yield from _self_calls(branches, False)
        else:
            certain = sure and not isinstance(node, ast.ExceptHandler | ast.Lambda | Function)
            yield from _self_calls(list(ast.iter_child_nodes(node)), certain)
