"""setuptools' own files. setup.py is parsed, and never run."""

import ast
import configparser
import re
import warnings
from collections import Counter

from hf_compat.environment import Options, ParsedRequirements, Place
from hf_compat.errors import UsageError
from hf_compat.inputs.requirement_files import requirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import Mentions, canonical
from hf_compat.inputs.requirement_files.pyproject import declared, with_extras
from hf_compat.inputs.text import label

_LIST = r"[\w./-]*requirements[\w./-]*\.txt"
_MOST_STEPS = 100_000


def setup_cfg(into: Collector, text: str, name: str) -> ParsedRequirements:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text, label(name))
    except configparser.Error as error:
        raise UsageError(f"cannot read {label(name)}: {' '.join(str(error).split())}") from error
    mentions = Mentions(text, label(name))
    into.target = into.target.within(parser.get("options", "python_requires", fallback=""))

    def lines(value: str) -> list[str]:
        if not value.startswith("file:"):
            return _split(value if "\n" in value else value.replace(";", "\n"))
        for path in value.removeprefix("file:").split(","):
            requirements.read_option(into, f"-r {path.strip()}", Place(label(name)), name)
        return []

    section = "options.extras_require"
    extras = dict(parser[section]) if section in parser else {}
    is_read = {
        k: not v.startswith("file:") or canonical(k) in into.target.extras
        for k, v in extras.items()
    }
    main = lines(parser.get("options", "install_requires", fallback=""))
    chosen = {key: lines(value) for key, value in extras.items() if is_read[key]}
    project = parser.get("metadata", "name", fallback="")
    into.entries += with_extras(project, main, chosen, mentions, into.target)
    return declared(into, name, Options.named(extras, ()))


def setup_py(into: Collector, text: str, name: str) -> ParsedRequirements:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the file's escapes
            module = _Module(ast.parse(text), label(name))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(label(name), getattr(error, "lineno", None) or 1)
        raise UsageError(f"{place}: not valid Python: {getattr(error, 'msg', error)}") from error
    into.target = into.target.within(module.text("python_requires"))
    main = module.lines(module.arguments.get("install_requires"), "install_requires")
    nodes, extras = module.table(module.arguments.get("extras_require")), dict[str, list[str]]()
    for key, node in nodes.items():
        extra, _, marker = key.partition(":")  # setuptools' older way to write a marker
        try:
            if into.target.meets(marker):
                (extras.setdefault(extra, []) if extra else main).extend(module.lines(node, key))
        except UsageError:
            if not extra or canonical(extra) in into.target.extras:
                raise
    for extra, lines in (("", main), *extras.items()):
        for line in [each for each in lines if each.startswith("-r ")]:
            lines.remove(line)
            if not extra or canonical(extra) in into.target.extras:
                requirements.read_option(into, line, Place(label(name)), name)
    mentions = Mentions(text, label(name))
    into.entries += with_extras(module.text("name"), main, extras, mentions, into.target)
    names = filter(None, (key.partition(":")[0] for key in nodes))
    return declared(into, name, Options.named(names, ()))


def _split(text: str) -> list[str]:
    return [line for _, line in requirements.logical_lines(text)]


class _Module:
    """The literals in a setup.py, also by way of names that are set once and never changed."""

    def __init__(self, tree: ast.Module, file: str) -> None:
        self.file, self.steps = file, 0
        self.arguments: dict[str | None, ast.expr] = {}
        self.names: dict[str, ast.expr] = {}
        self.functions: dict[str, ast.FunctionDef] = {}
        self.opened: dict[str, ast.expr] = {}
        stores = Counter[str]()
        for node in ast.walk(tree):
            match node:
                case ast.FunctionDef(name):
                    self.functions[name] = node
                case ast.withitem(opening, ast.Name(name)):
                    earlier = [self.opened[name]] if name in self.opened else []
                    self.opened[name] = ast.Tuple([*earlier, opening])
                case ast.Call(ast.Name("setup") | ast.Attribute(attr="setup"), keywords=keywords):
                    self.arguments = {each.arg: each.value for each in keywords}
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), value=value
                ):
                    self.names[name] = value or ast.Tuple([])
                case ast.Name(name, ast.Store()):
                    stores[name] += 1
                case ast.Attribute(
                    ast.Name(name), "append" | "extend" | "insert" | "remove" | "pop"
                ):
                    stores[name] += 2
        self.names = {name: node for name, node in self.names.items() if stores[name] == 1}
        for statement in tree.body:  # as in extras["train"] = [...]
            match statement:
                case ast.Assign([ast.Subscript(ast.Name(name), key)], value):
                    if isinstance(table := self.names.get(name), ast.Dict):
                        table.keys.append(key)
                        table.values.append(value)
        if (more := self.arguments.pop(None, None)) and "install_requires" not in self.arguments:
            self.arguments |= {"install_requires": more, **self.table(more)}.items()

    def text(self, argument: str) -> str:
        node = self._named(self.arguments.get(argument))
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""

    def table(self, node: ast.expr | None) -> dict[str, ast.expr]:
        match self._named(node):
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {str(k.value): v for k, v in pairs if isinstance(k, ast.Constant)}
            case ast.Call(ast.Name("dict"), keywords=keywords):
                return {each.arg: each.value for each in keywords if each.arg}
        return {}

    def lines(self, node: ast.expr | None, what: str) -> list[str]:
        try:
            return [] if node is None else self._lines(node)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{Place(self.file, node.lineno if node else 1)}: {what} is computed, and setup.py "
                "is never run. Give -r the file that it reads, or --env an environment."
            ) from error

    def _lines(self, node: ast.expr) -> list[str]:
        self.steps += 1
        match self._named(node) if self.steps < _MOST_STEPS else None:
            case ast.Constant(str(text)):
                return _split(text)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [line for each in items for line in self._lines(each)]
            case ast.Starred(value):
                return self._lines(value)
            case ast.BinOp(left, ast.Add(), right) if not isinstance(
                self._named(left), ast.Constant
            ):
                return self._lines(left) + self._lines(right)
            case ast.Subscript(table, ast.Constant(str(key))) if key in self.table(table):
                return self._lines(self.table(table)[key])
            case ast.Subscript(table, ast.Constant(str(key))) if self._by_name(table):
                return self._looked_up(table, [key])
            case ast.Call(ast.Name(function), keys) if table_of := self._looks_up(function):
                return self._looked_up(table_of, [ast.literal_eval(each) for each in keys])
            case ast.expr() as computed if len(files := self._files(computed, set())) == 1:
                return [f"-r {files.pop()}"]
        raise ValueError

    def _by_name(self, table: ast.expr) -> list[str]:
        """For a dict that is made from one list of requirements: that list."""
        made = self._named(table)
        names = (e for e in ast.walk(made) if isinstance(e, ast.Name)) if made else ()
        lists = [e for e in names if isinstance(self._named(e), ast.List | ast.Tuple)]
        return self._lines(lists[0]) if isinstance(made, ast.DictComp) and len(lists) == 1 else []

    def _looks_up(self, function: str) -> ast.expr | None:
        """The dict in which a function such as deps_list looks up each of its arguments."""
        match self.functions[function].body[-1] if function in self.functions else None:
            case ast.Return(ast.ListComp(ast.Subscript(table))) if self._by_name(table):
                return table
        return None

    def _looked_up(self, table: ast.expr, keys: list[str]) -> list[str]:
        def name_in(line: str) -> str:
            return canonical(re.split(r"[^\w.-]", line)[0])

        lines = {name_in(each): each for each in self._by_name(table)}
        if not all(isinstance(each, str) and name_in(each) in lines for each in keys):
            raise ValueError
        return [lines[name_in(each)] for each in keys]

    def _files(self, node: ast.AST, seen: set[str]) -> set[str]:
        """The lists that an expression reads, by way of any names and functions."""
        found = set()
        for each in ast.walk(node):
            if isinstance(each, ast.Constant) and re.fullmatch(_LIST, str(each.value)):
                found.add(str(each.value))
            elif isinstance(each, ast.Name) and each.id not in seen:
                seen.add(each.id)
                meant = (self.names, self.functions, self.opened)
                for inner in (e[each.id] for e in meant if each.id in e):
                    found |= self._files(inner, seen)
        return found

    def _named(self, node: ast.expr | None) -> ast.expr | None:
        return self.names.get(node.id) if isinstance(node, ast.Name) else node
