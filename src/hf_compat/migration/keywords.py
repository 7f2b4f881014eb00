"""The rewrites that matrix/renames.toml declares for a keyword: in a call, a config or a flag."""

import ast
import json
import re
import shlex

from msgspec.structs import replace

from hf_compat.catalog.renames import Keyword
from hf_compat.migration.calls import Calls
from hf_compat.scripts.edits import Change, Editor
from hf_compat.scripts.reader.uses import Place


def in_call(calls: Calls, call: ast.Call, given: ast.keyword, rule: Keyword) -> list[Change]:
    value = given.value
    has_effects = any(isinstance(each, ast.Call) for each in ast.walk(value))
    if rule.is_dropped(ast.unparse(value)) and not has_effects:
        return calls.without(call, given)
    if not (rule.new and calls.tree.evidently_lacks(call, (rule.new,))):
        return []
    if isinstance(value, ast.Constant):
        spelt = [_as_python(each) for each in rule.new_values(str(value.value))]
    elif isinstance(value, ast.Name | ast.Attribute) and rule.values.keys() == {"true", "false"}:
        yes, no = (_as_python(rule.new_values(each)[0]) for each in ("true", "false"))
        spelt = [f"{yes} if {calls.source(value)} else {no}"]
    else:
        return []
    return calls.replaced(given, f"{rule.new}={spelt[0]}") if spelt else []


def _as_python(value: object) -> str:
    return repr(value).replace("'", '"')


def in_config(editor: Editor, place: Place, name: str, rule: Keyword) -> list[Change]:
    """Only a key that has a line to itself."""
    line = editor.line(place)
    found = re.fullmatch(
        rf"""\s*(?:({name}): *([^\s#&*|>{{\[]+)\s*(?:#.*)?|"({name})": *([^,\s]+),\s*)""", line
    )
    if not found:
        return []
    key, value = (1, 2) if found[1] else (3, 4)
    if rule.is_dropped(found[value]):
        return [Change(replace(place, column=0), len(line.encode()), "")]
    return [
        Change(replace(place, column=found.start(at)), len(found[at].encode()), text)
        for each in rule.new_values(found[value])
        for at, text in ((key, rule.new), (value, json.dumps(each)))
    ]


def in_flags(editor: Editor, place: Place, name: str, rule: Keyword) -> list[Change]:
    start, line = replace(place, column=place.column - 2), editor.line(place)
    word = r"[\w./${}-]+"
    flag = re.match(
        rf"""--{name}(?:[= ](?!-)({word}|"{word}"|'{word}'))?(?![^\s"')])( ?)""", editor.rest(start)
    )
    if not flag:
        return []
    if not rule.is_dropped(flag[1] or "true"):
        # A value in a variable would lose the quotes that JSON needs.
        is_quoted = line.removesuffix(editor.rest(start)).count('"') % 2 or line.count('"') % 2
        words = (_as_words(each) for each in rule.new_values(flag[1] or "true") if each)
        length = len(flag[0].encode()) - len(flag[2])
        return [
            Change(start, length, f"--{rule.new} {each}")
            for each in words
            if not (is_quoted and '"' in each)
        ]
    is_alone = line.strip().removesuffix("\\").strip() == flag[0].strip()
    if is_alone and line.endswith("\\"):
        return [Change(replace(place, column=0), len(line.encode()), "")]
    changes = [Change(start, len(flag[0].encode()), "")]
    above = Place(place.file, 0, place.line - 1)
    # The line above must not run on into whatever follows.
    if is_alone and place.line > 1 and (ending := re.search(r" *\\$", editor.line(above))):
        column = len(editor.line(above).encode()) - len(ending[0])
        changes.append(Change(replace(above, column=column), len(ending[0]), ""))
    return changes


def _as_words(value: object) -> str:
    if isinstance(value, list):
        return shlex.join(value)
    return shlex.quote(value if isinstance(value, str) else json.dumps(value))
