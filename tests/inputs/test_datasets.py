"""Every layout gives the same rows, wherever a block of the file ends."""

import json
import math
from unittest.mock import patch

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_compat.errors import UsageError
from hf_compat.inputs.datasets import json_rows
from hf_compat.inputs.datasets import rows as datasets

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=5,
)
ROWS = st.lists(st.fixed_dictionaries({"text": st.text(), "more": VALUES}), min_size=2, max_size=5)


def read(path, notes=None):
    note = (notes if notes is not None else []).append
    return list(datasets.rows(path, {"text", "messages"}, lambda share: None, note))


@given(ROWS, st.integers(1, 70), st.sampled_from([None, 1]))
def test_each_json_layout_gives_the_rows_that_were_written(tmp_path_factory, rows, block, indent):
    path = tmp_path_factory.mktemp("rows") / "rows.json"
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    by_number = {name: dict(enumerate(values)) for name, values in columns.items()}
    for documents in (rows, [rows], [{"n": 1, "data": rows}], [columns], [by_number]):
        path.write_text("\n".join(json.dumps(each, indent=indent) for each in documents))
        with patch.object(json_rows, "_BLOCK", block):
            assert [row for _, row in read(path)] == rows


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [{"role": "user", "content": "a"}] * 2, "images": ["a.png", "b.png"]},
        {"dialogue": [{"from": "human", "value": "a"}]},
        {"input_ids": [1, 2], "labels": [1, 2]},
        {"text": "a", "tools": [{"name": "b"}]},
    ],
)
def test_a_lone_row_is_not_taken_for_a_table(tmp_path, row):
    (tmp_path / "row.json").write_text(json.dumps(row))
    assert read(tmp_path / "row.json", notes := []) == [(1, row)]
    assert notes == []


def test_nan_is_read_and_a_rows_number_is_its_lines(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"text": "a"}\n\n{"text": NaN}\n')
    _, (number, row) = read(tmp_path / "rows.jsonl")
    assert (number, math.isnan(row["text"])) == (3, True)


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "none"])
def test_parquet_is_read_as_pyarrow_reads_it(tmp_path, compression):
    rows = [
        {"messages": [{"role": "user", "content": "é"}], "image": {"bytes": b"\0", "path": None}},
        {"messages": [], "image": None},
    ] * 3000
    path = tmp_path / "rows.parquet"
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, 999, compression=compression)
    assert [row for _, row in datasets.rows(path, rows[0], print, print)] == rows
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UsageError, match=r"cannot read .*rows\.parquet"):
        read(path)
