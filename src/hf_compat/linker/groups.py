"""Links the probes' entry points, and each neighbour's, against a set of releases."""

from hf_compat.catalog.schema import Catalog
from hf_compat.index.conflicts import TASKS, Conflict
from hf_compat.index.settings import import_names, load_entries, load_settings
from hf_compat.linker.diagrams import forget
from hf_compat.linker.graph import Graph
from hf_compat.linker.linker import EntryPoint, Linker
from hf_compat.linker.releases import Releases, Source


class Groups:
    def __init__(self, catalog: Catalog, sources: dict[str, Source]) -> None:
        self._catalog, self._sources = catalog, sources
        self._entries, self._names = load_entries(), import_names(catalog)
        dependencies = catalog.dependencies
        others = {root.lower(): name for name, roots in self._names.items() for root in roots}
        others |= dependencies.import_names
        roots = {root: name for name in sources for root in self._names[name]}
        known = frozenset([*others.values(), *dependencies.used_if_present])
        graph = Graph(Releases(sources, roots, others), load_settings(), known)
        self._linker = Linker(graph, dependencies.seeded)

    def link(self, group: str) -> list[Conflict]:
        entries, probes = self._entries, self._catalog.probes
        if group == TASKS:
            points = {
                name: EntryPoint(entry.code, entry.reaches, probes[name].needs)
                for name, entry in entries.items()
                if name in probes
            }
        else:
            reaches = entries[group].reaches if group in entries else ()
            points = {group: EntryPoint("", (self._names[group][0], *reaches), (group,))}
        found = self._linker.conflicts(points)
        for source in self._sources.values():
            source.save()
        return found

    def close(self) -> None:
        forget()
        for source in self._sources.values():
            source.close()
