import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from hf_compat.index import storage
from hf_compat.index.records import Record

RELEASES = [f"1.{minor}" for minor in range(6)]
MODULES = st.sampled_from(["a", "a.b", "a.models.x", "a.models.x.y", "a.models.z", "a.z"])
ROWS = st.tuples(
    st.sampled_from("fgh"), st.sampled_from([Record("value"), Record("function", "x")])
)
TABLES = st.dictionaries(MODULES, st.dictionaries(ROWS, st.integers(1, 63), min_size=1))


def only(table, kept):
    """The table as it was with these positions alone."""
    masks = (
        (module, row, sum((mask >> old & 1) << new for new, old in enumerate(kept)))
        for module, rows in table.items()
        for row, mask in rows.items()
    )
    found = {}
    for module, row, mask in masks:
        if mask:
            found.setdefault(module, {})[row] = mask
    return found


@given(TABLES, st.permutations(range(6)), st.booleans())
def test_releases_added_in_any_order_give_the_same_index(table, order, dense):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.zip")
        for count in (2, 3, 6):
            kept = sorted(order[:count])
            storage.extend(path, [RELEASES[each] for each in kept], only(table, kept), dense)
        file = storage.PackageFile(path)
        assert (file.releases, file.table()) == (RELEASES, table)
        assert set(file.defining("f")) == {e for e in table if any(n == "f" for n, _ in table[e])}
        assert set(file.modules("a.models")) == {e for e in table if e.startswith("a.models.")}
