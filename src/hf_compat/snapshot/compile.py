"""From release lists and runs to the tables that questions read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from hf_compat.catalog.schema import Catalog
from hf_compat.rules.learn import learn
from hf_compat.rules.rule import Rule
from hf_compat.snapshot.causes import causes
from hf_compat.snapshot.evidence import Evidence, StoredReleases
from hf_compat.store.files import joined
from hf_compat.store.matrix import add_stacks
from hf_compat.store.records import Device, Releases, Run
from hf_compat.store.results import StackResults, measurements
from hf_compat.store.tables import Tables


def declared(catalog: Catalog, releases: Releases) -> Tables:
    """The lowest layer, which holds no result."""
    tables = Tables()
    tables.put("catalog", catalog)
    _add_releases(tables, catalog, releases)
    return tables


def laid_over(
    below: Tables, catalog: Catalog, releases: Releases, runs: Iterable[Run], device: Device
) -> Tables:
    """Rules are learned again from all layers, so it matters not which layer holds a run."""
    tables = Tables(below)
    _add_releases(tables, catalog, releases)
    stacks = measurements(catalog, runs, device, Evidence(below, catalog, device).stacks).values()
    add_stacks(tables, stacks, catalog.packages)
    _add_newest(tables, "newest/any", stacks)
    _add_newest(tables, "newest/planned", (each for each in stacks if each.stack.name))
    known = Evidence(tables, catalog, device)
    _add_rules(
        tables, catalog, learn(catalog, known.timeline, known.stacks, known.source.certain_of)
    )
    tables.put("causes", causes(known))
    return tables


def _add_releases(tables: Tables, catalog: Catalog, releases: Releases) -> None:
    before = StoredReleases(tables)
    for package, each in releases.items():
        if (whole := joined(before.get(package, ()), each)) != before.get(package):
            tables.put(f"releases/{package}", whole)
    tables.put("releases", sorted({*before, *releases}))
    after = StoredReleases(tables)
    pins = ((name, each) for name in catalog.packages for each in after.get(name, ()))
    tables.put("yanked", [(name, each.version) for name, each in pins if each.yanked])


def _add_newest(tables: Tables, key: str, stacks: Iterable[StackResults]) -> None:
    days = [seen.time.date() for each in stacks for seen in each.results.values()]
    if days:
        tables.put(key, max(*days, tables.get(key, date) or date.min))


def _add_rules(tables: Tables, catalog: Catalog, rules: Sequence[Rule]) -> None:
    by_probe = defaultdict(list)
    for number, rule in enumerate(rules):
        tables.put(f"rule/{number}", rule)
        for case in rule.checks:
            by_probe[case.probe].append((case.model, case.variant, number))
    tables.put("rules", len(rules))
    for probe in catalog.probes:
        tables.put(f"rules/{probe}", by_probe[probe])
