"""conda's package specifications: in environment.yml, an exported list or a command."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet

from hf_compat.catalog.spellings import other_names
from hf_compat.environment import Entry, ParsedRequirements, Place
from hf_compat.errors import UsageError
from hf_compat.inputs.host import platform_named
from hf_compat.inputs.requirement_files import requirements
from hf_compat.inputs.requirement_files.collector import Collector
from hf_compat.inputs.requirement_files.entries import VERSION, usual_name
from hf_compat.inputs.text import label
from hf_compat.versions import OR

if TYPE_CHECKING:
    import yaml

_ARCHIVE = r"\S*/([\w-]+)/([^/\s]+)-([^-/\s]+)-([^-/\s]+)\.(?:conda|tar\.bz2)(?:#\S*)?"
_LONGEST_SPEC = 1000


def environment(into: Collector, text: str, name: str) -> ParsedRequirements:
    import yaml  # its import would slow every other input

    try:
        root = yaml.compose(text, yaml.SafeLoader)  # nodes, which know their lines
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = Place(label(name), mark.line + 1 if mark else 1)
        raise UsageError(f"{place}: not valid YAML: {getattr(error, 'problem', error)}") from error
    state_platform(into, text)
    items = _items(root, "dependencies")
    read_specs(into, _lines(items), name)
    by_conda, into.entries = into.entries, []
    pip = _lines([each for item in items for each in _items(item, "pip")])
    requirements.read_lines(into, pip, name)
    # pip runs last, and replaces conda's copy unless any version will do.
    later = {
        e.name for e in into.entries if (e.versions or e.from_source) and not e.only_constrains
    }
    into.entries[:0] = [each for each in by_conda if each.name not in later]
    return into.listing(name, "requirements")


def exported(into: Collector, text: str, name: str) -> ParsedRequirements:
    """From `conda list --export` or `--explicit`."""
    state_platform(into, text)
    lines = [each for each in requirements.logical_lines(text) if each[1] != "@EXPLICIT"]
    read_specs(into, lines, name)
    by_pip = {number for number, line in lines if line.endswith("=pypi_0")}
    replaced = {each.name for each in into.entries if each.place.line in by_pip}
    into.entries = [e for e in into.entries if e.place.line in by_pip or e.name not in replaced]
    return into.listing(name, "requirements")


def state_platform(into: Collector, text: str) -> None:
    if stated := re.search(r"^# *platform: *(\S+)", text[:2000], re.M):
        into.target = into.target.stating(platform=platform_named(stated[1]))


def read_specs(into: Collector, lines: Iterable[tuple[int, str]], name: str) -> None:
    """conda also installs compilers and C libraries, which are left out."""
    for number, line in lines:
        place = Place(label(name), number)
        try:
            spelt, version, build = _parts(into, line[:_LONGEST_SPEC])
            package = usual_name(spelt)
            if package == "python":
                stated = re.fullmatch(r"=*(3\.\d+)[\w.*]*", version)
                target = into.target
                into.target = (
                    target.stating(stated[1]) if stated else target.within(_range(version, build))
                )
            elif package in into.wanted or is_python_package(version.lstrip("="), build):
                versions = _range(version, build)
                is_exact = re.fullmatch(r"==[\d.]+", versions)
                label_ = cpu_label(spelt, build) if is_exact else ""
                into.entries.append(Entry(package, place, versions + label_))
        except ValueError as error:
            into.pass_over(place, line, error)


def is_python_package(version: str, build: str) -> bool:
    return bool(re.search(r"py(pi|h|\d|_)", build) and re.fullmatch(VERSION, version))


def cpu_label(package: str, build: str) -> str:
    """conda tells by the name or the build what a wheel tells by its label."""
    return "+cpu" if package in other_names() and "cpu" in package + build else ""


def _parts(into: Collector, spec: str) -> tuple[str, str, str]:
    """The name, version and build, as conda's MatchSpec splits them."""
    if archive := re.fullmatch(_ARCHIVE, spec):
        into.target = into.target.stating(platform=platform_named(archive[1]))
        return archive[2], archive[3], archive[4]
    found = re.fullmatch(r"(?:\S+::)?([\w.-]+)(?![\w.:-])\s*([^\[]*)(?:\[(.*)\])?", spec)
    if not found:
        raise ValueError("it is not a conda package")
    text = re.sub(r"\s*([,|])\s*|(?<=[<>=!~])\s+", lambda each: each[1] or "", found[2].strip())
    version, build, *_ = [*re.split(r"(?<=[^=!<>~,|])(?:\s+=?|=)(?!=)", text, maxsplit=1), ""]
    keys = re.findall(r"""(\w+)=(?:"([^"]*)"|'([^']*)'|([^,\s]*))""", found[3] or "")
    given = {key: "".join(values) for key, *values in keys}
    return found[1], given.get("version", version), given.get("build", build)


def _range(version: str, build: str) -> str:
    if fuzzy := re.fullmatch(r"=(\d+(\.\d+)?)", version):  # all three numbers name one release
        return f"=={fuzzy[1]}" if build else f"=={fuzzy[1]}.*"
    alternatives = [
        str(SpecifierSet(",".join(map(_clause, each.split(","))))) for each in version.split("|")
    ]
    return OR.join(alternatives) if all(alternatives) else ""


def _clause(text: str) -> str:
    operator, version = re.split(r"(?![<>=!~])", text, maxsplit=1)
    if version in ("*", "") and operator in ("", "=", "=="):
        return ""
    if version.endswith("*"):
        version = version.rstrip(".*") + (".*" if operator in ("", "=", "==", "!=") else "")
    return f"{'==' if operator in ('', '=') else operator}{version}"


def _items(node: "yaml.Node | None", key: str) -> "list[yaml.Node]":
    pairs = node.value if node and node.tag.endswith(":map") else []
    lists = (value for name, value in pairs if name.value == key)
    return [item for each in lists if each.tag.endswith(":seq") for item in each.value]


def _lines(nodes: "list[yaml.Node]") -> requirements.Lines:
    scalars = (each for each in nodes if isinstance(each.value, str) and each.value.strip())
    return [(each.start_mark.line + 1, each.value.strip()) for each in scalars]
