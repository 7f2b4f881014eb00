"""The names that one file defines. It depends on the text alone, so each is read once."""

import ast
import re

from msgspec import Struct

from hf_compat.index.extract.members import ClassReader, function_record, read_function, targets
from hf_compat.index.extract.skeleton import (
    STRUCTURE,
    Function,
    dotted,
    parse_function,
    skeleton,
    strings,
)
from hf_compat.index.records import VALUE, Names, Record

REVISION = 7  # raise it when outlines change, so that cached ones are read again
_WRITES_GLOBALS = re.compile(
    r"(?:globals|\nvars|\nlocals)\(\)(?:\.update|\.setdefault|\[[^\n]*\] *=[^=])"
    r"|setattr\(\s*(?:sys\.modules\[|\w*(?:this|current)_?mod)|\n *exec\(|[(,] *globals\(\) *[,)]"
    r"|sys\.modules\[__name__\](?:\.__class__)? *=[^=]"
)
_HARMLESS = re.compile(r"LazyModule|__file__|^ *#")
_ADDS_MODULES = re.compile(r"sys\.modules(?:\[(?!__name__\])[^\n]*\] *=[^=]|\.setdefault|\.update)")
_ADDS_ANY_MODULE = re.compile(r"\n *__path__(?: *=|\.)")
_EXPORTS_MORE = re.compile(r"\n +__all__\.(?:append|extend)\(\w")
_SETS_EXPORT = re.compile(r"setattr\(\w+, ([\w.]+), .*\n +__all__\.append\(\1\)")
_ENDING = re.compile(r"\bname\.endswith\(\"(\w+)\"\)")
_WORD = re.compile(r"[\"']\.?(?:\w+\.)*([A-Za-z_]\w*)[\"']|\{__name__\}\.(\w+)")


class Outline(Struct, array_like=True):
    names: Names = {}  # an alias's module may still be relative
    stars: list[str] = []  # the modules of `from ... import *`
    exports: list[str] | None = None  # the names in `__all__`
    more_exports: bool = False  # `__all__` is partly computed
    open: bool = False  # it may have any other name
    mentions: list[str] = []  # names that its `__getattr__` or `sys.modules` tricks may give
    gathers: bool = False  # a lazy package that offers each `__all__` below it
    any_module: bool = False  # it may have submodules that are not its files
    finder: bool = False  # it installs an import hook, which may serve modules deep below it
    lazy: bool = False  # a lazy module takes its place
    endings: list[str] = []  # of the names for which the lazy module that it defines has a fallback
    assigns: list[tuple[str, str]] = []  # an import, and the attribute that the file sets on it


def outline(source: bytes, subclassed: tuple[str, ...], tables: tuple[str, ...]) -> Outline:
    """`subclassed` matches the classes whose calls on self are kept; `tables` keep keys."""
    parsed = skeleton(source)
    if parsed is None:
        return Outline(open=True)
    reader = _Reader(parsed.functions, subclassed, tables)
    try:
        reader.block(parsed.tree.body, conditional=False)
    except RecursionError:
        return Outline(open=True)
    return reader.finish(source.decode(errors="replace"), parsed.tree)


class _Reader:
    def __init__(self, texts: dict[int, str], subclassed: tuple[str, ...], tables: tuple[str, ...]):
        self._texts, self._subclassed, self._tables = texts, subclassed, tables
        self._found = Outline()
        self._lazy: Names = {}  # from an import structure
        self._typed = Outline()  # under TYPE_CHECKING
        self._replaced = False  # by a lazy module, in sys.modules
        self._computed = False  # part of the import structure is not literal
        self._listed_writes = 0  # writes to globals() of names in a literal list

    def block(self, body: list[ast.stmt], conditional: bool) -> None:
        for node in body:
            self._statement(node, conditional)

    def _bind(self, name: str, record: Record, conditional: bool) -> None:
        names = self._found.names
        earlier = names.get(name)
        if conditional and earlier and earlier != record and earlier.kind != "value":
            # A fallback such as `X = None` leaves the real definition standing.
            record = earlier if record.kind == "value" else VALUE
        if earlier and earlier.kind == "class" and record is not earlier:
            for member in [each for each in names if each.startswith(f"{name}.")]:
                del names[member]
        names[name] = record

    def _statement(self, node: ast.stmt, conditional: bool) -> None:
        found = self._found
        if isinstance(node, Function):
            facts = read_function(self._texts[node.lineno])
            self._bind(node.name, function_record(node, facts), conditional)
            for name in facts.globals:
                found.names.setdefault(name, VALUE)
        elif isinstance(node, ast.ClassDef):
            names = ClassReader(node, self._texts, self._subclassed).read()
            self._bind(node.name, names[node.name], conditional)
            if node.name.endswith("LazyModule"):
                hooks = [e for e in node.body if getattr(e, "name", "") == "__getattr__"]
                texts = "".join(self._texts.get(each.lineno, "") for each in hooks)
                found.endings = sorted(set(_ENDING.findall(texts)))
            if found.names[node.name].kind == "class":
                found.names.update(names)
        elif isinstance(node, ast.Import):
            for each in node.names:
                root = each.name.partition(".")[0]
                target = Record("alias", each.name if each.asname else root)
                self._bind(each.asname or root, target, conditional)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            for each in node.names:
                if each.name == "*":
                    found.stars.append(module)
                else:
                    target = Record("alias", f"{module}:{each.name}")
                    self._bind(each.asname or each.name, target, conditional)
        elif isinstance(node, ast.Assign):
            for each_target in node.targets:
                self._assign(each_target, node.value, conditional)
        elif isinstance(node, ast.AnnAssign | ast.AugAssign) and node.value:
            self._assign(node.target, node.value, conditional or isinstance(node, ast.AugAssign))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self._call(node.value)
        elif isinstance(node, ast.Delete) and not conditional:
            for name in (name for each in node.targets for name in targets(each)):
                found.names.pop(name, None)
        elif isinstance(node, ast.If):
            self._branch(node, conditional)
        else:
            self._compound(node)

    def _branch(self, node: ast.If, conditional: bool) -> None:
        first = node.test.values[0] if isinstance(node.test, ast.BoolOp) else node.test
        if dotted(first).endswith("TYPE_CHECKING") and (first is node.test or node.orelse):
            self._found, running = self._typed, self._found
            self.block(node.body, conditional=True)
            self._found = running
            self.block(node.orelse, conditional)
        elif isinstance(first, ast.Compare) and strings(first) == ["__main__"]:
            self.block(node.orelse, conditional)
        else:
            self.block(node.body + node.orelse, conditional=True)

    def _compound(self, node: ast.stmt) -> None:
        bound = [each.optional_vars for each in getattr(node, "items", ()) if each.optional_vars]
        if isinstance(node, ast.For):
            bound.append(node.target)
            if isinstance(node.iter, ast.List | ast.Tuple):
                self._listed_writes += len(_WRITES_GLOBALS.findall(ast.unparse(node)))
        for name in (name for each in bound for name in targets(each)):
            self._bind(name, VALUE, conditional=True)
        for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                self.block(getattr(part, field, []), conditional=True)

    def _assign(self, target: ast.expr, value: ast.expr, conditional: bool) -> None:
        name, names = dotted(target), self._found.names
        if isinstance(value, ast.Call) and dotted(value.func).endswith("LazyModule"):
            self._replaced |= isinstance(target, ast.Subscript)
        if isinstance(value, ast.Call) and any(
            isinstance(each, ast.Call) and dotted(each.func) == "define_import_structure"
            for each in (value, *value.args)
        ):
            self._found.gathers = True
        elif name == "__all__":
            self._export(value)
        elif name == STRUCTURE:
            self._structure(value)
        elif isinstance(target, ast.Subscript) and dotted(target.value) == STRUCTURE:
            self._offer(target.slice, value)
        elif name in self._tables:
            self._keys(name, value)
        if "." in name and names.get(name.rpartition(".")[0], VALUE).kind == "class":
            names[name] = VALUE
        owner, _, attribute = name.partition(".")
        if attribute and names.get(owner, VALUE).kind == "alias":
            self._found.assigns.append((names[owner].detail, attribute))
        source = dotted(value)
        is_alias = name and source and source.partition(".")[0] != name
        for each in targets(target):
            self._bind(each, Record("alias", f":{source}") if is_alias else VALUE, conditional)

    def _call(self, call: ast.Call) -> None:
        if not call.args:
            return
        first, names = call.args[0], self._found.names
        if dotted(call.func) == "setattr" and names.get(dotted(first), VALUE).kind == "class":
            names[dotted(first)] = names[dotted(first)].flagged("open")
        if not isinstance(call.func, ast.Attribute) or call.func.attr == "remove":
            return
        owner = call.func.value
        if dotted(owner) == "__all__":
            self._export(first)
        elif dotted(owner) == STRUCTURE and call.func.attr == "setdefault":
            if ast.unparse(call.args[-1]) not in ("set()", "[]"):
                self._offer(first, call.args[-1])
        elif dotted(owner) == STRUCTURE:
            self._structure(first)
        elif dotted(owner) in self._tables:
            self._keys(dotted(owner), call)
        elif isinstance(owner, ast.Subscript) and dotted(owner.value) == STRUCTURE:
            self._offer(owner.slice, first)

    def _export(self, value: ast.expr) -> None:
        self._found.exports = [*(self._found.exports or ()), *strings(value)]
        self._found.more_exports |= not _is_literal(value)

    def _structure(self, value: ast.expr) -> None:
        if not isinstance(value, ast.Dict):
            self._computed |= f"{STRUCTURE}.items()" not in ast.unparse(value)
            return
        for key, names in zip(value.keys, value.values, strict=True):
            self._offer(key or names, names)

    def _offer(self, key: ast.expr, names: ast.expr) -> None:
        module = "".join(strings(key))
        if "dummy" in module:  # stand-ins for the same names, where a backend is missing
            return
        if not _is_literal(names) or not isinstance(key, ast.Constant):
            self._computed = True
            return
        self._lazy.update({name: Record("alias", f".{module}:{name}") for name in strings(names)})

    def _keys(self, table: str, value: ast.expr) -> None:
        for node in ast.walk(value):
            pair = node.elts[:1] if isinstance(node, ast.Tuple) else []
            for key in node.keys if isinstance(node, ast.Dict) else pair:
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    self._found.names[f"{table}[{key.value}]"] = VALUE

    def finish(self, text: str, tree: ast.Module) -> Outline:
        found = self._found
        writes = 0
        for sign in ("globals()", "sys.modules", "_module, ", " exec(", "\nlocals()"):
            if sign in text:
                lines = [each for each in text.split("\n") if sign.strip() in each]
                plain = [each for each in lines if not _HARMLESS.search(each)]
                writes += len(_WRITES_GLOBALS.findall("\n" + "\n".join(plain)))
        if "__all__." in text and _EXPORTS_MORE.search(text):
            found.more_exports = True
            writes += bool(_SETS_EXPORT.search(text))
        hooked = "__getattr__" in found.names
        if self._replaced and (self._lazy or found.gathers):
            found.names = {name: each for name, each in found.names.items() if name[:2] == "__"}
            found.names.update(self._lazy)
            found.open, found.lazy = self._computed, True
            if _ADDS_MODULES.search(text):  # what it sets on itself are those modules' old names
                writes -= text.count("setattr(sys.modules[__name__]")
        elif self._replaced or hooked:
            found.names = {**self._typed.names, **self._lazy, **found.names}
            found.stars += self._typed.stars
            found.open = self._replaced or not self._refuses_others(tree)
        # A `__getattr__` that is known to refuse other names may well cache in globals().
        cached = sum(
            len(_WRITES_GLOBALS.findall(each)) for each in self._hooks() if hooked and writes
        )
        found.open |= writes > self._listed_writes + cached
        found.finder = "sys.meta_path." in text
        adds_modules = found.finder or ("sys.modules" in text and _ADDS_MODULES.search(text))
        if hooked or self._listed_writes or adds_modules:
            words = {plain or suffix for plain, suffix in _WORD.findall(text)}
            found.mentions = sorted(words - set(found.names))
        found.any_module = "__path__" in text and bool(_ADDS_ANY_MODULE.search(text))
        return found

    def _hooks(self) -> list[str]:
        return [
            text for text in self._texts.values() if re.match(r" *def __getattr__\(\w+[:)]", text)
        ]

    def _refuses_others(self, tree: ast.Module) -> bool:
        """Whether `__getattr__` ends by raising, having tried only names that the file spells."""
        texts = self._hooks() or [
            each for each in self._texts.values() if "def __getattr__" in each
        ]
        outer = parse_function(texts[-1]) if texts else None
        hooks = [
            node
            for node in ast.walk(outer or tree)
            if isinstance(node, Function) and node.name == "__getattr__"
        ]
        if (
            not outer
            or not hooks
            or re.search(r"hasattr\(| in \S*__dict__|dir\(", ast.unparse(hooks[0]))
        ):
            return False
        last = hooks[0].body[-1]
        while isinstance(last, ast.If) and last.orelse:
            last = last.orelse[-1]
        delegates = any(
            isinstance(each, ast.Try | ast.Assign) and "getattr(" in ast.unparse(each)
            for each in hooks[0].body
        )
        return isinstance(last, ast.Raise) and not delegates


def _is_literal(node: ast.expr) -> bool:
    items = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]
    return all(isinstance(each, ast.Constant) for each in items)
