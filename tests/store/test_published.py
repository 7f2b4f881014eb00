"""The table, the report of changes, and fetching a published matrix."""

import csv
import json
import zipfile
from contextlib import nullcontext
from datetime import datetime, timedelta, timezone

import pytest
import yaml
from served import serving
from support import ROOT, compat, resolve_json, run_of, save, stack

from hf_compat.locations import SHIPPED_RESULTS

UNSEEN = ("--with=transformers==4.48.3.post9",)


def test_the_readmes_table_is_current():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    table = compat(
        "table", "--task=lora,sft,dpo,grpo,deepspeed", "--results", SHIPPED_RESULTS
    ).stdout
    assert f"<!-- compat table -->\n{table}<!--" in readme, "run `nox -s readme`"


def test_the_tables_formats_agree(tmp_path):
    options = ("--task=lora", "--results", save(tmp_path, run_of(stack("3.11"))))
    first = json.loads(compat("table", "--format=json", *options).stdout)["items"][0]
    row = next(csv.DictReader(compat("table", "--format=csv", *options).stdout.splitlines()))
    assert (row["model"], row["stack"], row["peft"]) == (
        "llama",
        first["stack"],
        first["pins"]["peft"],
    )
    (tmp_path / "a.md").write_text("a\n<!-- compat table -->\nold\n<!-- /compat table -->\nb\n")
    compat("table", "--into", tmp_path / "a.md", *options)
    table = compat("table", *options).stdout
    assert "| llama | 4.48.3 |\n| llama3.1 | untested |" in table
    assert (
        tmp_path / "a.md"
    ).read_text() == f"a\n<!-- compat table -->\n{table}<!-- /compat table -->\nb\n"


def test_the_report_lists_what_broke_and_what_was_mended(tmp_path):
    def ran(version, error=""):
        outcomes = {"lora": "fail"} if error else {}
        return run_of(stack("3.11", transformers=version), outcomes=outcomes, error=error)

    old = [ran("4.48.3"), ran("4.49.0", "TypeError: old")]
    before = save(tmp_path / "a", *old)
    after = save(tmp_path / "b", *old, ran("4.50.0"), ran("4.51.0", "TypeError: new"))
    report = compat("report", "--baseline", before, "--results", after).stdout
    broke, mended, moved = report.split("**")[2::2]
    assert ("TypeError: new" in broke, "TypeError: old" in broke) == (True, False)
    assert "transformers 4.50.0: `TypeError: old`" in mended
    assert "llama lora: 4.48.3 to 4.50.0" in moved


def test_the_shipped_results_are_no_news_against_themselves():
    report = compat("report", "--baseline", SHIPPED_RESULTS, "--results", SHIPPED_RESULTS).stdout
    assert [each.strip() for each in report.split("**")[2::2]] == ["- Nothing."] * 3


@pytest.mark.parametrize("how", ["store", "url"])
def test_update_adds_a_published_matrix(tmp_path, how):
    store = save(tmp_path / "store", run_of(stack(transformers="4.48.3.post9")))
    with serving("--results", store) if how == "url" else nullcontext(tmp_path / how) as source:
        assert compat("update", "--from", source).returncode == 0
    assert resolve_json(*UNSEEN)[0] == 0


def test_a_damaged_matrix_changes_nothing(tmp_path):
    store = save(tmp_path / "store", run_of(stack(transformers="4.48.3.post9")))
    for _ in range(3):
        compat("update", "--from", store)
    kept = sorted((tmp_path / "home").rglob("*"))
    assert len(list(tmp_path.glob("home/published/*/runs"))) == 2
    (path,) = store.glob("runs/*")
    path.write_text(path.read_text().replace("post9", "post8"))
    with zipfile.ZipFile(tmp_path / "stray.zip", "w") as archive:
        archive.writestr("runs/../../stray.jsonl", "")
    for source, words in ((store, path.name), (tmp_path / "stray.zip", "no runs"), (path, "zip")):
        done = compat("update", "--from", source)
        assert (done.returncode, words in done.stderr) == (2, True)
    assert sorted((tmp_path / "home").rglob("*")) == kept


@pytest.mark.parametrize(("days", "said"), [(29, False), (32, True)])
def test_answers_say_when_the_evidence_is_old(tmp_path, days, said):
    store = save(tmp_path, run_of(stack(), time=datetime.now(timezone.utc) - timedelta(days=days)))
    assert ("days old" in compat("resolve", "--results", store).stdout) == said


def test_no_job_that_runs_packages_can_write():
    for path in (ROOT / ".github" / "workflows").iterdir():
        workflow = yaml.safe_load(path.read_text())
        assert workflow["permissions"] == {}
        for job in workflow["jobs"].values():
            commands = " ".join(step.get("run", "") for step in job["steps"])
            assert "write" not in job["permissions"].values() or not (
                ".ci/" in commands or "pip" in commands
            )
