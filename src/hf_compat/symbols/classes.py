"""The records of a function or a class, with what its decorators and notices say."""

import ast
import re
from fnmatch import fnmatchcase

from hf_compat.symbols import notices
from hf_compat.symbols.functions import Facts, read_function, text_of
from hf_compat.symbols.records import ATTRIBUTE, VALUE, Names, Record
from hf_compat.symbols.skeleton import Function, dotted, strings

_BINDING = {"staticmethod": "static", "classmethod": "classmethod"}
_PROPERTY = re.compile(r".*property|setter|getter|deleter")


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
            flags.append(f"deprecated={notices.replacement(text_of(decorator), name)}")
        else:
            flags.append(f"by={called or '?'}")
    return ["".join(flag.split()) for flag in flags]


def _is(node: ast.AST | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def function_record(node: Function, facts: Facts) -> Record:
    flags = [*_decorators(node, node.name), *facts.flags]
    for text, always in facts.notices:
        if old := notices.subject(text, re.findall(r"\w+", facts.parameters)):
            flags.append(f"renamed={old}>{notices.replacement(text, old)}")
        elif always:
            flags.append(f"deprecated={notices.replacement(text, node.name)}")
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
                old = notices.subject(text, members)
                if old and members[old].kind != "function" and not members[old].flags:
                    new = notices.replacement(text, old)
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
                facts = read_function(self._texts[node.lineno], with_calls)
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
        if isinstance(value, ast.Call) and dotted(value.func).lower().endswith("field"):
            options = {each.arg: each.value for each in value.keywords}
            default = bool({"default", "default_factory"} & set(options) or value.args)
            mark = (
                "-" if _is(options.get("init"), False) else "*" * _is(options.get("kw_only"), True)
            )
            record = VALUE if "default" in options else ATTRIBUTE
            help_text = text_of(options["metadata"]) if "metadata" in options else ""
            if notices.MENTION.search(help_text):
                record = record.flagged(f"deprecated={notices.replacement(help_text, name)}")
        self._members[name] = record
        self._fields.append(f"{'-' if kind.endswith('ClassVar') else mark}{name}{'=' * default}")
