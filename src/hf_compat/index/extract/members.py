"""The records of a function or a class, with what its body, decorators and notices say."""

import ast
import re
from collections.abc import Container, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from hf_compat.index.extract.skeleton import Function, dotted, parse, parse_function, strings
from hf_compat.index.records import ATTRIBUTE, VALUE, Names, Record, default_flag

MENTION = re.compile(r"[Dd]eprecat|DEPRECAT|renamed|will be removed")
_NAME = r"[`'\"]+[-~]*([A-Za-z_][\w.]*)(?:\([^`]*?\)|=[^`]*?)?[`'\"]+"
_CODE_WORD = r"([A-Za-z]\w*[._][\w.]*\w|[A-Z][a-z]+[A-Z]\w*)"
_ADVICE = re.compile(
    r"\b(?i:use|using|in favou?r of|replaced (?:by|with)|renamed(?: to)?|moved to|switch to)\s+"
    rf"(?:(?:the|new|argument|parameter|method|class|implementation)\s+)*\[?(?:{_NAME}|{_CODE_WORD})"
)
_WORD = re.compile(rf"{_NAME}|{_CODE_WORD}")
_HEADER_END = re.compile(r":[ \t]*(?:#.*)?\n")
_SELF_SET = re.compile(r"self\.(\w+)(?=(?:, *[\w.*]+)*\)? *(?::[^=\n]+)?=[^=])")
_REGISTERED = re.compile(r"(?:self\.(?:register_\w+|add_module)\(|setattr\(\s*self,)\s*[\"'](\w+)")
_ANY_SET = re.compile(r"setattr(?:__)?\(\s*self,\s*(?![\s\"'])|self\.__dict__(?:\.update|\[| =)")
_WARNING = re.compile(r"^( +)[\w.]*warn\w*\((.*(?:\n\1[ )].*)*)", re.MULTILINE)
_QUOTED = re.compile(r"[\"']([A-Za-z_]\w*)[\"']")
_GLOBAL = re.compile(r"\n\s+global +([\w, ]+)")
_BINDING = {"staticmethod": "static", "classmethod": "classmethod"}
_LONGEST_DEFAULT = 40
# The defaults of other methods, such as each layer's forward, would double the index.
_SET_BY_USERS = re.compile(r"(Config|Arguments|Trainer|TokenizerBase|Dataset|Collator\w*)$")
_PROPERTY = re.compile(r".*property|setter|getter|deleter")


def replacement(notice: str, old: str) -> str:
    said = MENTION.search(notice)
    for advice in _ADVICE.finditer(notice, said.start() if said else 0):
        name = (advice[1] or advice[2]).removeprefix("self.").strip(".")
        if name != old and name not in ("True", "False", "None"):
            return name
    return ""


def subject(notice: str, candidates: Container[str]) -> str:
    """The first of the candidates that is named before the word "deprecated"."""
    said = MENTION.search(notice)
    for word in _WORD.finditer(notice, 0, said.start() if said else 0):
        is_of_a_value = notice.endswith("` for ", 0, word.start())  # "using `X` for `name` is ..."
        if (name := (word[1] or word[2]).rpartition(".")[2]) in candidates and not is_of_a_value:
            return name
    return ""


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


def _literal(node: ast.AST | None) -> str | None:
    is_literal = isinstance(node, ast.Constant) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
    )
    source = ast.unparse(node) if node and is_literal else None
    return source if source and len(source) <= _LONGEST_DEFAULT else None


def _defaults(arguments: ast.arguments) -> Iterator[str]:
    positional = [*arguments.posonlyargs, *arguments.args][::-1]
    pairs = (
        *zip(positional, arguments.defaults[::-1], strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    )
    return (default_flag(e, each.arg) for each, node in pairs if (e := _literal(node)))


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
def read_function(text: str, with_calls: bool = False, with_defaults: bool = False) -> Facts:
    header, body = parse_header(text)
    if not header:
        return Facts("?", ())
    parameters, returns = parameters_of(header.args), _returned_class(header)
    flags = [f"returns={returns}"] if returns else []
    if with_defaults and re.match(r"__init__$|__call__$|[^_]", header.name):
        flags += _defaults(header.args)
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
        if MENTION.search(call[2]) and (tree := parse(f"f({call[2]}")):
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


def _decorators(node: Function | ast.ClassDef, name: str) -> list[str]:
    """Others are kept by name, as `by=`: whoever looks one up decides whether to trust it."""
    flags = []
    for decorator in node.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else None
        called = dotted(call.func if call else decorator).rpartition(".")[2]
        options = {each.arg: each.value for each in call.keywords} if call else {}
        if called in _BINDING:
            flags.append(_BINDING[called])
        elif _PROPERTY.fullmatch(called):
            flags.append("property")
        elif called == "dataclass":
            flags.append("dataclass")
            flags += [key for key in ("kw_only",) if _is(options.get(key), True)]
            flags += ["no_init"] if _is(options.get("init"), False) else []
        elif call and called.endswith("deprecate_kwarg"):
            old = text_of(options.get("old_name") or (call.args or [call])[0])
            new = options.get("new_name") or (call.args[2] if len(call.args) > 2 else None)
            flags += [f"accepts={old}", f"renamed={old}>{text_of(new) if new else ''}"]
        elif call and "deprecate" in called and re.search("arg|param", called):
            olds = [each for each in strings(call) if each.isidentifier()]
            flags += [f"accepts={old}" for old in olds] + [f"by={called}"]
        elif "deprecate" in called and "arg" not in called:
            flags.append(f"deprecated={replacement(text_of(decorator), name)}")
        else:
            flags.append(f"by={called or '?'}")
    return ["".join(flag.split()) for flag in flags]


def _is(node: ast.AST | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def function_record(node: Function, facts: Facts) -> Record:
    flags = [*_decorators(node, node.name), *facts.flags]
    for text, always in facts.notices:
        if old := subject(text, re.findall(r"\w+", facts.parameters)):
            flags.append(f"renamed={old}>{replacement(text, old)}")
        elif always:
            flags.append(f"deprecated={replacement(text, node.name)}")
    return Record("function", facts.parameters, " ".join(dict.fromkeys(flags)))


def targets(node: ast.AST) -> list[str]:
    """The names that an assignment to this expression binds."""
    if isinstance(node, ast.Tuple | ast.List):
        return [name for each in node.elts for name in targets(each)]
    if isinstance(node, ast.Starred):
        return targets(node.value)
    return [node.id] if isinstance(node, ast.Name) else []


class ClassReader:
    def __init__(self, node: ast.ClassDef, texts: dict[int, str], subclassed: tuple[str, ...]):
        self._node, self._texts, self._subclassed = node, texts, subclassed
        self._members: Names = {}
        self._fields: list[str] = []
        self._flags = _decorators(node, node.name)
        self._facts: list[Facts] = []

    def read(self) -> Names:
        """The class under its name, and its members under `Class.member`."""
        node, members = self._node, self._members
        self._block(node.body, conditional=False)
        for facts in self._facts:
            for name in facts.attributes:
                if name == "*":
                    self._flags.append("open")
                else:
                    members.setdefault(name, ATTRIBUTE)
            for text, _ in facts.notices:
                old = subject(text, members)
                if (
                    old
                    and members[old].kind != "function"
                    and not members[old].values("deprecated")
                ):
                    new = replacement(text, old)
                    members[old] = members[old].flagged(f"deprecated={new}")
        if "__init__" in members:
            self._flags += [f"deprecated={new}" for new in members["__init__"].values("deprecated")]
        for keyword in node.keywords:
            if keyword.arg == "metaclass":
                self._flags.append(f"meta={dotted(keyword.value).rpartition('.')[2]}")
        if self._fields:
            self._flags.append(f"fields={','.join(self._fields)}")
        bases = [each.value if isinstance(each, ast.Subscript) else each for each in node.bases]
        record = Record("class", ",".join(dotted(each) or "?" for each in bases))
        names = {f"{node.name}.{name}": member for name, member in members.items()}
        return {node.name: record.flagged(*self._flags), **names}

    def _block(self, body: list[ast.stmt], conditional: bool) -> None:
        members = self._members
        for node in body:
            if isinstance(node, Function):
                with_calls = any(fnmatchcase(self._node.name, each) for each in self._subclassed)
                is_for_users = bool(_SET_BY_USERS.search(self._node.name))
                facts = read_function(self._texts[node.lineno], with_calls, is_for_users)
                self._facts.append(facts)
                record, earlier = function_record(node, facts), members.get(node.name)
                if earlier and earlier.has("property") and record.has("property"):
                    continue
                members[node.name] = VALUE if conditional and earlier else record
            elif isinstance(node, ast.ClassDef):
                members.update(ClassReader(node, self._texts, self._subclassed).read())
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                self._field(node.target.id, node)
            elif isinstance(node, ast.Assign):
                members.update({name: VALUE for each in node.targets for name in targets(each)})
            elif isinstance(node, ast.Import | ast.ImportFrom):
                members.update({each.asname or each.name: VALUE for each in node.names})
            elif isinstance(node, ast.If | ast.Try | ast.With | ast.For):
                for part in (node, *getattr(node, "handlers", ())):
                    self._block([*part.body, *getattr(part, "orelse", ())], conditional=True)

    def _field(self, name: str, node: ast.AnnAssign) -> None:
        """Written as a parameter is, after `*` if keyword-only and `-` if no parameter at all."""
        value, annotation = node.value, node.annotation
        kind = dotted(annotation.value if isinstance(annotation, ast.Subscript) else annotation)
        if kind.endswith("KW_ONLY"):
            self._fields.append("*")
            return
        record, mark, default = VALUE if value else ATTRIBUTE, "", value is not None
        literal = _literal(value)
        if isinstance(value, ast.Call) and dotted(value.func).lower().endswith("field"):
            options = {each.arg: each.value for each in value.keywords}
            default = bool({"default", "default_factory"} & set(options) or value.args)
            mark = (
                "-" if _is(options.get("init"), False) else "*" * _is(options.get("kw_only"), True)
            )
            record = VALUE if "default" in options else ATTRIBUTE
            literal = _literal(options.get("default"))
            help_text = text_of(options["metadata"]) if "metadata" in options else ""
            if MENTION.search(help_text):
                record = record.flagged(f"deprecated={replacement(help_text, name)}")
        self._members[name] = record.flagged(default_flag(literal)) if literal else record
        self._fields.append(f"{'-' if kind.endswith('ClassVar') else mark}{name}{'=' * default}")
