"""Describes what users depend on, for whichever compat is installed.

release-0.1.json is this script's output under commit 74368af. A later release adds a file of its
own, made in the same way, and the earlier files are never rewritten.
"""

import argparse
import contextlib
import inspect
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import msgspec.inspect as types
import requests

import hf_compat
from hf_compat.cli.main import main

HERE = Path(__file__).parent
STORE = HERE.parent / "evidence/format-1"
FOR = "--python=3.11 --platform=linux-x86_64"
BROKEN = "accelerate==1.2.1\ndatasets==3.2.0\ntorch==2.4.1\ntransformers==4.47.0\ntrl==0.12.1\n"
LOG = "AttributeError: 'DynamicCache' object has no attribute 'get_max_length'\n"
FILES = {
    "broken.txt": BROKEN,
    "train.log": LOG,
    "quiet.log": "KeyError: 'mine'\n",
    "checkpoint/config.json": '{"model_type": "llava"}',
    "rows.jsonl": '{"text": "<image>", "images": ["missing.png"]}\n',
}
CALLS = [
    f"resolve --model=internlm2 --task=lora {FOR} --format=requirements -o good.txt",
    f"resolve --model=internlm2 --task=lora {FOR} --format=json",
    f"resolve --model=qwen3 --with=transformers<4.51 {FOR} --format=json",
    "resolve --model=qwen3 --python=3.11 --platform=darwin-arm64 --format=json",
    "resolve --model=internml2",
    f"check -r good.txt --model=internlm2 --task=lora {FOR} --format=json",
    "check -r good.txt --model=internlm2 --task=lora --python=3.11 --platform=darwin-arm64",
    f"check -r broken.txt --task=dpo {FOR} --format=json",
    f"check -r broken.txt --task=dpo {FOR} --format=sarif",
    f"check -r broken.txt --baseline=broken.txt --task=dpo {FOR} --format=json",
    f"check -r good.txt --upgrade=transformers==4.48.3 --model=internlm2 --task=lora {FOR}",
    "check -r missing.txt",
    "diagnose train.log --format=json",
    "diagnose quiet.log --format=json",
    "preflight checkpoint --data=rows.jsonl --format=json",
    *(f"list {kind} --format=json" for kind in ("models", "tasks", "breakages", "stacks")),
    "explain internlm2 --format=json",
    "explain no-such-id",
    "merge STORE --results=merged",
    "explain 1b924f087871 --results=merged --format=json",
    "table --task=lora --results=merged --format=json",
    "report --baseline=STORE --results=merged --format=json",
    "update --from=merged",
]
ROUTES = {
    "/v1/resolve?model=internlm2&task=lora&python=3.11&with=torch<2.7&variant=A": None,
    "/v1/resolve?model=internml2": None,
    "/v1/badge?model=qwen3&task=sft": None,
    "/v1/check": {"requirements": BROKEN, "model": "llama", "tasks": ["dpo"], "python": "3.11"},
    "/v1/diagnose": {"log": LOG},
    **dict.fromkeys(["/v1/breakages", "/healthz", "/openapi.json", "/v1/nothing"]),
    **dict.fromkeys(["/", "/errors.html", "/paste.html", "/models/internlm2.html"]),
    **dict.fromkeys(["/stacks/66fc1d4c7071.html", "/badges/qwen3/sft.json", "/data/stacks.json"]),
}


def options_of(command):
    """Each flag, or positional argument, with its choices, or else whether it takes a value."""
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse_args:
        parse_args.side_effect = SystemExit
        with contextlib.suppress(SystemExit):
            main([command])
    commands = parse_args.call_args.args[0]._subparsers._group_actions[0].choices
    if not command:
        return list(commands)
    return {
        flag: list(each.choices or ["VALUE"] * (each.nargs != 0))
        for each in commands[command]._actions
        for flag in each.option_strings or [f"positional {each.dest}"]
    }


def keys_of(document):
    """At the top, and in a listing's items. `fields_of` has what lies deeper."""
    items = document.get("items", ())
    return sorted({*document, *(f"items.{key}" for each in items[:1] for key in each)})


def call(line):
    """In the current folder, which has FILES."""
    printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with contextlib.redirect_stdout(printed):
        code = main([each.replace("STORE", str(STORE)) for each in line.split()])
    text = printed.buffer.getvalue()
    return code, keys_of(json.loads(text)) if text.startswith(b"{") else []


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@contextlib.contextmanager
def service():
    command = [sys.executable, "-m", "hf_compat", "serve", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1].rstrip("/")
        finally:
            server.terminate()


def ask(url, route):
    body = ROUTES.get(route)
    reply = requests.request("POST" if body else "GET", url + route, json=body, timeout=120)
    return reply.status_code, keys_of(reply.json()) if "json" in reply.headers[
        "content-type"
    ] else []


def parameters_of(function):
    """Those that may be given by position come first, numbered."""
    listed = inspect.signature(function).parameters.values()
    return [
        *(f"{at}:{e.name}" for at, e in enumerate(listed) if e.kind == e.POSITIONAL_OR_KEYWORD),
        *(each.name for each in listed if each.kind == each.KEYWORD_ONLY),
    ]


def fields_of(kind, path=""):
    """Every JSON key, at any depth, as `path:type`, and its attribute where that differs."""
    if isinstance(kind, types.UnionType):
        return [line for each in kind.types for line in fields_of(each, path)]
    if isinstance(kind, types.StructType):
        names = (
            (e, e.name if e.name == e.encode_name else f"{e.encode_name}={e.name}")
            for e in kind.fields
        )
        return [line for each, name in names for line in fields_of(each.type, f"{path}.{name}")]
    if inner := getattr(kind, "item_type", None) or getattr(kind, "value_type", None):
        return fields_of(inner, path + ("{}" if isinstance(kind, types.DictType) else "[]"))
    name = type(kind).__name__.removesuffix("Type").lower().replace("literal", "str")
    return [f"{path.removeprefix('.')}:{name}"]


def public(name):
    value = getattr(hf_compat, name)
    if not isinstance(value, type):
        return parameters_of(value)
    return [] if issubclass(value, Exception) else fields_of(types.type_info(value))


def findings_for(lock, **options):
    answer = hf_compat.check(
        text=lock, python="3.11", platform="linux-x86_64", sealed=True, **options
    )
    return answer.findings


def describe():
    rules = hf_compat.list_breakages()
    with service() as url:
        routes = {route: ask(url, route) for route in ROUTES}
    witnesses = sorted({each.stacks[0] for each in rules if each.kind == "breakage"})[::4]
    found = {e: findings_for("\n".join(hf_compat.explain(e).lock)) for e in witnesses}
    return {
        "options": {command: options_of(command) for command in options_of("")},
        "api": {name: " ".join(public(name)) for name in hf_compat.__all__},
        "routes": routes,
        "rules": {each.id: each.stacks[0] for each in rules},
        "findings": {
            stack: ids
            for stack, each in found.items()
            if (ids := [e.id for e in each if e.basis == "observed"])
        },
        "ids": {
            kind: " ".join(each.id for each in getattr(hf_compat, f"list_{kind}")())
            for kind in ("models", "tasks", "stacks")
        },
        "calls": {line: call(line) for line in CALLS},
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPAT_HOME"] = f"{scratch}/home"
        os.chdir(scratch)
        write_files(Path(scratch))
        parts = (
            f'"{part}": {{\n'
            + ",\n".join(json.dumps({k: v})[1:-1] for k, v in rows.items())
            + "\n}"
            for part, rows in describe().items()
        )
        print("{" + ",\n".join(parts) + "}")
