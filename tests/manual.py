"""Runs the manual's examples. As a script, it writes their output into the pages named, or all.

In a `console` block, a line that starts with `$ ` is a command, and what follows is its output.
A page's commands run in order, offline, in a scratch copy of docs/examples/PAGE.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON = "3.11"
_CONSOLE = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```$)")
_COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)$")
# The pages must not change merely because the evidence grows a month old.
_COMPAT = """
import sys
from hf_compat.cli.main import main
from hf_compat.question import options
options.FRESH_DAYS = sys.maxsize
sys.exit(main())
"""


class ExampleError(Exception):
    pass


def refreshed(page, scratch):
    """The page's text, with what each command prints today."""
    if page.name == "reference.md":
        return reference.text()
    folder, examples = scratch / "project", ROOT / "docs/examples" / page.stem.lower()
    if examples.is_dir():
        shutil.copytree(examples, folder)
    (folder / ".git").mkdir(parents=True)
    (scratch / "project/.python-version").write_text(PYTHON)
    env = _environment(scratch)

    def block(found):
        _, *parts = _COMMAND.split(found[0])
        shown = zip(parts[::2], parts[1::2], strict=True)
        return "".join(f"$ {line}\n{_output(line, old, folder, env)}" for line, old in shown)

    return _CONSOLE.sub(block, page.read_text(encoding="utf-8"))


def _environment(scratch):
    python = shlex.quote(sys.executable)
    programs = {"compat": f"{python} -c {shlex.quote(_COMPAT)}", "python": python}
    (scratch / "bin").mkdir()
    for name, command in programs.items():
        (scratch / "bin" / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (scratch / "bin" / name).chmod(0o755)
    inherited = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "CONDA_PREFIX")}
    return inherited | {
        "PATH": f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "src"),
        "PYTHONUTF8": "1",
        "COLUMNS": "100",
        "COMPAT_HOME": str(scratch / "home"),
        "HF_HUB_OFFLINE": "1",
        "UV_OFFLINE": "1",
        "UV_CACHE_DIR": str(scratch / "uv"),
    }


def _output(command, old, folder, env):
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    # An example of an error is begun by hand, with a line that starts "compat: ".
    failed = done.returncode not in (0, 1, 3) or re.search(
        r"(?m)^(compat( \w+)?: |bash: |Traceback \(most)",
        done.stdout * (not command.startswith("cat ")),
    )
    if failed and not old.lstrip().startswith("compat: "):
        raise ExampleError(f"$ {command}\n{done.stdout}")
    return "".join(f"{line.rstrip()}\n" for line in done.stdout.splitlines())


def _verdicts(text):
    return re.findall(r"(?m)^(verified|broken|untested|no match)\b", text)


def rewrite(pages):
    failures = 0
    for page in pages:
        old = page.read_text(encoding="utf-8")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                new = refreshed(page, Path(scratch))
        except ExampleError as error:
            failures += 1
            print(f"{page.name}: an example fails.\n{error}")
            continue
        if new != old:
            page.write_text(new, encoding="utf-8")
            moved = _verdicts(old) != _verdicts(new)
            print(f"{page.name}: rewritten." + " A verdict changed: reread the page." * moved)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(rewrite([Path(each) for each in sys.argv[1:]] or PAGES))
