"""The command as it is started: its launchers stood in for, and a notebook made a script."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hf_compat import locations
from hf_compat.errors import UsageError
from hf_compat.scripts.reader import notebooks, parsing
from hf_compat.scripts.reader.uses import Source

_LAUNCH = locations.PROBES / "rehearsal" / "launch.py"
_SKIP_OPTIONS = 'while [ "${1#-}" != "$1" ]; do shift; done'
# Each is a shell script. {python} is the environment's, and {launch} starts the ranks.
_SHIMS = {
    "python": """case "$1 $2" in
  "-m torch.distributed.run" | "-m torch.distributed.launch" | "-m accelerate.commands.launch")
    shift; exec {launch} "$@";;
  "-u -m") shift; exec "$0" "$@";;
esac
exec {python} "$@\"""",
    "torchrun": 'exec {launch} torchrun "$@"',
    "deepspeed": 'exec {launch} deepspeed "$@"',
    "accelerate": '[ "$1" = launch ] || exit 0\nshift; exec {launch} "accelerate launch" "$@"',
    "srun": f'{_SKIP_OPTIONS}\nexec "$@"',
    "nvidia-smi": "echo 'GPU 0: a CPU'",
    # The environment is already chosen, and must stay as it is.
    **dict.fromkeys(("pip", "pip3", "conda", "module", "wandb", "huggingface-cli", "hf"), ":"),
}


class Command(NamedTuple):
    words: list[str]
    notebook: str = ""
    lines: Sequence[tuple[int, int]] = ()  # for each line of its script, the cell and line


def write_shims(folder: Path, python: str) -> None:
    folder.mkdir()
    quoted = shlex.quote(python)
    launch = f"{quoted} -I {shlex.quote(str(_LAUNCH))}"
    for name, text in {**_SHIMS, "python3": _SHIMS["python"]}.items():
        body = text.replace("{python}", quoted).replace("{launch}", launch)
        (folder / name).write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
        (folder / name).chmod(0o755)


def as_started(
    words: Sequence[str], scratch: Path, path: str, edited: Mapping[str, bytes]
) -> Command:
    """`path` is where programs are looked for."""
    if len(words) == 1 and " " in words[0] and not os.path.exists(words[0]):
        return Command(["bash", "-c", words[0]])
    if notebook := next((each for each in words if each.endswith(".ipynb")), None):
        content = edited.get(os.path.realpath(notebook))
        source = (
            parsing.as_source(content.decode("utf-8-sig"), notebook)
            if content
            else parsing.read_source(notebook)
        )
        return _of_notebook(source, scratch / "notebook.py")
    count = next((at for at, each in enumerate(words) if "=" not in each), len(words))
    variables, (program, *arguments) = words[:count], words[count:] or [""]
    name = Path(program).name
    if program.endswith((".py", ".sh", ".slurm", ".sbatch")):
        if not os.path.isfile(program):
            raise UsageError(f"there is no script {program}.")
        arguments, program = [program, *arguments], "python" if name.endswith(".py") else "bash"
    elif name in _SHIMS or name.startswith("python"):  # whichever environment it names
        program = "python" if name.startswith("python") else name
    elif program == "sbatch":
        program = "bash"
    elif not shutil.which(program, path=path):
        raise UsageError(f"there is no program {program!r} to rehearse.")
    script = arguments[0] if arguments and program in ("python", "bash", "sh") else "-"
    if not script.startswith("-") and not os.path.exists(script):
        raise UsageError(f"there is no script {script}.")
    return Command(["env", *variables, program, *arguments])


def _of_notebook(source: Source, script: Path) -> Command:
    name, text, lines = source.name, ["display = print"], [(0, 0)]
    for cell in source.cells:
        if written := re.match(r"%%writefile (\S+)\s*\n", cell.text):
            text.append(f"open({written[1]!r}, 'w').write({cell.text[written.end() :]!r})")
            lines.append((cell.number, 1))
            continue
        try:
            own = notebooks.as_python(cell.text).split("\n")
        except SyntaxError as error:
            raise UsageError(f"{name}, cell {cell.number}, does not parse: {error.msg}.") from error
        text += own
        lines += [(cell.number, line) for line in range(1, len(own) + 1)]
    script.write_text("\n".join(text), encoding="utf-8")
    folder = os.path.dirname(name) or "."
    return Command(
        ["sh", "-c", 'cd "$0" && PYTHONPATH="$PYTHONPATH:." exec python "$1"', folder, str(script)],
        name,
        lines,
    )
