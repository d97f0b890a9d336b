import gzip
import io
import json
import sys

import pyarrow
import pytest
from pyarrow import parquet

from dashboard.common import limits
from tests.support.packed_files import workbook, zipped
from tests.support.records import collapsed, diverse
from tests.transfer.conftest import (
    batches,
    column,
    json_lines,
    load,
    stored,
    written,
)

DELTA = "DELTA_BYTE_ARRAY"
# It has to outlive whatever it has allocated.
WATCHED_POOL = pyarrow.proxy_memory_pool(pyarrow.default_memory_pool())
HEADER = ["question", "model", "output", "score"]
CELLS = [
    ["Add", "a", "1", 0.5],
    ["Halve", "a", "é", 1],
    ["Add", "b", "3", 0],
    ["Halve", "b", "4", 1],
]
ROWS = [dict(zip(HEADER, cells, strict=True)) for cells in CELLS]
BATCHES = [("Add", [("a", "1"), ("b", "3")]), ("Halve", [("a", "é"), ("b", "4")])]


def as_parquet(table):
    data = io.BytesIO()
    parquet.write_table(table, data, store_schema=False)
    return data.getvalue()


SAVED = {
    "CSV": written([HEADER, *CELLS]),
    "JSON Lines": json_lines(*ROWS),
    "an array": json.dumps(ROWS, indent=1),
    "under a key": json.dumps({"meta": {"n": [4]}, "records": ROWS, "after": [{"x": 1}]}, indent=1),
    "under a key, gzip": gzip.compress(json.dumps({"data": ROWS}).encode()),
    "pandas by column": json.dumps({c: {n: r[c] for n, r in enumerate(ROWS)} for c in HEADER}),
    "pandas by index": json.dumps(dict(enumerate(ROWS))),
    "pandas split": json.dumps({"columns": HEADER, "index": [0, 1, 2, 3], "data": CELLS}),
    "a list a column": json.dumps({name: [row[name] for row in ROWS] for name in HEADER}),
    "a workbook": workbook([["Results of May"], [], HEADER, *CELLS]),
    "Parquet": as_parquet(pyarrow.Table.from_pylist(ROWS)),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_one_table_gives_the_same_batches_in_every_format(project, saved):
    assert load(project, saved).counts == {"created": 2}
    assert batches(project) == BATCHES
    assert [column(record, "reward") for record in stored(project)] == [[0.5, 0], [1, 1]]
    assert load(project, SAVED["CSV"]).counts == {"duplicates": 2}


def test_run_records_are_read_from_under_a_key_and_from_a_frame(project):
    records = [diverse(), collapsed()]
    assert load(project, json.dumps({"records": records})).counts == {"created": 2}
    frame = {name: {n: each[name] for n, each in enumerate(records)} for name in records[0]}
    assert load(project, json.dumps(frame)).counts == {"duplicates": 2}


def test_a_lone_record_with_a_list_of_results_is_still_a_record(project):
    load(project, json.dumps({"results": [{"x": 1}], **diverse()}))
    assert stored(project)[0]["results"] == [{"x": 1}]


@pytest.mark.parametrize("name", ["phase_responses", "completions"])
def test_a_lone_record_of_equally_long_lists_is_no_frame(project, name):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Add"}]
    load(project, json.dumps({"prompt": asked, name: ["1", "2"]}))
    assert [column(record, "response") for record in stored(project)] == [["1", "2"]]


def test_a_document_may_be_larger_than_a_record(project):
    gap = " " * (limits.REQUEST_BYTES // 3)
    text = '{"records": [' + f",{gap}".join(map(json.dumps, ROWS)) + "]}"
    assert load(project, text).counts == {"created": 2}


def test_a_document_that_breaks_off_keeps_its_whole_records_and_says_so(project):
    loaded = load(project, json.dumps({"records": [diverse(), collapsed()]}, indent=1)[:-40])
    assert loaded.counts == {"created": 1, "rejected": 1}
    assert "the JSON document is cut off" in loaded.rejections[0]


def test_merged_cells_count_for_each_of_their_rows(project):
    rows = [["step", "prompt", "output"], [7, "Add", 1], [None, None, 2], [None, "Halve", 3]]
    merged = '<mergeCells><mergeCell ref="A2:A4"/><mergeCell ref="B2:B3"/></mergeCells>'
    load(project, workbook(rows, merged))
    assert [(each["step"], column(each, "response")) for each in stored(project)] == [
        (7, ["1", "2"]),
        (7, ["3"]),
    ]


def test_a_rejection_in_a_workbook_has_the_number_of_its_row(project):
    rows = [
        [],
        [],
        [None, "prompt", "output", "seed"],
        [None, "Add", "a", 1],
        [None, "Add", "b", "x"],
    ]
    assert load(project, workbook(rows)).rejections[0].startswith('5: seed: "x"')


def repeated_in_parquet():
    positions = pyarrow.array([0] * 100_000)
    texts = pyarrow.DictionaryArray.from_arrays(positions, ["x" * 100_000])
    return as_parquet(pyarrow.table({"prompt": positions, "output": texts}))


def shared_in_parquet(wrap, **options):
    texts = pyarrow.DictionaryArray.from_arrays([0] * 64, ["x" * (30 << 20)])
    data = io.BytesIO()
    table = pyarrow.table({"output": wrap(texts)})
    parquet.write_table(table, data, compression="zstd", **options)
    return data.getvalue()


SHARING = {
    "rows": lambda: shared_in_parquet(lambda texts: texts, store_schema=False),
    "rows of a dictionary type": lambda: shared_in_parquet(lambda texts: texts),
    "messages in one row": lambda: shared_in_parquet(
        lambda texts: pyarrow.ListArray.from_arrays(
            [0, 64], pyarrow.StructArray.from_arrays([texts], ["content"])
        ),
        store_schema=False,
    ),
}


@pytest.mark.parametrize("make", SHARING.values(), ids=SHARING)
def test_a_text_that_parquet_shares_is_refused_before_it_is_copied(project, make):
    data, usual = make(), pyarrow.default_memory_pool()
    pyarrow.set_memory_pool(WATCHED_POOL)
    try:
        loaded = load(project, data)
    finally:
        pyarrow.set_memory_pool(usual)
    assert loaded.counts == {"rejected": 1}
    assert "unpacks to 1,920 MiB, which is past the limit of 128 MiB" in loaded.rejections[0]
    assert 30 << 20 < WATCHED_POOL.max_memory() < 300 << 20


@pytest.mark.parametrize(
    "options",
    [{}, {"row_group_size": 7}, {"use_dictionary": False, "column_encoding": {"output": DELTA}}],
    ids=["shared", "small groups", "by differences"],
)
def test_parquet_with_long_texts_is_read_whole(project, monkeypatch, options):
    monkeypatch.setattr(limits, "UNPACKED_PART_BYTES", 100_000)
    rows = [{"prompt": f"Q{n // 2}", "output": f"{n} " + "word " * 200} for n in range(150)]
    data = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), data, **options)
    assert load(project, data.getvalue()).counts == {"created": 75}
    found = [text for record in stored(project) for text in column(record, "response")]
    assert sorted(found) == sorted(row["output"] for row in rows)


def test_a_parquet_column_of_json_is_read_as_its_values(project):
    asked = pyarrow.array([json.dumps([{"role": "user", "content": "Add"}])] * 2, pyarrow.json_())
    load(project, as_parquet(pyarrow.table({"prompt": asked, "output": ["1", "2"]})))
    assert [record["prompt"] for record in stored(project)] == ["Add"]


LISTS = "[]," * (limits.VALUES_A_RECORD // 2) + "[]"


@pytest.mark.parametrize("layout", ["{}\n{}\n{}\n", "[{},{},{}]"], ids=["lines", "array"])
def test_a_record_of_too_many_values_costs_no_other(project, layout):
    records = json.dumps(diverse()), f'{{"x":[{LISTS}]}}', json.dumps(collapsed())
    loaded = load(project, layout.format(*records))
    assert loaded.counts == {"created": 2, "rejected": 1}
    assert "past the limit of 3,000,000 keys and values" in loaded.rejections[0]


def test_a_file_of_anything_but_objects_is_not_read_to_its_end(project):
    assert "limit of 10,000 values in a row" in load(project, f"[{LISTS}]").rejections[-1]


REFUSED = {
    "one text merged over many rows": (
        lambda: workbook(
            [["prompt", "output"], ["x" * 2**20, 0], *([None, n] for n in range(200))],
            '<mergeCells><mergeCell ref="A2:A202"/></mergeCells>',
        ),
        "unpacks to 200 MiB, which is past the limit of 128 MiB",
    ),
    "many values in a cell": (lambda: f'phase_responses\n"[{LISTS}]"\n', "3,000,000 keys"),
    "many values in a sample": (
        lambda: zipped({"header.json": "{}", "samples/1_epoch_1.json": f"[{LISTS}]"}),
        "3,000,000 keys",
    ),
    "many values in a row": (
        lambda: as_parquet(pyarrow.table({"x": [[None] * (limits.VALUES_A_RECORD + 1)]})),
        "3,000,000 keys",
    ),
    "a far cell": (
        lambda: workbook([HEADER, '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>']),
        "past the limit of 5,000,000",
    ),
    "one text in many cells": (
        lambda: workbook(
            [f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 5000)],
            shared=f"<si><t>{'x' * 32_000}</t></si>",
        ),
        "past the limit of 128 MiB",
    ),
    "one text in many rows": (repeated_in_parquet, "past the limit of 2,048 MiB"),
    "a cut workbook": (lambda: SAVED["a workbook"][:-30], "cut off or damaged"),
    "a workbook without sheets": (lambda: zipped({"xl/workbook.xml": "<"}), "workbook is damaged"),
    "cut Parquet": (lambda: SAVED["Parquet"][:-30], "cut off or damaged"),
    "another archive": (lambda: zipped({"a.csv": "x"}), "unpack it"),
}


@pytest.mark.parametrize(("make", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_packed_file_that_is_damaged_or_too_large_stores_nothing(project, make, cause):
    loaded = load(project, make())
    assert loaded.counts == {"rejected": 1}
    assert cause in loaded.rejections[0]


@pytest.mark.parametrize("limit", ["UNPACKED_BYTES", "UNPACKED_PART_BYTES"])
def test_a_zipped_log_is_refused_by_the_sizes_that_it_declares(project, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1 << 20)
    log = zipped({"header.json": "{}", "samples/1_epoch_1.json": " " * (3 << 20)})
    assert "unpacks to 3 MiB, which is past the limit of 1 MiB" in load(project, log).rejections[0]


def test_without_its_extra_parquet_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "[parquet]" in load(project, SAVED["Parquet"]).rejections[0]
