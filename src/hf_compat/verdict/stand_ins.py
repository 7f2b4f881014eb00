"""Models whose own code cannot be run here, so that another model runs in their place."""

from packaging.specifiers import SpecifierSet

from hf_compat.answers import Finding
from hf_compat.catalog.schema import Catalog
from hf_compat.versions import parse_bound


def replaced(catalog: Catalog, model: str) -> bool:
    """Whether none of the model's own parts ran. Such a model is never verified or broken."""
    return catalog.probed_as(model) != model


def caps(catalog: Catalog, model: str) -> dict[str, SpecifierSet]:
    stand_in = catalog.models[model].stand_in
    bounds = map(parse_bound, stand_in.caps if stand_in else ())
    return {each.name: SpecifierSet(each.versions) for each in bounds}


def notes(catalog: Catalog, model: str) -> tuple[str, ...]:
    stand_in = catalog.models[model].stand_in
    return (f"Only a stand-in ran: {stand_in.ran}.",) if stand_in else ()


def cap_findings(catalog: Catalog, model: str) -> tuple[Finding, ...]:
    stand_in = catalog.models[model].stand_in
    if not (stand_in and stand_in.caps):
        return ()
    error = f"{model} is capped to {' and '.join(stand_in.caps)}. {stand_in.reason}."
    packages = tuple(caps(catalog, model))
    return (Finding("declared-cap", packages, error, "declared", stand_in.source),)
