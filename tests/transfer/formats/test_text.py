import gzip
import hashlib
import json
import zlib

import pytest

from dashboard.transfer import storing
from dashboard.transfer.duplicates import positions
from tests.support.records import collapsed, diverse, reference_file
from tests.transfer.conftest import json_lines, load, stored

RECORDS = [diverse(prompt="Café"), collapsed(), collapsed()]
LINES = json_lines(*RECORDS)


@pytest.mark.parametrize(
    ("name", "counts", "collapses"),
    [
        ("run_task.jsonl", {"created": 142}, 18),
        ("decision_log.json", {"created": 142, "skipped": 63}, 18),
    ],
)
def test_the_harness_files_give_their_known_counts_once(project, name, counts, collapses):
    data = reference_file(f"runs/{name}").read_bytes()
    assert load(project, data).counts == counts
    assert project.batches.filter(verdict="collapsed").count() == collapses
    assert load(project, data).counts["duplicates"] == counts["created"]


@pytest.mark.parametrize(
    "saved",
    [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        json.dumps(RECORDS, indent=2, sort_keys=True, ensure_ascii=False).encode(),
        gzip.compress(LINES.encode()),
        gzip.compress(LINES[:50].encode()) + gzip.compress(LINES[50:].encode()),
    ],
    ids=["windows", "utf-16", "array", "gzip", "two gzip members"],
)
def test_a_file_saved_another_way_holds_the_same_batches(project, saved):
    assert load(project, LINES).counts == {"created": 3}
    assert load(project, saved).counts == {"duplicates": 3}


def test_a_grown_file_adds_only_its_new_records_in_order(project, monkeypatch):
    monkeypatch.setattr(positions, "RECORDS_A_STEP", 2)
    load(project, LINES)
    grown = LINES + json_lines(collapsed(), diverse(domain="last"))
    assert load(project, grown).counts == {"created": 2, "duplicates": 3}
    assert [record["collapsed"] for record in stored(project)] == [False, True, True, True, False]


def test_the_same_record_after_other_records_is_a_new_batch(project):
    load(project, json_lines(diverse(), collapsed()))
    assert load(project, json_lines(diverse(domain="x"), collapsed())).counts == {"created": 2}


def test_each_rejection_names_its_line_and_costs_no_other_record(project):
    text = f'not json\n{json_lines(diverse())}\n{{"vendi_score": NaN}}\n{json_lines(collapsed())}'
    loaded = load(project, text)
    assert loaded.counts == {"created": 2, "rejected": 2}
    assert loaded.rejections[0].startswith("1: not valid JSON")
    assert loaded.rejections[1] == "4: vendi_score: NaN is not a score"


def test_records_that_share_a_line_are_told_apart_by_number(project):
    loaded = load(project, '[{"vendi_score": 2}, {"vendi_score": true}]')
    assert loaded.rejections == ["1: record 2: vendi_score: true is not a score"]


def test_a_cut_off_gzip_file_keeps_every_whole_record_and_says_so(project):
    records = [diverse(prompt=hashlib.sha512(bytes(n)).hexdigest()) for n in range(900)]
    cut = gzip.compress(json_lines(*records).encode())[:-3000]
    whole = zlib.decompressobj(31).decompress(cut).count(b"}\n")
    loaded = load(project, cut)
    assert 800 < whole < 900
    assert loaded.counts == {"created": whole, "rejected": 1}
    assert loaded.rejections == [
        f"{whole}: the gzip data is cut off; the records up to this line were read, and none after"
    ]
    assert load(project, json_lines(*records)).counts["created"] == 900 - whole


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04rest of a workbook", "cut off or damaged"),
        (b"name,age\nada,36\n", "no column is known to hold the responses"),
        (b"Dear reader\n", "neither JSON"),
        (b"\x1f\x8b\x08", "gzip data is cut off"),
        (b"\x1f\x8b\x07" + bytes(40), "gzip data is damaged"),
    ],
)
def test_a_file_of_another_kind_gets_one_message(project, data, cause):
    (rejection,) = load(project, data).rejections
    assert cause in rejection


@pytest.mark.parametrize(
    ("data", "cause"),
    [("", "is empty"), ("\n", "is empty"), ("[]", "is empty"), ("id,vendi_score\n", "no rows")],
)
def test_a_file_without_records_says_so(project, data, cause):
    (rejection,) = load(project, data).rejections
    assert cause in rejection


def test_a_rejection_cannot_steer_the_terminal():
    assert storing.Rejection(0, 3, "a\x1b[2J\nb").located("é\udcff") == r"é\udcff:3: a\x1b[2J\nb"
