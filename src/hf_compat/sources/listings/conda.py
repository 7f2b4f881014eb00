"""conda's environment.yml, and its `name=version=build` lines."""

import re
from collections.abc import Container

import yaml
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from hf_compat.environment import Entry, Listing, Place, Target
from hf_compat.errors import UsageError
from hf_compat.sources.listings import requirements
from hf_compat.sources.listings.entries import conda_name, reading
from hf_compat.sources.text import label

_SPEC = re.compile(r"(?:\S+::)?([\w.-]+)\s*(.*)", re.S)


def environment(
    text: str, name: str, target: Target, wanted: Container[str], may_include: bool
) -> Listing:
    """conda also installs compilers and C libraries, so only its `wanted` packages count."""
    try:
        root = yaml.compose(text, yaml.SafeLoader)  # nodes, which know their lines
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = Place(label(name), mark.line + 1 if mark else 1)
        raise UsageError(f"{place}: not valid YAML: {getattr(error, 'problem', error)}") from error
    items = _items(root, "dependencies")
    listing = from_specs(_lines(items), name, target, wanted)
    pip = _lines([each for item in items for each in _items(item, "pip")])
    with_pip = requirements.from_lines(pip, name, listing.target, may_include)
    later = {each.name for each in with_pip.entries}  # pip runs last, and replaces conda's
    kept = [each for each in listing.entries if each.name not in later]
    return replace(with_pip, entries=(*kept, *with_pip.entries))


def from_specs(
    lines: requirements.Lines, name: str, target: Target, wanted: Container[str]
) -> Listing:
    entries = []
    for number, line in lines:
        place = Place(label(name), number)
        with reading(place, line):
            if not (spec := _SPEC.fullmatch(line)):
                raise ValueError("it is not a conda package")
            package = conda_name(spec[1])
            if package == "python":
                minor = re.match(r"=*(3\.\d+)", spec[2])
                target = target.stating(minor[1]) if minor else target.within(_specifier(spec[2]))
            elif package in wanted:
                entries.append(Entry(package, place, _specifier(spec[2])))
    return Listing(label(name), "requirements", target, tuple(entries))


def _specifier(text: str) -> str:
    """`=1.26` means 1.26.*. With a build, or all three numbers, it names one release."""
    found = re.fullmatch(r"(=*)\s*(\d[\w.+]*?)(\.?\*)?([= ]\S+)?", text)
    if not found:
        return str(SpecifierSet(text.strip("=*") and text))
    equals, version, star, build = found.groups()
    exact = not star and (build or equals == "==" or version.count(".") >= 2)
    return str(SpecifierSet(f"=={version}" if exact else f"=={version}.*"))


def _items(node: yaml.Node | None, key: str) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    lists = (value for name, value in pairs if name.value == key)
    return [item for each in lists if isinstance(each, yaml.SequenceNode) for item in each.value]


def _lines(nodes: list[yaml.Node]) -> requirements.Lines:
    scalars = (each for each in nodes if isinstance(each, yaml.ScalarNode) and each.value)
    return [(each.start_mark.line + 1, each.value.strip()) for each in scalars]
