from hypothesis import given
from hypothesis import strategies as st

from dashboard.pages.short_names import shortened

PARTS = st.sampled_from(
    ["meta-llama/", "Llama-3.1-", "70B-", "8B-", "Instruct", "x" * 30, "…", "a"]
)


def test_names_that_start_alike_keep_where_they_differ():
    start = "accounts/fireworks/models/llama-"
    names = [f"{start}70b", f"{start}8b", "short", "a long name that is like no other"]
    assert list(shortened(names, 18).values()) == [
        "accoun…70b",
        "accoun…8b",
        "short",
        "a long name that …",
    ]


@given(st.lists(st.lists(PARTS, max_size=8).map("".join), max_size=12))
def test_different_names_never_look_the_same(names):
    short = shortened(names, 18)
    assert len({short[name] for name in names}) == len(set(names))
