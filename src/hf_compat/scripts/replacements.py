"""What replaces the name in a use, and whether writing it is all that the code needs."""

from collections.abc import Sequence

from hf_compat.catalog.renames import load_renames
from hf_compat.index.replacements import Replacement, replacement
from hf_compat.scripts.needs import Failure, own_signature
from hf_compat.scripts.reader.terms import Term, dotted_name, named, term
from hf_compat.scripts.reader.uses import Parameters, Use
from hf_compat.scripts.stacks import Stack


def replacement_for(need: Term, stack: Stack) -> Replacement | None:
    if need.op not in ("from", "keyword", "attr"):
        return None
    needs, dotted = stack.needs_for(need), dotted_name(need)
    owner = dotted.rpartition(".")[0]
    if need.op != "from" and not needs.view.find(owner).found:  # reached through a call's result
        thing = needs.resolve(need.args[0])
        owner = thing.symbols[0].name if thing else owner

    def exists(new: str) -> bool:
        same_owner = need.op != "from" and new.rpartition(".")[0] == owner
        return same_owner and stack.outcome(_renamed(need, new)) is True

    return replacement(stack.stacks.index, needs.view, f"{owner}.{need.args[1]}", exists)


def in_words(need: Term, found: Replacement) -> str:
    if need.op == "from" or not (found.has_same_owner or need.op == "keyword"):
        words = found.new
    else:
        home = found.new.split(".")[-2]
        words = found.name if found.has_same_owner else f"{home}({found.name}=...)"
    return f"use {words} ({found.caveat})" if found.caveat else f"use {words}"


def advice_for(need: Term, stack: Stack) -> str:
    if need.op == "override":
        return load_renames().overrides.caveats.get(need.args[1], "")
    found = replacement_for(need, stack)
    return in_words(need, found) if found else ""


def is_drop_in(need: Term, found: Replacement, stack: Stack, uses: Sequence[Use]) -> bool:
    """A name that only moved, or a rename that was run before and after."""
    is_audited = bool(found.declared and need.op in found.declared.edit)
    if need.op == "from":
        fits = _serves(named(found.new), named(dotted_name(need)), stack, uses)
        return (is_audited or found.is_only_moved) and fits
    renamed = _renamed(need, found.new)
    return is_audited and found.has_same_owner and _serves(renamed, need, stack, uses)


def _renamed(need: Term, new: str) -> Term:
    return term(need.op, need.args[0], new.rpartition(".")[2])


def _serves(new: Term, old: Term, stack: Stack, uses: Sequence[Use]) -> bool:
    """Whether everything that the code does with the old thing works with the new one."""
    for need in {each.need for each in uses}:
        changed = _substituted(need, old, new)
        if changed != need and isinstance(stack.outcome(changed), Failure):
            return False
    return True


def _substituted(within: Term, old: Term, new: Term) -> Term:
    if within == old:
        return new
    if within.size <= old.size:
        return within
    inner = (_substituted(each, old, new) if type(each) is Term else each for each in within.args)
    return term(within.op, *inner)


def new_parameters(need: Term, stack: Stack) -> list[str]:
    """The base's parameters that an override must add, if that is all it lacks."""
    instance, name, own = need.args
    assert isinstance(own, Parameters)
    needs = stack.needs_for(need)
    base = needs.member(instance, name).found
    signature = needs.view.signature(base) if base else None
    if name not in load_renames().overrides.edit or own.more_positional or own.keyword_only:
        return []
    if not base or not signature:
        return []
    calls = [e for each in needs.calls_to(instance, base, own.replaced).values() for e in each]
    most = max((count for count, _, _ in calls), default=0)
    passed = {word for _, words, _ in calls for word in words if not own.more_keywords}
    added = [
        each.name
        for at, each in enumerate(signature.parameters)
        if each.name not in own.positional
        and (each.name in passed or len(own.positional) <= at < most)
    ]
    wider = own_signature(name, own._replace(positional=(*own.positional, *added)))
    fits = not any(wider.refusal(count, words, all_known=whole) for count, words, whole in calls)
    return added if fits else []
