"""How well breakages predict stacks that they were not derived from."""

from collections import Counter
from collections.abc import Iterator

from hf_compat.catalog.checklist import checklist
from hf_compat.catalog.loading import load_catalog
from hf_compat.evidence.records import Run
from hf_compat.evidence.releases import read_releases
from hf_compat.evidence.results import measurements
from hf_compat.evidence.runs import read_runs
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.snapshot.evidence import Evidence
from hf_compat.verdict.assessment import assess, installed


def measure() -> Iterator[str]:
    catalog, runs = load_catalog(), read_runs([SHIPPED_RESULTS])
    prefix = f"holdout-{catalog.plans.drift.samples['holdout'].seed}-"
    held_out = [run for run in runs if run.stack.name.startswith(prefix)]
    stacks = measurements(catalog, held_out, "cpu")
    # Later runs are left out too, since the holdout's failures may have prompted them.
    start = min(each.time for run in held_out for each in run.observations)
    earlier = (
        Run(run.stack, tuple(each for each in run.observations if each.time < start))
        for run in runs
    )
    releases = read_releases([SHIPPED_RESULTS])
    known = Evidence(catalog, releases, measurements(catalog, earlier, "cpu"), "cpu")

    pairs, flagged = Counter[str](), Counter[str]()
    for task in catalog.plans.drift.tasks:
        listed = checklist(catalog, "llama", [task])
        for measured in stacks.values():
            result = assess(catalog, listed, measured)
            stages = {each.stage for each in result.failures if each.outcome != "needs-gpu"}
            on_import = "import" in stages or any(
                each.probe.startswith("import-") for each in result.failures
            )
            kinds = ["passing"] if result.verified else ["failing"] if stages else ["unsettled"]
            kinds += ["failing past the imports"] if stages and not on_import else []
            checks = (*listed.required, *installed(catalog, listed.if_installed, measured))
            pairs.update(kinds)
            if any(each.covers(measured.versions) for each in known.breakages_of(checks)):
                flagged.update(kinds)

    yield f"{len(stacks)} stacks held out from breakages derived from {len(known.stacks)} others"
    for kind, count in sorted(pairs.items()):
        yield f"flagged {flagged[kind]} of {count} {kind} pairs ({flagged[kind] / count:.1%})"
