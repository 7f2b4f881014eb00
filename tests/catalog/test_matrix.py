import ast
import shutil

import pytest
from support import CATALOG

from hf_compat import locations
from hf_compat.catalog.checklist import applies, checklist
from hf_compat.catalog.loading import load_catalog, load_stacks
from hf_compat.errors import DataError


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("probes.toml", "revision = 1", "revison = 1", "import-torch.*revison"),
        ("tasks.toml", '"save-reload"', '"save-relaod"', "save-relaod"),
        ("pitfalls.toml", '["qwen"]', '["qwn"]', "qwn"),
        ("models.toml", "[llama]", "[llama", "cannot read"),
        ("stacks/xtuner.toml", '["internlm2"]', '["internlm"]', "'internlm'"),
    ],
)
def test_a_slip_in_the_matrix_is_named(tmp_path, file, old, new, words):
    matrix = shutil.copytree(locations.MATRIX, tmp_path / "matrix")
    (matrix / file).write_text((matrix / file).read_text().replace(old, new, 1))
    with pytest.raises(DataError, match=words) as raised:
        load_stacks(load_catalog(matrix), matrix)
    assert file in str(raised.value)


def test_every_probe_is_used_and_has_its_function():
    used = {name for name, probe in CATALOG.probes.items() if probe.works_around}
    for model in CATALOG.models:
        for task in CATALOG.task_ids:
            for framework in (None, *CATALOG.frameworks):
                if applies(CATALOG, model, task, framework):
                    found = checklist(CATALOG, model, [task], framework)
                    checks = found.required + found.if_installed + found.warns + found.triggers
                    used |= {check.probe for check in checks}
    assert used == set(CATALOG.probes)
    for probe in CATALOG.probes.values():
        script, function = probe.entry.split(":")
        assert f"\ndef {function}(case: Case)" in (locations.PROBES / f"{script}.py").read_text()


@pytest.mark.parametrize("path", sorted(locations.PROBES.rglob("*.py")), ids=lambda path: path.name)
def test_probes_run_on_python_3_9_and_know_no_versions(path):
    tree = ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 9))
    code = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    code += [
        ast.unparse(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    # A rehearsal decides no outcome by a version. It stands in for what a release lacks on a CPU.
    banned = ["hf_compat"] if path.parent.name == "rehearsal" else ["hf_compat", "version", "mock"]
    assert not [each for each in code if any(word in each for word in banned)]
