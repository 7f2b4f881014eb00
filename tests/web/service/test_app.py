"""`compat serve`, over real HTTP."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from served import serving
from support import LINUX, compat, pins_file, run_of, save, stack


def printed(*arguments, **options):
    return json.loads(compat(*arguments, "--format=json", **options).stdout)


@pytest.mark.parametrize(
    "query",
    [
        [("model", "internlm/internlm2-chat-7b"), ("task", "lora")],
        [("model", "qwen3"), ("task", "sft"), ("task", "lora"), ("with", "transformers<4.50")],
    ],
)
def test_resolve_gives_the_commands_document(service, query):
    served = requests.get(f"{service}v1/resolve", query).json()
    assert served == printed("resolve", *(f"--{name}={value}" for name, value in query))


def test_the_other_routes_give_the_commands_documents(service, tmp_path):
    text = pins_file(tmp_path / "r.txt", transformers="4.41.2", tokenizers="0.19.1").read_text()
    body = {"requirements": text, "model": "qwen2", "tasks": ["lora"], "python": "3.11"}
    options = ("-r-", "--model=qwen2", "--task=lora", "--python=3.11")
    served = requests.post(f"{service}v1/check", json=body).json()
    assert (served["verdict"], served) == ("broken", printed("check", *options, input=text))
    log = "ValueError: Schema and number of arrays unequal"
    served = requests.post(f"{service}v1/diagnose", json={"log": log}).json()
    assert served["matches"]
    assert served == printed("diagnose", input=log)
    served = requests.get(f"{service}v1/symbol?name=transformers.AdamW").json()
    assert served["present"]
    assert served == printed("symbol", "transformers.AdamW")
    assert requests.get(f"{service}v1/breakages").json() == printed("list", "breakages")
    assert (
        requests.get(f"{service}v1/badge?model=qwen3&with=transformers<4.50").json()["color"]
        == "red"
    )
    assert requests.get(f"{service}healthz").json()["status"] == "ok"


def test_a_script_gets_the_commands_findings(service, tmp_path):
    pins = pins_file(tmp_path / "r.txt").read_text()
    (tmp_path / "script.py").write_text(
        script := "from transformers import top_k_top_p_filtering\n"
    )
    body = {"requirements": pins, "script": script, "tasks": ["lora"], "python": "3.11"}
    served = requests.post(f"{service}v1/check", json=body).json()
    options = ("-r-", "--script=script.py", "--task=lora", "--python=3.11")
    assert served["findings"][0]["location"] == {"file": "script.py", "line": 1}
    assert served["findings"] == printed("check", *options, input=pins, cwd=tmp_path)["findings"]


def test_a_question_about_an_undeclared_model_changes_no_later_answer(service):
    asked = requests.get(f"{service}v1/resolve?model=xlnet")
    assert (asked.status_code, asked.json()["verdict"]) == (200, "untested")
    assert requests.get(f"{service}v1/resolve?model=own-xlnet").status_code == 400


def test_an_unknown_page_is_html_and_an_unknown_route_is_json(service):
    page, route = (requests.get(service + each) for each in ("models/nothing.html", "v1/nothing"))
    assert (page.status_code, page.headers["content-type"]) == (404, "text/html; charset=utf-8")
    assert (route.status_code, route.json()["error"]) == (404, "Not Found")


def test_no_request_reads_a_file_that_it_names(service, tmp_path):
    pins = pins_file(tmp_path / "r.txt")
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    refusals = {
        "no other file is read": {"requirements": f"-r {pins}"},
        "stdin:3: cannot read": {"requirements": f"dependencies:\n- pip:\n  - -r {pins}"},
        "unknown model": {"requirements": pins.read_text(), "model": str(tmp_path)},
        "torch is not pinned": {"requirements": "torch>=2"},
        "run: Extra inputs": {"requirements": pins.read_text(), "run": True},
        "requirements: Field required": {},
    }
    for words, body in refusals.items():
        response = requests.post(f"{service}v1/check", json=body)
        assert (response.status_code, words in response.json()["error"]) == (400, True), words
    assert requests.get(f"{service}v1/resolve", {"model": str(tmp_path)}).status_code == 400
    assert requests.get(f"{service}%2e%2e/pages.py").status_code == 404


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_10_mb_is_refused(service, chunked):
    body = json.dumps({"log": "x" * 10 * 2**20}).encode()
    headers = {"content-type": "application/json"}
    response = requests.post(
        f"{service}v1/diagnose", iter([body]) if chunked else body, headers=headers
    )
    assert (response.status_code, "10 MB" in response.json()["error"]) == (413, True)


def test_new_results_are_served_without_a_restart(tmp_path):
    store = save(tmp_path / "store", run_of(stack()))
    with serving("--results", store) as url:

        def newest():
            return requests.get(f"{url}v1/resolve?platform={LINUX}").json()["pins"]["transformers"]

        assert newest() == "4.48.3"
        save(store, run_of(added := stack(transformers="4.49.0")))
        assert newest() == "4.49.0"
        assert requests.get(f"{url}stacks/{added.id}.html").ok


def test_generated_requests_cause_no_server_error(service, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service}openapi.json"]
    options = ["--checks=not_a_server_error", "--seed=1", "--max-examples=10"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
