"""The shipped conflicts, against the stored runs and through the real command."""

from support import CATALOG, check_json

from hf_compat.index.conflicts import TASKS
from hf_compat.index.manifest import SHIPPED, read_manifest
from hf_compat.locations import SHIPPED_RESULTS
from hf_compat.rules.from_source import SourceRules
from hf_compat.store.files import read_runs
from hf_compat.store.results import measurements


def test_every_package_is_read_and_every_group_linked():
    manifest = read_manifest(SHIPPED)
    assert set(manifest.packages) == {*CATALOG.packages, *CATALOG.neighbours}
    assert set(manifest.linked) == {TASKS, *CATALOG.neighbours}


def test_no_certain_rule_covers_a_stored_pass():
    rules, wrong = SourceRules(CATALOG), []
    for each in measurements(CATALOG, read_runs([SHIPPED_RESULTS]), "cpu").values():
        versions = {**each.versions, "python": each.stack.python}
        found = rules.striking(versions, filter(each.passed, each.results), whole=True)
        wrong += [(each.id, one.rule.error, one.rule.citations) for one in found if one.certain]
    assert wrong == []


def test_a_package_is_not_blamed_for_lacking_what_it_ships_a_copy_of():
    rules = [each.rule for each in SourceRules(CATALOG).all()]
    lacking = {each.lacking for each in rules if "setuptools" in each.packages}
    assert not lacking & {"packaging", "platformdirs"}
    assert "packaging" in {each.lacking for each in rules if "safetensors" in each.packages}


def test_a_neighbour_that_cannot_import_is_a_finding_unless_a_task_narrows_the_question(tmp_path):
    pins = tmp_path / "requirements.txt"
    pins.write_text("diffusers==0.25.0\nhuggingface-hub==0.26.0\ntransformers==4.46.3\n")
    _, answer = check_json("-r", pins)
    (finding,) = (each for each in answer["findings"] if "cached_download" in each["error"])
    assert (finding["basis"], finding["packages"]) == ("source", ["diffusers", "huggingface-hub"])
    _, narrowed = check_json("-r", pins, "--task=generate")
    assert not any("cached_download" in each["error"] for each in narrowed["findings"])
    assert any("cached_download" in each["error"] for each in narrowed["warnings"])
