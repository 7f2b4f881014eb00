import random
import sqlite3
import zlib
from contextlib import closing

import pytest

from hf_compat.errors import DataError
from hf_compat.store.tables import Layer, Tables


def saved(path, values):
    tables = Tables()
    for key, value in values.items():
        tables.put(key, value)
    tables.save(path)
    return Tables(None, Layer(path))


@pytest.mark.parametrize("count", [0, 1, 7, 250])
def test_every_value_is_read_back_whatever_its_size(tmp_path, count):
    source = random.Random(count)
    values = {f"v/{n}": source.randbytes(source.choice((0, 9, 7000, 40_000))) for n in range(count)}
    tables = saved(tmp_path / "layer", values)
    assert {key: tables.get(key, bytes) for key in values} == values
    assert tables.get("absent", bytes) is None


def test_what_values_have_in_common_is_stored_once(tmp_path):
    common = random.Random(1).randbytes(6500)
    values = {f"v/{n}": common + str(n).encode() for n in range(200)}
    saved(tmp_path / "layer", values)
    one_by_one = sum(len(zlib.compress(each)) for each in values.values())
    assert (tmp_path / "layer").stat().st_size < one_by_one / 10


@pytest.mark.parametrize(("key", "kept"), [("lock", 20), ("", 100)])
def test_a_value_or_the_sample_cut_short_is_reported(tmp_path, key, kept):
    path = tmp_path / "layer"
    saved(path, {"lock": random.Random(1).randbytes(7000)})
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE t SET value = substr(value, 1, ?) WHERE key = ?", (kept, key))
    with pytest.raises(DataError, match="is damaged"):
        Tables(None, Layer(path)).get("lock", bytes)
