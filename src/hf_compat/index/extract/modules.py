"""A release's modules, with star imports and lazy packages spelled out."""

from collections.abc import Mapping

from hf_compat.index.extract.outline import Outline
from hf_compat.index.extract.skeleton import absolute
from hf_compat.index.records import MAYBE, VALUE, Names, Record


def module_name(path: str) -> str:
    return (
        path.rstrip("/")
        .removesuffix(".so")
        .removesuffix(".py")
        .removesuffix("/__init__")
        .replace("/", ".")
    )


def module_paths(files: Mapping[str, str], others: list[str]) -> dict[str, str]:
    """A folder's path ends in a slash. As on import, a package outranks a file of its name."""
    paths = {}
    for path in (*others, *files):
        while path := path.rpartition("/")[0]:
            paths[path.replace("/", ".")] = f"{path}/"
    compiled = [path for path in others if path.endswith(".so")]
    packages = [path for path in files if path.endswith("/__init__.py")]
    paths.update({module_name(path): path for path in (*files, *compiled, *packages)})
    return {name: path for name, path in paths.items() if name.replace(".", "_").isidentifier()}


class Modules:
    def __init__(self, paths: dict[str, str], outlines: Mapping[str, Outline]) -> None:
        """`outlines` is by path."""
        self._paths, self._outlines = paths, outlines
        self._done: dict[str, Names] = {}
        self._endings = sorted({each for found in outlines.values() for each in found.endings})
        self._assigned = self._set_from_outside()

    def _set_from_outside(self) -> dict[str, Names]:
        """A package runs before the modules in it. Any other file may never be imported."""
        assigned: dict[str, Names] = {}
        for module, path in self._paths.items():
            found = self._outlines.get(path)
            package = module if path.endswith("/__init__.py") else module.rpartition(".")[0]
            for imported, attribute in found.assigns if found else ():
                source, _, member = imported.partition(":")
                whole = ".".join(filter(None, (absolute(source, package), member, attribute)))
                target, _, name = whole.rpartition(".")
                if source and target in self._paths:
                    names = assigned.setdefault(target, {})
                    is_sure = target.startswith(f"{module}.")
                    names[name] = VALUE if is_sure else names.get(name, MAYBE)
        return assigned

    def stands_alone(self, module: str) -> bool:
        """Whether its names follow from its own file."""
        found = self._outlines.get(self._paths[module])
        is_completed = found and (found.stars or found.lazy or found.gathers)
        return not is_completed and module not in self._assigned

    def names(self, module: str) -> Names:
        if module not in self._done:
            self._done[module] = {"": Record("module")}  # what a circular star import sees
            self._done[module] = self._read(module)
        return self._done[module]

    def _read(self, module: str) -> Names:
        path = self._paths[module]
        found = self._outlines.get(path)
        if found is None:
            return {"": Record("compiled" if path.endswith(".so") else "module", "", "folder")}
        is_package = path.endswith("/__init__.py")
        package = module if is_package else module.rpartition(".")[0]
        names: Names = dict.fromkeys(found.mentions, MAYBE) | self._assigned.get(module, {})
        is_open = found.open
        for star in found.stars:
            is_open |= self._star(absolute(star, package), names)
        if found.gathers:
            names.update(self._gathered(module))
        for name, record in found.names.items():
            if record.kind == "alias" and record.detail.startswith("."):
                target, _, attribute = record.detail.partition(":")
                record = Record("alias", f"{absolute(target, package)}:{attribute}")
            names[name] = record
        flags = {
            "package": is_package,
            "open": is_open,
            "any_module": found.any_module,
            "finder": found.finder,
            **{f"ending={each}": found.lazy for each in self._endings},
        }
        names[""] = Record("module", "", " ".join(flag for flag, held in flags.items() if held))
        return names

    def _star(self, source: str, names: Names) -> bool:
        """Adds the names, and says whether there may be more."""
        found = self._outlines.get(self._paths.get(source, ""))
        if found is None:
            return True
        exports = set(found.exports or ())
        is_open = False
        if found.exports is None or found.more_exports:
            theirs = self.names(source)
            is_open = theirs[""].has("open")
            for name, record in theirs.items():
                if name[:1] not in "_" and "." not in name and "[" not in name:
                    if found.exports is None and record.kind != "maybe":
                        exports.add(name)
                    else:
                        names.setdefault(name, Record("alias", f"{source}:{name}", "maybe"))
        if found.exports is None and self._paths[source].endswith("/__init__.py"):
            # A package's submodules come too, if something has imported them by then.
            for parent, _, name in (each.rpartition(".") for each in self._paths):
                if parent == source and name[0] != "_":
                    names.setdefault(name, MAYBE)
        names.update({name: Record("alias", f"{source}:{name}") for name in exports})
        return is_open

    def _gathered(self, package: str) -> Names:
        """The top package gathers from its lazy subpackages; those from their own files."""
        names: Names = {}
        prefix = f"{package}."
        for module in [each for each in self._paths if each.startswith(prefix)]:
            path = self._paths[module]
            found = self._outlines.get(path)
            folder = self._outlines.get(f"{path.rpartition('/')[0]}/__init__.py")
            own_file = module.rpartition(".")[0] == package
            if (
                found
                and not path.endswith("/__init__.py")
                and not module.rpartition(".")[2].startswith(("modular_", "convert_"))
                and (folder and folder.gathers and ("." in package or not own_file))
            ):
                for name in found.exports or ():
                    names[name] = Record("alias", f"{module}:{name}")
        return names
