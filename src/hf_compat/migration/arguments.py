"""Rewrites for a keyword that a call no longer takes."""

import ast

from hf_compat.catalog.renames import Keyword, load_renames
from hf_compat.migration import keywords
from hf_compat.migration.calls import COMMENT, Calls
from hf_compat.scripts.edits import Change, Editor
from hf_compat.scripts.needs import Failure
from hf_compat.scripts.reader.terms import dotted_name, named, term
from hf_compat.scripts.reader.uses import Use
from hf_compat.scripts.stacks import Stack

_BITS = ("load_in_4bit", "load_in_8bit")
# Where trl's configs start from other values than the TrainingArguments that they replace.
_OF_PLAIN_ARGUMENTS = {"learning_rate": "5e-5", "bf16": "False"}


def declared_for(use: Use, stack: Stack) -> Keyword | None:
    """Not if the release lacks the keyword that is to replace it."""
    found = load_renames().keywords.get(use.need.args[1]) if use.need.op == "keyword" else None
    is_taken = (
        not found or not found.new or stack.outcome(term("keyword", use.need.args[0], found.new))
    )
    return found if is_taken is True else None


def in_python(calls: Calls, use: Use, stack: Stack) -> list[Change]:
    tree, name = calls.tree, use.need.args[1]
    found = ((c, e) for c in tree.calls for e in c.keywords if e.arg == name)
    call, keyword = next((e for e in found if tree.start(e[1]) == use.place), (None, None))
    if not (call and keyword):
        return []
    callee = dotted_name(use.need.args[0])
    if declared := declared_for(use, stack):
        return keywords.in_call(calls, call, keyword, declared)
    if name in _BITS and callee.endswith(".from_pretrained"):
        return _quantised(calls, call, keyword)
    owner = callee.removesuffix(".__init__")
    if owner.startswith("trl.") and owner.endswith("Trainer"):
        config = f"trl.{owner.rpartition('.')[2].removesuffix('Trainer')}Config"
        return _moved(calls, call, keyword, config, stack)
    return []


def _quantised(calls: Calls, call: ast.Call, keyword: ast.keyword) -> list[Change]:
    value, others = (
        ast.unparse(keyword.value),
        {e.arg or "**" for e in call.keywords if e is not keyword},
    )
    configs = (each.value for each in call.keywords if each.arg == "quantization_config")
    has_effects = any(isinstance(each, ast.Call) for each in ast.walk(keyword.value))
    # A config overruled these keywords.
    if value == "False" or (any(isinstance(e, ast.Call) for e in configs) and not has_effects):
        return calls.without(call, keyword)
    is_alone = not any(
        e.startswith(("bnb_", "llm_int8", "quantization_config", *_BITS)) for e in others
    )
    if not is_alone or not (spelt := calls.name_for("transformers.BitsAndBytesConfig")):
        return []
    config = f"quantization_config={spelt[0]}({keyword.arg}=True)"
    if value != "True" and not isinstance(keyword.value, ast.Name | ast.Attribute):
        return []
    return [
        *calls.replaced(keyword, config if value == "True" else f"{config} if {value} else None"),
        *spelt[1],
    ]


def _moved(
    calls: Calls, call: ast.Call, keyword: ast.keyword, config: str, stack: Stack
) -> list[Change]:
    """Into the call that makes the trainer's `args`, if that is in sight and serves no other."""
    tree, name = calls.tree, keyword.arg or ""
    given = next((each.value for each in call.keywords if each.arg == "args"), None)
    maker = tree.value_of(given) if given else None
    renamed = load_renames().of(f"{config}.{name}")
    if isinstance(stack.outcome(term("keyword", named(config), name)), Failure) and renamed:
        value = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
        name = renamed.new if renamed.edit and renamed.keeps_meaning_of(value) else name
    is_taken = stack.outcome(term("keyword", named(config), name)) is True
    if not (
        is_taken
        and isinstance(maker, ast.Call)
        and tree.evidently_lacks(maker, (name, keyword.arg or ""))
    ):
        return []
    passed = [e for e in tree.readings(maker) if not isinstance(tree.parents[e], ast.Attribute)]
    if len(passed) > 1 or not (maker is given or isinstance(keyword.value, ast.Constant)):
        return []
    changes = [
        *calls.without(call, keyword),
        *calls.with_keyword(maker, f"{name}={calls.source(keyword.value)}"),
    ]
    if tree.dotted(maker.func) == config:
        return changes
    if tree.dotted(maker.func) != "transformers.TrainingArguments" or not (
        spelt := calls.name_for(config)
    ):
        return []
    for field, old in _OF_PLAIN_ARGUMENTS.items():
        if tree.evidently_lacks(maker, (field,)):
            changes += calls.with_keyword(maker, f"{field}={old}", COMMENT)
    return [*changes, *calls.replaced(maker.func, spelt[0]), *spelt[1]]


def of_adamw(calls: Calls, editor: Editor, use: Use) -> list[Change]:
    """torch's, with the defaults of the one that transformers had."""
    made = [e for e in calls.tree.calls if calls.tree.dotted(e.func) == dotted_name(use.need)]
    if not made or any(
        len(e.args) > 2 or not calls.tree.evidently_lacks(e, ("correct_bias",)) for e in made
    ):
        return []
    changes = editor.move_imports(
        use.place, lambda _, name: "torch.optim.AdamW" if name == "AdamW" else None
    )
    for call in made if changes else ():
        for name, value in (("eps", "1e-6"), ("weight_decay", "0.0")):
            if calls.tree.evidently_lacks(call, (name,)):
                changes += calls.with_keyword(call, f"{name}={value}", COMMENT)
    return changes
