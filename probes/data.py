"""The datasets library on local files. Nothing here needs transformers."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
from datasets import Dataset, load_dataset, load_from_disk

from .case import Case, expect

ROWS: list[dict[str, Any]] = [{"text": f"row {n} é", "ids": [n, n + 1]} for n in range(4)]
IDS = [row["ids"] for row in ROWS]


def _expect_rows(dataset: Any, source: str) -> None:
    expect(list(dataset) == ROWS, f"wrong rows from {source}", list(dataset))


def load(case: Case) -> None:
    Path("folder").mkdir()
    lines = "".join(json.dumps(row) + "\n" for row in ROWS)
    Path("folder/train.jsonl").write_text(lines, encoding="utf-8")
    Path("rows.json").write_text(json.dumps(ROWS), encoding="utf-8")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), "rows.parquet")

    for kind, name in (("json", "folder/train.jsonl"), ("json", "rows.json")):
        _expect_rows(load_dataset(kind, data_files=name)["train"], name)
    _expect_rows(load_dataset("parquet", data_files="rows.parquet")["train"], "parquet")
    _expect_rows(load_dataset("./folder")["train"], "a folder")
    Dataset.from_list(ROWS).save_to_disk("saved")
    _expect_rows(load_from_disk("saved"), "load_from_disk")


def transform(case: Case) -> None:
    def totals(batch: dict[str, Any]) -> dict[str, Any]:
        return {"total": [sum(ids) for ids in batch["ids"]]}

    for processes in (None, 2):
        mapped = Dataset.from_list(ROWS).map(totals, batched=True, num_proc=processes)
        kept = [row["total"] for row in mapped.filter(lambda row: row["total"] > 1)]
        expect(kept == [3, 5, 7], "wrong rows after map and filter", kept)


def numpy_format(case: Case) -> None:
    ids = Dataset.from_list(ROWS).with_format("numpy")[:]["ids"]
    expect(ids.shape == (4, 2) and ids.tolist() == IDS, "wrong array in numpy format", ids)


def torch_format(case: Case) -> None:
    ids = Dataset.from_list(ROWS).with_format("torch")[:]["ids"]
    expect(type(ids).__name__ == "Tensor" and ids.tolist() == IDS, "wrong tensor", ids)


def _media_rows(*present: bool) -> Any:
    for index, exists in enumerate(present):
        if exists:
            Path(f"{index}.png").write_bytes(b"." * index)
    return Dataset.from_dict({"image": [f"{index}.png" for index in range(len(present))]})


def _sizes(dataset: Any, no_rows: dict[str, Any]) -> list[int]:
    """A preprocessing step as frameworks write it: it drops the batches that it cannot read."""

    def measure(batch: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"size": [len(Path(name).read_bytes()) for name in batch["image"]]}
        except OSError:
            return no_rows

    mapped = dataset.map(measure, batched=True, batch_size=1, remove_columns=["image"])
    return [row["size"] for row in mapped]


def map_returns_no_columns(case: Case) -> None:
    def drop_second(batch: dict[str, Any], indices: list[int]) -> dict[str, Any]:
        return {} if indices == [1] else {"index": indices}

    mapped = Dataset.from_list(ROWS).map(
        drop_second, batched=True, batch_size=1, with_indices=True, remove_columns=["text", "ids"]
    )
    expect([row["index"] for row in mapped] == [0, 2, 3], "wrong rows after dropping a batch")


def map_returns_empty_columns(case: Case) -> None:
    sizes = _sizes(_media_rows(True, False, True), no_rows={"size": []})
    expect(sizes == [0, 2], "wrong rows after dropping a batch", sizes)


def media_file_missing(case: Case) -> None:
    sizes = _sizes(_media_rows(True, False, True), no_rows={})
    expect(sizes == [0, 2], "wrong rows after dropping a batch", sizes)


def media_files_filtered(case: Case) -> None:
    rows = _media_rows(True, False, True).filter(lambda row: Path(row["image"]).exists())
    sizes = _sizes(rows, no_rows={})
    expect(sizes == [0, 2], "wrong rows after filtering out missing files", sizes)


def list_feature(case: Case) -> None:
    """A parquet file whose list column is described the way datasets 4 describes it."""
    ids = {"_type": "List", "feature": {"_type": "Value", "dtype": "int64"}}
    features = {"text": {"_type": "Value", "dtype": "string"}, "ids": ids}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.Table.from_pylist(ROWS).replace_schema_metadata(metadata)
    pyarrow.parquet.write_table(table, "rows.parquet")
    _expect_rows(load_dataset("parquet", data_files="rows.parquet")["train"], "parquet")
