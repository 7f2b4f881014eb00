"""`diagnose` and `preflight` on large inputs."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow
import pyarrow.parquet

from benchmarks.processes import typical

ROWS = 1_000_000
ERROR = "TypeError: DPOTrainer.log() takes 2 positional arguments but 3 were given\n"


def _data(scratch: Path) -> list[Path]:
    (scratch / "config.json").write_text('{"model_type": "llava", "vision_config": {}}')
    (scratch / "cat.png").touch()
    turns = [("user", "<image>What is the cat on? "), ("assistant", "It is on the mat. " * 10)]
    row = {"messages": [{"role": e, "content": text} for e, text in turns], "images": ["cat.png"]}
    lines, array, parquet = (scratch / f"rows.{each}" for each in ("jsonl", "json", "parquet"))
    text, batch = json.dumps(row), pyarrow.Table.from_pylist([row] * 1000)
    with lines.open("w") as file:
        file.writelines(f"{text}\n" for _ in range(ROWS))
    with array.open("w") as file:
        file.writelines(f"{',' if number else '['}{text}" for number in range(ROWS))
        file.write("]")
    pyarrow.parquet.write_table(pyarrow.concat_tables([batch] * (ROWS // 1000)), parquet)
    return [lines, array, parquet]


def measure() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        step = "[rank0]: {'loss': 1.2345, 'grad_norm': 0.5, 'epoch': 0.1}  45%|████▌  | 45/100\r"
        with (scratch / "log").open("w", encoding="utf-8") as file:
            file.writelines(step for _ in range(100 * 2**20 // len(step.encode())))
            file.write(ERROR)
        yield f"diagnose, 100 MB: {typical(scratch, 'diagnose', scratch / 'log', repeats=3)}"

        for path in _data(scratch):
            taken = typical(scratch, "preflight", scratch, "--data", path, repeats=1)
            yield f"preflight, {ROWS:,} rows of {path.suffix[1:]}: {taken}"
