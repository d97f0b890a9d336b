"""Parquet files that unpack to far more than their size. Low limits keep them small."""

import io

import pyarrow
import pytest
from pyarrow import parquet

from dashboard.common import limits
from dashboard.common.errors import Unreadable
from dashboard.transfer import formats
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats.parquet import page_sizes

MIB = 1 << 20


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_PART_BYTES", MIB)
    monkeypatch.setattr(limits, "PARQUET_PAGE_BYTES", 2 * MIB)


def packed(cells, **options):
    data = io.BytesIO()
    parquet.write_table(pyarrow.table({"output": cells}), data, compression="zstd", **options)
    data.seek(0)
    return data


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_a_giant_page_is_refused_before_any_row_is_read(use_dictionary):
    with pytest.raises(Unreadable, match="a page of the column output unpacks to 3 MiB"):
        formats.read(packed(["x" * 3 * MIB], use_dictionary=use_dictionary), Choices())


def test_a_list_whose_texts_repeat_each_other_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 8 * MIB)
    delta = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    with pytest.raises(Unreadable, match="without the encoding DELTA_BYTE_ARRAY"):
        formats.read(packed([["x" * 100_000] * 100], **delta), Choices())
    assert len(list(formats.read(packed([["a", "b"]] * 100, **delta), Choices()).rows)) == 100


def large_column(first_row):
    rows = [first_row, *([f"{n} " + "word " * 200] for n in range(3000))]
    return packed(rows, dictionary_pagesize_limit=MIB // 4, data_page_size=9999, write_batch_size=8)


def test_a_shared_text_in_a_large_column_is_refused_before_any_row_is_read():
    with pytest.raises(Unreadable, match=r"a part of the column output\S* unpacks to 95 MiB"):
        formats.read(large_column(["x" * 100_000] * 1000), Choices())


def test_a_large_column_that_shares_little_is_read_whole():
    assert len(list(formats.read(large_column(["x"] * 9), Choices()).rows)) == 3001


@pytest.mark.parametrize(
    "options", [{}, {"data_page_version": "2.0"}, {"write_page_checksum": True}], ids=str
)
def test_pages_add_up_to_what_the_library_declares_but_for_their_headers(options):
    texts = [f"{n:0100}" for n in range(5000)]
    data = packed(texts, use_dictionary=False, data_page_size=9999, **options)
    column = parquet.read_metadata(data).row_group(0).column(0)
    sizes = list(page_sizes(data, column))
    assert len(sizes) > 1
    assert 0 < column.total_uncompressed_size - sum(sizes) < 300 * len(sizes)
