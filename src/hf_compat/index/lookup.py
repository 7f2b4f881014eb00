"""The names and signatures of every release. Nothing is read until it is asked for.

index = Index()
stack = index.at({"trl": "0.19.1", "transformers": "4.53.3"})
config = stack.find("trl.SFTConfig").found
stack.signature(config).refusal(0, ["tokenizer"])
index.history("trl.SFTConfig.max_seq_length").present
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hf_compat import locations
from hf_compat.errors import DataError
from hf_compat.index.conflicts import ConflictFile, group_file
from hf_compat.index.manifest import Manifest, current_folder, read_manifest
from hf_compat.index.storage import PackageFile
from hf_compat.index.view import Lookup, Symbol, View
from hf_compat.versions import ReleaseSet


class History(NamedTuple):
    """One name through a package's releases. Those in neither list lack it."""

    name: str
    package: str
    having: list[str]
    unknown: list[str]  # nothing is claimed of these
    present: list[str]  # `having` as specifiers, any of which may hold
    deprecated: list[str]  # the releases that warn about it
    symbol: Symbol | None  # as the last release that has it defines it


def on_demand_file(package: str, version: str) -> Path:
    """Where a release that the shipped index lacks is kept once it has been read."""
    return locations.cache() / "symbols" / f"{package}-{version}.zip"


class Index:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or current_folder()
        self._files: dict[str, PackageFile] = {}
        self._opened: dict[tuple[str, str], tuple[PackageFile, int] | None] = {}

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.folder)

    @cached_property
    def roots(self) -> dict[str, str]:
        """The package of each top-level import name."""
        return {
            root: name for name, each in self.manifest.packages.items() for root in each.modules
        }

    def package_of(self, name: str) -> str | None:
        return self.roots.get(name.partition(".")[0])

    def releases(self, package: str) -> list[str]:
        """Oldest first. Empty for a package that is not indexed."""
        return self.manifest.releases(package)

    def has(self, package: str, version: str) -> bool:
        """Whether that release is in the shipped index or was read on demand."""
        return self.open(package, version) is not None

    def at(self, versions: Mapping[str, str]) -> View:
        """The names of a stack, given as package -> version."""
        return View(versions, self.roots, self.open)

    def beside(self, package: str, version: str) -> dict[str, str]:
        """That release with the others of its day, for base classes that other packages hold."""
        return self.manifest.contemporaries(package, version)

    def across(self, name: str, versions: Mapping[str, str] | None = None) -> dict[str, Lookup]:
        """A name in each release of its package. `versions` fixes the other packages."""
        package = self.package_of(name) or ""
        return {
            version: self.at(
                {
                    **(self.beside(package, version) if versions is None else versions),
                    package: version,
                }
            ).find(name)
            for version in self.releases(package)
        }

    def history(self, name: str, versions: Mapping[str, str] | None = None) -> History:
        package, lookups = self.package_of(name) or "", self.across(name, versions)
        having = {version: each.found for version, each in lookups.items() if each.found}
        unknown = [version for version, each in lookups.items() if each.status == "unknown"]
        deprecated = [version for version, symbol in having.items() if symbol.deprecated]
        return History(
            name,
            package,
            list(having),
            unknown,
            self.specifiers(package, having),
            deprecated,
            having[list(having)[-1]] if having else None,
        )

    def changes(self, name: str, value_in: Callable[[View, str], str | None]) -> dict[str, str]:
        """Each value, such as a default, by the first release of a stretch that has it."""
        package, found, last = self.package_of(name) or "", {}, None
        for version in self.releases(package):
            value = value_in(self.at(self.beside(package, version)), name)
            if value and value != last:
                found[version] = last = value
        return found

    def specifiers(self, package: str, versions: Iterable[str]) -> list[str]:
        """One for each unbroken run of releases. A run that reaches the newest has no ceiling."""
        return ReleaseSet(self.releases(package), set(versions)).specifiers(open_below=False)

    def search(self, last_name: str, packages: Iterable[str] | None = None) -> list[str]:
        """The dotted names of top-level classes, functions and values with this last name.

        A package's own export comes first (`transformers.Trainer`), then where it is defined.
        """
        found = []
        for package in self.manifest.packages if packages is None else packages:
            if package in self.manifest.packages:
                file, roots = self._file(package), self.manifest.packages[package].modules
                modules = sorted(file.defining(last_name), key=len)
                exporting = [root for root in roots if modules and last_name in file.rows(root)]
                found += [f"{module}.{last_name}" for module in (*exporting, *modules)]
        return list(dict.fromkeys(found))

    def names(self, owner: str) -> list[str]:
        """What a module, class or function has in any release: members and parameters."""
        names: set[str] = set()
        package, seen = self.package_of(owner) or "", set()
        for version, lookup in self.across(owner).items():
            if not (symbol := lookup.found):
                continue
            stack = self.at(self.beside(package, version))
            for each in stack.mro(symbol)[0] if symbol.kind == "class" else [symbol]:
                if each.name not in seen:
                    seen.add(each.name)
                    paths = (
                        name.rpartition(".") for name in self._file(each.package).rows(each.module)
                    )
                    names.update(last for above, _, last in paths if above == each.qualname)
            if signature := stack.signature(symbol):
                names.update(signature.names)
        return sorted(name for name in names if name.isidentifier())

    def self_callers(self, package: str, module: str, cls: str) -> list[str]:
        """The qualified names of a class's methods that have `self_calls` in any release."""
        return [
            name
            for name, rows in self._file(package).rows(module).items()
            if name.startswith(f"{cls}.") and any("calls=" in each.flags for _, each in rows)
        ]

    def model_types(self) -> dict[str, str]:
        """For each `model_type`, the transformers releases that know it, as a range.

        The range starts at the oldest indexed release where the type is older still, and has a
        ceiling where the type was removed. `versions.in_range` reads it.
        """
        return self.manifest.model_types

    def _file(self, package: str) -> PackageFile:
        if package not in self._files:
            self._files[package] = PackageFile(self.folder / f"{package}.zip")
        return self._files[package]

    def open(self, package: str, version: str) -> tuple[PackageFile, int] | None:
        """The file that holds a release, and its bit in that file's masks."""
        key = (package, version)
        if key not in self._opened:
            at, release = self.manifest.position(package, version), version.partition("+")[0]
            if at is not None:
                self._opened[key] = self._file(package), 1 << at
            elif "+source" not in version and on_demand_file(package, release).is_file():
                self._opened[key] = PackageFile(on_demand_file(package, release)), 1
            else:
                return None
        return self._opened[key]


def check_index(folder: Path) -> None:
    """Raises a DataError unless its files agree with its manifest. An absent index is sound."""
    manifest = read_manifest(folder)
    for package in manifest.packages:
        if PackageFile(folder / f"{package}.zip").releases != manifest.releases(package):
            raise DataError(f"the index of {package} does not match its manifest")
    for group in manifest.linked:
        list(ConflictFile(group_file(folder, group)))
