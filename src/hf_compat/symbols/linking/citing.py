"""Where each side of a fault stands: release, file and line."""

from hf_compat.symbols.linking.boxes import Masks
from hf_compat.symbols.linking.choices import Choice, Value
from hf_compat.symbols.linking.definitions import Thing
from hf_compat.symbols.linking.graph import Fault, Graph


def cite(graph: Graph, fault: Fault, masks: Masks) -> list[str]:
    found, releases, users = [], graph.releases, masks.get(fault.user, -1)
    is_call = fault.error.startswith("TypeError")
    if sites := [each for each in fault.sites if each.mask & users]:
        site = max(sites, key=lambda each: each.mask & users)
        version = releases.versions(fault.user)[(site.mask & users).bit_length() - 1]
        what = f"{'calls' if is_call else 'needs'} {fault.about or fault.provider}"
        found.append(f"{fault.user} {version}, {site.path}:{site.line}, {what}")
    if fault.about and fault.provider in releases.sources:
        failing = masks.get(fault.provider, -1) & releases.every(fault.provider)
        found.append((_refusing if is_call else _lacking)(graph, fault, failing))
    return found


def _refusing(graph: Graph, fault: Fault, failing: int) -> str:
    named, newest = graph.find(fault.about), failing.bit_length() - 1
    place = _place(graph, named, fault.provider, newest)
    if fault.error.partition("(")[0].endswith(".__init__"):
        place = _place(graph, graph.path(named, "__init__"), fault.provider, newest) or place
    release = f"{fault.provider} {graph.releases.versions(fault.provider)[newest]}"
    return f"{release}{place and f', {place},'} does not accept that call"


def _lacking(graph: Graph, fault: Fault, failing: int) -> str:
    """A missing name is cited in the nearest release that has it."""
    versions, named = graph.releases.versions(fault.provider), graph.find(fault.about)
    for at, version in enumerate(versions):
        for beside, word in ((at + 1, "last"), (at - 1, "first")):
            is_edge = beside >= 0 and failing >> beside & 1 and not failing >> at & 1
            if is_edge and (place := _place(graph, named, fault.provider, at)):
                having = f"{fault.provider} {version}, {place}, is the {word} to have it"
                return f"{having}; {versions[beside]} lacks it"
    return f"{fault.provider} {versions[failing.bit_length() - 1]} lacks it"


def _place(graph: Graph, value: Value, package: str, at: int) -> str:
    while type(value) is Choice:  # any other package is taken at its newest release
        newest = len(graph.releases.versions(value.package)) - 1
        bit = 1 << (at if value.package == package else newest)
        value = next(each for mask, each in value.branches if mask & bit)
    if type(value) is not Thing or graph.releases.package_of(value.module) != package:
        return ""
    for file in graph.files(value.module):
        if file.mask >> at & 1:
            line = graph.frame(file).scope.lines.get(value.name, (0, 0))[0]
            return f"{file.path}:{line}" if line else file.path * ("__init__" not in value.name)
    return ""
