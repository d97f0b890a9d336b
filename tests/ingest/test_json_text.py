import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.ingest import decoding
from dashboard.ingest.decoding import text_of
from dashboard.ingest.json_text import read_json

A, B, C = {"n": 1, "text": 'x ] } "\\'}, {"n": 2, "list": [{"deep": "é"}]}, {"n": 3}
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
records = st.lists(st.dictionaries(st.text(), json_values, max_size=3), max_size=4)


def read(data, size=7):
    data = data.encode() if isinstance(data, str) else data
    with patch.object(decoding, "CHUNK_BYTES", size):
        return ["error" if item.error else item.value for item in read_json(text_of(data))]


@given(
    records,
    st.sampled_from(["", "\n", "\r\n", "\r", "\n\n", " "]),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
)
def test_records_are_found_in_any_layout_and_encoding(found, separator, indent, encoding):
    def written(value):
        return json.dumps(value, indent=indent, ensure_ascii=False)

    text = separator.join([written(found), *map(written, found), written(found)])
    assert read(text.encode(encoding)) == found * 3


@pytest.mark.parametrize(
    "broken",
    ['{"n": ', '{"n": "cut', "garbage", '{"n": 1,}', "{'n': 1}", '{"n": {"m": 1} oops}', "}"],
)
def test_a_broken_line_costs_no_other(broken):
    assert read(f"{json.dumps(A)}\n{broken}\n{json.dumps(B)}\n") == [A, "error", B]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_broken_element_costs_no_other(indent):
    text = json.dumps([A, {"n": "BROKEN", "inner": [{"n": 9}]}, C], indent=indent)
    assert read(text.replace('"BROKEN"', "oops")) == [A, "error", C]


def test_an_array_that_is_cut_off_says_so():
    assert read(json.dumps([A, B])[:-1]) == [A, B, "error"]


def test_a_byte_that_is_not_utf8_costs_only_its_record():
    items = list(read_json(text_of(b'{"a": "caf\xe9"}\n{"n": 3}')))
    assert "0xE9" in str(items[0].error)
    assert items[1].value == C


def test_each_record_knows_its_line():
    text = f"\n{json.dumps(A, indent=1)}\n\nbad\n{json.dumps(C)}"
    assert [item.line for item in read_json([text])] == [2, 7, 8]


def test_a_record_larger_than_the_first_window_is_read_whole():
    large = {"text": "é\\\n" * 100_000}
    assert read(json.dumps([large, C]), 4096) == [large, C]


@given(st.text(alphabet='[]{}",:\\ \n\r1ae-\ufeff', max_size=60) | st.binary(max_size=60))
def test_any_input_ends_and_leaves_a_later_line_readable(noise):
    noise = noise.encode() if isinstance(noise, str) else noise
    assert read(b"    \n" + noise + b'\nend\n{"n": 3}')[-2:].count(C) == 1
