"""`compat site`, and its folder opened with no server."""

import pytest
from playwright.sync_api import expect
from support import compat, run_of, save, stack

MARKUP = "TypeError: <img src=x onerror=\"document.title='run'\"></script> is not callable here"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Written over an earlier site, of which one page must go."""
    root = tmp_path_factory.mktemp("written")
    newer = run_of(stack("3.11", transformers="4.49.0"), outcomes={"lora": "fail"}, error=MARKUP)
    store = save(root / "store", run_of(stack("3.11")), newer)
    (root / "site/stacks").mkdir(parents=True)
    (root / "site/.compat-site").write_text("stacks/earlier.html\n../store/runs")
    for name in ("stacks/earlier.html", "CNAME"):
        (root / "site" / name).touch()
    assert compat("site", "-o", root / "site", "--results", store).returncode == 0
    return root / "site"


def test_only_an_earlier_sites_files_are_replaced(folder):
    assert not (folder / "stacks/earlier.html").exists()
    assert (folder / "CNAME").exists()
    assert compat("site", "-o", folder.parent, "--results", folder.parent / "store").returncode == 2


def test_update_takes_the_results_from_a_site(folder):
    assert compat("explain", stack("3.11").id).returncode == 2
    assert compat("update", "--from", folder).returncode == 0
    assert compat("explain", stack("3.11").id).returncode == 0


def test_the_folder_answers_and_says_that_its_evidence_is_old(folder, page):
    page.goto((folder / "index.html").as_uri())
    expect(page.locator(".notice")).to_contain_text("days old")
    expect(page.locator("#install")).to_contain_text("transformers==4.48.3")
    page.locator("#model").select_option("qwen3")
    expect(page.locator("#verdict")).to_contain_text("untested")
    page.go_back()
    expect(page.locator("#verdict")).to_contain_text("verified llama")


def test_markup_in_an_error_stays_text(folder, page):
    page.goto((folder / "index.html").as_uri())
    page.locator("#error").fill(MARKUP)
    page.locator("#found .match a").click()
    grid = f"{(folder / 'models/llama.html').as_uri()}#transformers=4.49.0&task=lora"
    pages = (
        folder / "errors.html",
        *folder.glob(f"stacks/{stack('3.11', transformers='4.49.0').id}*"),
    )
    for address in (page.url, grid, *(each.as_uri() for each in pages)):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
