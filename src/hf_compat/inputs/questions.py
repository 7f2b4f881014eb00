"""From names and version specifiers as typed to a checked question."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from hf_compat.answers import Question
from hf_compat.catalog.schema import Catalog
from hf_compat.errors import UsageError
from hf_compat.inputs.host import active_python, current_platform, platform_named
from hf_compat.inputs.requirement_files.entries import canonical
from hf_compat.names import LONGEST_NAME, closest, look_up, squash

_HOLD = re.compile(
    r"(?P<name>[^\W_]([\w.-]*[^\W_])?)\s*(\[[\w\s,.-]*\])?\s*(\()?(?P<versions>[^()]*)(?(4)\))",
    re.ASCII,
)
PLATFORMS = ("linux-x86_64", "linux-aarch64", "darwin-arm64", "darwin-x86_64", "windows-x86_64")


def parse_question(
    catalog: Catalog,
    locked_packages: Container[str],
    *,
    model: str,
    tasks: Iterable[str],
    variant: str | None,
    framework: str | None,
    holds: Iterable[str],
    python: str | None,
    platform: str | None,
) -> Question:
    model_id = catalog.model_id(model)
    task_ids = [catalog.task_id(name) for each in tasks for name in each.split(",")]
    if not task_ids:
        raise UsageError("name at least one task.")
    held = parse_holds(holds, catalog, locked_packages)
    # Holding a framework's version means using it, so its probes must pass too.
    frameworks = {name for name in held if name in catalog.frameworks}
    if framework is not None:
        frameworks.add(catalog.framework_id(framework))
    if len(frameworks) > 1:
        raise UsageError(
            f"ask about one framework at a time, not {' and '.join(sorted(frameworks))}."
        )
    return Question(
        model=model_id,
        tasks=tuple(dict.fromkeys(task_ids)),
        variant=None if variant is None else catalog.variant_id(model_id, variant),
        framework=next(iter(frameworks), None),
        constraints=held,
        python=active_python() if python is None else parse_python(python),
        python_is_fixed=python is not None,
        platform=current_platform() if platform is None else parse_platform(platform),
    )


def parse_python(text: str) -> str:
    found = re.fullmatch(r"(?:python ?)?(3\.\d{1,2})(?:\.\d+)?", text.strip(), re.I)
    if not found:
        raise UsageError(f"--python takes a version such as 3.11, not {text[:LONGEST_NAME]!r}.")
    return found[1]


def parse_platform(text: str) -> str:
    known = (*PLATFORMS, current_platform())
    named = platform_named(text[:LONGEST_NAME], strict=True)
    return look_up("platform", named or text, {each: each for each in known})


def parse_holds(
    specs: Iterable[str], catalog: Catalog, locked_packages: Container[str], option: str = "--with"
) -> dict[str, SpecifierSet]:
    holds: dict[str, SpecifierSet] = {}
    for spec in specs:
        typed, versions = _requirement(spec, option)
        name = _package(typed, catalog, locked_packages)
        # A local label such as +cu121 names a build of a release, and evidence is kept by release.
        public = ",".join(str(each).partition("+")[0] for each in versions)
        holds[name] = holds.get(name, SpecifierSet()) & SpecifierSet(public)
    return holds


def _requirement(spec: str, option: str) -> tuple[str, SpecifierSet]:
    """packaging.requirements would take a sixth of the answer's time to import."""
    wanted = f"{option} takes one package, such as transformers==4.48.3 or 'trl<0.15'"
    if len(spec) > LONGEST_NAME:
        raise UsageError(f"{wanted}, in at most {LONGEST_NAME} characters.")
    found = _HOLD.fullmatch(spec.strip())
    if found and re.search("[@;]", found["versions"]):
        raise UsageError(f"{wanted}, with no URL or marker, not {spec!r}.")
    if found and not re.search(r"(^|-)v?\d+\.\d", found["name"]):
        with suppress(InvalidSpecifier):
            return found["name"], SpecifierSet(found["versions"])
    raise UsageError(f"{wanted}, not {spec!r}.")


def _package(typed: str, catalog: Catalog, locked_packages: Container[str]) -> str:
    name = canonical(typed)
    if name in catalog.packages or name in locked_packages:
        return name
    near = closest(name, catalog.packages, cutoff=0.8)
    if near is None:
        return name
    if squash(near) == squash(name):
        return near
    raise UsageError(f"{typed!r} is not a package that compat tracks. Did you mean {near!r}?")


def holds_in(text: str, known: Container[str]) -> tuple[list[str], str | None]:
    """What people type into one field, as specifiers and a Python. A stray word is refused."""
    text = re.sub(
        r"[`'\"\u2018\u2019\u201c\u201d]|\band\b|;|^\W*(uv )?pip3? install\b|(?<!\S)-\S+",
        " ",
        text.lower(),
    )
    text = re.sub(r"\s*([<>=!~]=?|,(?=\s*[<>=!~]))\s*", r"\1", text)
    text = re.sub(r"(?<=[a-z\]])(?:=|\s+v?)(?=\d)", "==", text)
    holds, python = [], None
    for spec in filter(None, re.split(r"\s+|,(?![<>=!~])", text)):
        name = canonical(re.split(r"[^\w.-]", spec)[0])
        if name == "python":
            python = parse_python(spec.removeprefix(name).lstrip("=~"))
        elif name in known or name == "pytorch":
            holds.append(spec.replace("pytorch", "torch") if name == "pytorch" else spec)
        else:
            raise UsageError(
                f"{spec[:LONGEST_NAME]!r} is not a package that compat knows, as in torch==2.6.0."
            )
    return holds, python


ALL = "all"  # what --upgrade means with no package


def every_library(catalog: Catalog, installed: Iterable[str]) -> dict[str, SpecifierSet]:
    """But for torch, which is tied to a driver."""
    axes = {name for name, each in catalog.packages.items() if each.role == "axis"}
    return {e: SpecifierSet() for e in installed if e in axes - {catalog.dependencies.backend}}
