"""Everything known about one id, with the observations behind it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from hf_compat.answers import Explanation, Sighting
from hf_compat.catalog.behaviours import load_behaviours
from hf_compat.catalog.checklist import applies, checklist
from hf_compat.commands import symbol as wording
from hf_compat.commands.browse import listings
from hf_compat.commands.symbol import symbol
from hf_compat.errors import UsageError
from hf_compat.index.lookup import Index
from hf_compat.names import look_up
from hf_compat.rules.identity import cause_id, cause_of
from hf_compat.rules.rule import ANY_MODEL, Rule
from hf_compat.snapshot.evidence import Evidence
from hf_compat.store.records import Observation
from hf_compat.store.results import StackResults
from hf_compat.store.values import history
from hf_compat.verdict.assessment import passing
from hf_compat.verdict.faults import checks_in_words, involved

_RANGES_SHOWN = 8
# Findings and warnings carry these ids, which name no single thing.
_GENERAL = {
    "declared-conflict": "No stack fits the constraints, because of the bounds that the packages "
    "themselves declare. An installer refuses them too.",
    "declared-cap": "The model's own code cannot be run here and is known to fail on some "
    "releases, so answers stay within the range that matrix/models.toml declares for it.",
    "unknown-architecture": "transformers said that it does not know a checkpoint's model type.",
    "yanked-release": "Its makers withdrew this release. It is offered only when pinned with ==.",
}


def explain(known: Evidence, name: str) -> Explanation:
    catalog = known.catalog
    errors = {error for case in known.stacks.cases for error in known.stacks.errors(case)}
    explainers: dict[str, Callable[[], Explanation]] = {}
    # Later entries win: a task comes before the probe of the same name.
    for general, text in _GENERAL.items():
        explainers[general] = partial(Explanation, general, "failure", text, {})
    for error in sorted(errors - {""}):
        explainers[cause_id(cause_of(error))] = partial(_failure, known, error)
    for each, message in catalog.messages.items():
        facts = _filled({"remedy": message.fix, "source": message.source, "like": message.like})
        explainers[each] = partial(Explanation, each, "failure", message.summary, facts)
    for each, change in load_behaviours().changes.items():
        values = (f"from {e.first}: {e.value}" for e in history(change.package, each).stretches)
        facts = {"remedy": change.advice, "probe": change.probe, change.package: "\n".join(values)}
        explainers[each] = partial(Explanation, each, "failure", change.summary, _filled(facts))
    for breakage in known.breakages:
        explainers[breakage.id] = partial(explain_breakage, known, breakage)
    for each in known.stacks:
        explainers[each] = partial(_stack, known, each)
    for ids, explainer in (
        (catalog.probes, _probe),
        (catalog.pitfalls, _pitfall),
        (catalog.task_ids, _task),
        (catalog.models, _model),
    ):
        explainers |= {each: partial(explainer, known, each) for each in ids}

    if name in explainers:
        return explainers[name]()
    if rule := next((each for each in known.breakages if each.answers_to(name)), None):
        return explain_breakage(known, rule)
    if read := [each.rule for each in known.source.all() if each.rule.answers_to(name)]:
        return _read_only(read)
    for measured in known.stacks.values():
        spellings = sorted(measured.names) or [measured.id]
        explainers |= dict.fromkeys(spellings, partial(_stack, known, measured.id))
    if name in explainers:
        return explainers[name]()
    if "." in name and Index().package_of(name):
        return wording.explanation(symbol(name))
    try:
        return _model(known, catalog.model_id(name))
    except UsageError:
        hint = "Ids come from `compat list` and from answers."
        return explainers[look_up("id", name, {each: each for each in explainers}, hint)]()


def _stack(known: Evidence, stack_id: str) -> Explanation:
    return explain_stack(known, known.stacks[stack_id])


def _sightings(
    known: Evidence, wanted: Callable[[Observation], bool], stacks: Iterable[StackResults] = ()
) -> tuple[Sighting, ...]:
    return tuple(
        Sighting(
            measured.id,
            {name: measured.versions[name] for name in involved(known, measured, result)},
            result,
            check in measured.flaky,
        )
        for measured in stacks or listings.oldest_first(known)
        for check, result in sorted(measured.results.items())
        if wanted(result)
    )


def explain_stack(known: Evidence, measured: StackResults) -> Explanation:
    stack = measured.stack
    facts = {"platform": stack.platform, "overrides": " ".join(stack.overrides)}
    facts["repeat"] = f"compat audit --stack {measured.id}"
    summary = listings.stack_item(known, measured).summary
    seen = _sightings(known, lambda _: True, [measured])
    return Explanation(measured.id, "stack", summary, _filled(facts), seen, stack.lock)


def _failure(known: Evidence, error: str) -> Explanation:
    seen = _sightings(known, lambda result: cause_of(result.error) == cause_of(error))
    facts = {"traceback": seen[-1].observation.traceback}
    return Explanation(cause_id(cause_of(error)), "failure", error, _filled(facts), seen)


def explain_breakage(known: Evidence, breakage: Rule) -> Explanation:
    seen = _sightings(known, breakage.is_shown_by, [known.stacks[each] for each in breakage.stacks])
    models = {check.model for check in breakage.checks}
    run = "; ".join(f"{name} {', '.join(each)}" for name, each in breakage.releases_run.items())
    rest = "read from source" if breakage.basis == "source" else "inferred"
    facts = {
        "range": breakage.extent,
        "culprits": ", ".join(breakage.packages),
        "suspects": ", ".join(breakage.suspects),
        "probes": checks_in_words(breakage.checks),
        "models": "any" if models & {"", ANY_MODEL} else ", ".join(sorted(models)),
        "run": run and f"{run}. The rest of the range is {rest}.",
        "source": "\n".join(breakage.citations),
        "upstream": breakage.upstream,
        "traceback": seen[-1].observation.traceback if seen else "",
    }
    return Explanation(breakage.id, "breakage", breakage.summary, _filled(facts), seen)


def _read_only(rules: Sequence[Rule]) -> Explanation:
    """One cause that no run has met, with each of its ranges."""
    first, extents = rules[0], list(dict.fromkeys(each.extent for each in rules))
    more = [f"and {len(extents) - _RANGES_SHOWN} more"] if len(extents) > _RANGES_SHOWN else []
    facts = {
        "error": first.error,
        "range": "\n".join([*extents[:_RANGES_SHOWN], *more]),
        "culprits": ", ".join(first.packages),
        "probes": checks_in_words(first.checks),
        "run": "Never. This was read from the releases' source.",
        "source": "\n".join(first.citations),
    }
    return Explanation(first.id, "breakage", first.summary, _filled(facts))


def _probe(known: Evidence, name: str) -> Explanation:
    probe = known.catalog.probes[name]
    facts = {"script": f"probes/{probe.entry.replace(':', '.py: ')}", "remedy": probe.hazard}
    seen = _sightings(known, lambda result: result.probe == name)
    return Explanation(name, "probe", probe.summary, _filled(facts), seen)


def _pitfall(known: Evidence, name: str) -> Explanation:
    pitfall = known.catalog.pitfalls[name]
    remedies = [*pitfall.remedies, *filter(None, [pitfall.workaround])]
    facts = {"triggers": ", ".join(pitfall.triggers), "remedies": ", ".join(remedies)}
    seen = _sightings(known, lambda result: result.probe in (*pitfall.triggers, *remedies))
    return Explanation(name, "pitfall", pitfall.text, _filled(facts), seen)


def _task(known: Evidence, name: str) -> Explanation:
    catalog = known.catalog
    model = next(each for each in catalog.models if applies(catalog, each, name))
    listed = checklist(catalog, model, [name])
    groups = {
        "requires": listed.required,
        "if installed": listed.if_installed,
        "warns": listed.warns,
    }
    facts = {
        label: ", ".join(dict.fromkeys(check.probe for check in checks))
        for label, checks in groups.items()
    }
    seen = _sightings(known, lambda result: result.probe == name)
    return Explanation(name, "task", catalog.tasks[name].summary, _filled(facts), seen)


def _model(known: Evidence, name: str) -> Explanation:
    catalog = known.catalog
    model = catalog.models[name]
    facts = {"aliases": ", ".join(model.aliases)}
    if model.stand_in:
        facts["stand-in"] = model.stand_in.ran
    facts |= {f"variant {each}": variant.summary for each, variant in model.variants.items()}
    for task in catalog.task_ids:
        if catalog.tasks[task].kinds and applies(catalog, name, task):
            listed = checklist(catalog, name, [task])
            passed, leader = passing(known, listed), catalog.dependencies.leader
            versions = [e for e, mask in known.stacks.versions(leader).items() if mask & passed]
            facts[task] = (
                f"passed with {leader} {', '.join(versions)}" if versions else "no stack passed"
            )
    return Explanation(name, "model", model.summary, _filled(facts))


def _filled(facts: dict[str, str]) -> dict[str, str]:
    return {label: text for label, text in facts.items() if text}
