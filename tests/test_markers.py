"""The quick evaluator agrees with packaging's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker

from hf_compat import markers
from hf_compat.errors import UsageError

COMPARISONS = st.one_of(
    st.builds(
        "{} {} '{}'".format,
        st.sampled_from(["python_version", "python_full_version"]),
        st.sampled_from(["<", "<=", "==", "!=", ">=", ">", "~=", "in"]),
        st.sampled_from(["3.9", "3.10", "3.11", "3.11.2", "4.0"]),
    ),
    st.sampled_from(
        [
            "python_full_version == '3.11.*'",
            'sys_platform=="linux"',
            "platform_machine != 'x86_64'",
            "'win' not in sys_platform",
            "'3.11' <= python_version",
            "os.name == 'nt'",
            "extra == 'A_b'",
            "extra != 'a-b'",
        ]
    ),
)
MARKERS = st.recursive(
    COMPARISONS,
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} and {}", "{} or {}", "({} or {})"]), inner, inner
    ),
    max_leaves=6,
)


@given(
    MARKERS, st.sampled_from(["3.10", "3.11"]), st.sampled_from(["linux-x86_64", "windows-arm64"])
)
def test_it_agrees_with_packaging(marker, python, platform):
    expected = Marker(marker).evaluate({**markers._values(python, platform), "extra": "a-b"})
    assert markers.holds(marker, python, platform, frozenset({"a-b"})) == expected


@pytest.mark.parametrize(
    "marker", ["os_name", "(os_name == 'a'", "os_name == 'a')", "os_name == 'a' and", "x == 'a'"]
)
def test_a_malformed_marker_is_refused(marker):
    with pytest.raises(UsageError):
        markers.holds(marker, "3.11", "linux-x86_64")
