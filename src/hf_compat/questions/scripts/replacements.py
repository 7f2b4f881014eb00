"""What to write instead, where the library's source says so and this stack would take it."""

from collections.abc import Iterator, Sequence

from hf_compat.catalog.scripts import load_conventions
from hf_compat.questions.scripts.needs import Failure, own_signature
from hf_compat.questions.scripts.ranges import Span
from hf_compat.questions.scripts.stacks import Stack
from hf_compat.sources.scripts.terms import Term, dotted_name, named, term
from hf_compat.sources.scripts.uses import Parameters, Use
from hf_compat.versions import parse_version

_LAST_RELEASES = 3  # of those that had a name, which are the ones to carry its notice


def new_name(need: Term, span: Span, stack: Stack, uses: Sequence[Use]) -> str:
    """For a keyword or an attribute, the bare name. For an import, the dotted one."""
    if need.op == "from":
        return new_home(need.args[0], need.args[1], span, stack, uses)
    if need.op not in ("keyword", "attr"):
        return ""
    for advice in _advice(need, span, stack):
        name = advice.rpartition(".")[2]
        renamed = term(need.op, need.args[0], name)
        if stack.outcome(renamed) is True and (
            need.op == "keyword" or _serves(renamed, need, stack, uses)
        ):
            return name
    return ""


def new_home(module: str, name: str, span: Span, stack: Stack, uses: Sequence[Use]) -> str:
    """What its deprecation notice named, or the one place in the package that now has the name."""
    old, index = named(f"{module}.{name}"), stack.stacks.index
    view = stack.needs_for(old).view
    advised = [
        each if index.package_of(each) else f"{module}.{each}" for each in _advice(old, span, stack)
    ]
    found = {each: view.find(each).found for each in index.search(name, [span.package])}
    moved = [each for each, symbol in found.items() if symbol]
    if len({found[each] for each in moved}) > 1:
        moved = []
    for each in (*advised, *moved):
        if view.find(each).found and _serves(named(each), old, stack, uses):
            return _shortest(each, stack)
    return ""


def is_drop_in(need: Term, name: str, stack: Stack) -> bool:
    """Whether writing the new name is all that it takes."""
    renames, module = load_conventions().renames, name.partition(".")[0]
    is_there = "." not in name or module in renames.assumed or stack.version_of(module)
    is_only_moved = name.rpartition(".")[2] == need.args[1]
    return bool(is_there) and (is_only_moved or need.args[1] not in renames.not_alike)


def new_owner(need: Term, span: Span, stack: Stack, uses: Sequence[Use]) -> str:
    """Such as `SFTConfig(max_length=...)`, for a keyword that SFTTrainer once took."""
    owner = dotted_name(need.args[0]).removesuffix(".__init__") if need.op == "keyword" else ""
    for old, new in load_conventions().renames.moved_into.items():
        if owner.endswith(old):
            config = named(owner.removesuffix(old) + new)
            there = term("keyword", config, need.args[1])
            name = there.args[1] if stack.outcome(there) is True else ""
            if name := name or new_name(there, span._replace(meeting=span.releases), stack, uses):
                return f"{config.args[1]}({name}=...)"
    return ""


def _shortest(dotted: str, stack: Stack) -> str:
    """Through the outermost package that exports it."""
    view, parts = stack.needs_for(named(dotted)).view, dotted.split(".")
    spellings = (".".join([*parts[:count], parts[-1]]) for count in range(1, len(parts)))
    return next((e for e in spellings if view.find(e).found == view.find(dotted).found), dotted)


def _advice(need: Term, span: Span, stack: Stack) -> Iterator[str]:
    seen = {""}
    if listed := load_conventions().renames.named.get(need.args[1]):
        yield listed
    here, asked = parse_version(stack.versions[span.package].partition("+")[0]), 0
    for release in reversed([each for each in span.meeting if parse_version(each) < here]):
        needs = stack.stacks.at({**stack.versions, span.package: release}).needs_for(need)
        owner, name = need.args
        if need.op == "attr":
            symbols = [needs.member(owner, name).found]
        else:
            callee = needs.resolve(owner.args[0] if owner.args[1] == "__init__" else owner)
            first = callee.symbols[0].name if callee else dotted_name(owner)
            symbols = [needs.view.find(f"{first}{e}.{name}").found for e in (".__init__", "")]
        if (asked := asked + any(symbols)) > _LAST_RELEASES:
            return
        for symbol in filter(None, symbols):
            if symbol.replacement not in seen:
                seen.add(symbol.replacement)
                yield symbol.replacement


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
    if not base or not signature or own.more_positional or own.keyword_only:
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
