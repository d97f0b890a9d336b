import json

from hypothesis import given
from hypothesis import strategies as st

from dashboard.common import json_size

texts = st.text(alphabet='\\"[]{},:aé🙂', max_size=6)
values = st.recursive(
    st.integers() | texts,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3)
        | st.dictionaries(texts, inner, min_size=1, max_size=3)
    ),
    max_leaves=10,
)


def keys_and_values(value):
    if isinstance(value, dict):
        return sum(2 + keys_and_values(item) for item in value.values())
    return sum(1 + keys_and_values(item) for item in value) if isinstance(value, list) else 0


@given(st.lists(values, min_size=1, max_size=3), st.integers(1, 9))
def test_json_is_measured_as_a_parser_would_count_it_however_it_is_cut(value, size):
    text, count = json.dumps(value, ensure_ascii=False), keys_and_values(value)

    def chunks(whole):
        return [whole[at : at + size] for at in range(0, len(whole), size)]

    assert json_size.extent(chunks(text + ' ["more", 1]')) == (len(text), count)
    assert json_size.extent(chunks(text[:-1])).length is None
    assert json_size.exceeds(count - 1, chunks(text))
    assert not json_size.exceeds(count, chunks(text))
