"""`compat index`, and releases that are read on demand."""

import shutil

from support import CATALOG, compat, run_of, save, stack

from hf_compat.catalog.checklist import ProbeCase
from hf_compat.index.extract.update import update_index
from hf_compat.index.manifest import SHIPPED
from hf_compat.index.storage import PackageFile
from hf_compat.rules.from_source import SourceRules

PEFT = {
    "peft/__init__.py": "from transformers import a\nLoraConfig = PeftModel = get_peft_model = a"
}
CASES = [ProbeCase("import-peft", "")]


def publish(mirror, version, text="a = 1"):
    mirror.wheel("transformers", version, {"transformers/__init__.py": text})


def contents(folder):
    tables = {path.name: PackageFile(path).table() for path in folder.glob("*.zip")}
    return tables | {path.name: path.read_bytes() for path in folder.rglob("*.json*")}


def test_an_interrupted_update_resumes_and_equals_a_fresh_one(mirror, tmp_path):
    def index(name):
        mirror.fetched.clear()
        return compat("index", "peft", "transformers", "--into", tmp_path / name)

    mirror.wheel("peft", "1", PEFT)
    publish(mirror, "1")
    assert index("kept").stdout == "New releases read: 2. Groups linked: 1.\n"
    assert index("kept").stdout == "New releases read: 0. Groups linked: 0.\n"

    publish(mirror, "1.5")
    publish(mirror, "2", "")
    mirror.failing.add("/transformers/transformers-2-py3-none-any.whl")
    done = index("kept")
    assert done.returncode == 2
    assert "cannot read transformers-2-py3-none-any.whl" in done.stderr

    mirror.failing.clear()
    assert index("kept").returncode == 0
    assert mirror.fetched == {"transformers-2-py3-none-any.whl"}
    assert (
        tmp_path / "kept/transformers.added"
    ).read_text() == "=1.5\n=2\n@transformers\n-a\tvalue\n"
    index("fresh")
    assert contents(tmp_path / "kept") == contents(tmp_path / "fresh")
    assert b"cannot import name 'a'" in (tmp_path / "kept/conflicts/tasks.jsonl").read_bytes()


def test_an_unknown_package_is_refused(mirror, tmp_path):
    done = compat("index", "transfromers", "--into", tmp_path / "index")
    assert (done.returncode, "Did you mean 'transformers'?" in done.stderr) == (2, True)


def test_a_newer_release_is_read_once_and_then_needs_no_network(mirror, build):
    mirror.wheel("peft", "1", PEFT)
    publish(mirror, "1")
    folder, stack = build(), {"peft": "1", "transformers": "2"}
    rules = SourceRules(CATALOG, folder)
    assert rules.unread(stack) == {"transformers": "2"}
    assert rules.read_on_demand(stack) == {
        "transformers": "the package index has no transformers 2"
    }
    assert rules.striking(stack, CASES, whole=True) == []

    publish(mirror, "2", "")
    assert rules.read_on_demand(stack) == {}
    mirror.files.clear()
    for each in (rules, SourceRules(CATALOG, folder)):
        (found,) = each.striking(stack, CASES, whole=True)
        assert (found.certain, found.rule.ranges) == (True, {"peft": "==1", "transformers": "==2"})
        assert each.unread(stack) == {}


def test_nothing_is_fetched_or_claimed_for_what_the_index_can_never_hold(mirror, build):
    mirror.wheel("peft", "1", PEFT)
    publish(mirror, "1", "")
    rules = SourceRules(CATALOG, build())
    assert rules.striking({"peft": "1.0", "transformers": "1+cpu"}, CASES, whole=True)
    for version in ("0.5", "2.dev0", "1+source.git"):
        stack = {"peft": "1", "transformers": version}
        assert (rules.unread(stack), rules.striking(stack, CASES, whole=True)) == ({}, [])


def test_update_brings_an_index_that_is_ahead_of_the_shipped_one(mirror, tmp_path):
    store = save(tmp_path / "store", run_of(stack()))
    shutil.copytree(SHIPPED, store / "symbols")
    mirror.wheel("peft", "99", {"peft/__init__.py": "brand_new = 1"})
    update_index(store / "symbols", CATALOG, ["peft"], print)
    assert compat("symbol", "peft.brand_new").returncode == 3
    assert compat("update", "--from", store).returncode == 0
    assert "is in peft >=99" in compat("symbol", "peft.brand_new").stdout

    (store / "symbols/peft.added").unlink()
    done = compat("update", "--from", store)
    assert (done.returncode, "does not match its manifest" in done.stderr) == (2, True)
