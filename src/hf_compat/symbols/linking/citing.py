"""Where each side of a fault stands: release, file and line."""

from hf_compat.symbols.linking.boxes import Box
from hf_compat.symbols.linking.choices import Choice, Value
from hf_compat.symbols.linking.definitions import Thing
from hf_compat.symbols.linking.graph import Fault, Graph


def cite(graph: Graph, fault: Fault, box: Box) -> list[str]:
    found, releases = [], graph.releases
    sites = [each for each in fault.sites if each.mask & box.get(fault.user, -1)]
    if sites:
        site = max(sites, key=lambda each: each.mask & box.get(fault.user, -1))
        version = releases.versions(fault.user)[
            (site.mask & box.get(fault.user, -1)).bit_length() - 1
        ]
        action = "calls" if fault.error.startswith("TypeError") else "needs"
        what = f"{action} {fault.about or fault.provider}"
        found.append(f"{fault.user} {version}, {site.path}:{site.line}, {what}")
    if fault.about and fault.provider in releases.sources:
        found += _provider(
            graph, fault, box.get(fault.provider, -1) & releases.every(fault.provider)
        )
    return found


def _provider(graph: Graph, fault: Fault, failing: int) -> list[str]:
    """A signature is cited where it is refused; a missing name in the nearest release that has it."""
    versions, named = graph.releases.versions(fault.provider), graph.find(fault.about)
    newest = failing.bit_length() - 1
    if fault.error.startswith("TypeError"):
        if fault.error.partition("(")[0].endswith(".__init__"):
            place = _place(graph, graph.path(named, "__init__"), fault.provider, newest)
        else:
            place = ""
        place = place or _place(graph, named, fault.provider, newest)
        return (
            [f"{fault.provider} {versions[newest]}, {place}, does not accept that call"]
            if place
            else []
        )
    for at in range(len(versions)):
        for beside, word in ((at + 1, "last"), (at - 1, "first")):
            if beside >= 0 and failing >> beside & 1 and not failing >> at & 1:
                if place := _place(graph, named, fault.provider, at):
                    return [
                        f"{fault.provider} {versions[at]}, {place}, is the {word} to have it; {versions[beside]} lacks it"
                    ]
    return [f"{fault.provider} {versions[newest]} lacks it"]


def _place(graph: Graph, value: Value, package: str, at: int) -> str:
    while type(value) is Choice:  # any other package is taken at its newest release
        bit = 1 << (
            at if value.package == package else len(graph.releases.versions(value.package)) - 1
        )
        value = next(each for mask, each in value.branches if mask & bit)
    if type(value) is not Thing or graph.releases.package_of(value.module) != package:
        return ""
    for file in graph.files(value.module):
        if file.mask >> at & 1:
            line = graph.frame(file).scope.lines.get(value.name, (0, 0))[0]
            return f"{file.path}:{line}" if line else file.path * ("__init__" not in value.name)
    return ""
