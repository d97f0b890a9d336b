import csv
import gzip

import pytest

from tests.transfer.conftest import answers, load, stored, written

SAID = 'Say "café", then;\nstop'
BY_RESPONSE = [
    ["id", "timestamp", "vendi_score", "collapsed", "student", "response"],
    ["r1", "2026-06-28 09:30", "1.875", "false", "ada", SAID],
    ["r1", "2026-06-28 09:30", "1.875", "false", "zoë", "€5"],
    ["r2", "2026-06-29 09:30", "1.0", "true", "ada", "Four"],
    ["r2", "2026-06-29 09:30", "1.0", "true", "zoë", ""],
]
BY_BATCH = [
    ["id", "timestamp", "vendi_score", "collapsed", "students", "response_1", "response_2"],
    ["r1", "2026-06-28 09:30", "1.875", "false", "ada; zoë", SAID, "€5"],
    ["r2", "2026-06-29 09:30", "1.0", "true", "ada; zoë", "Four", ""],
]
EXPECTED = [
    ("r1", "2026-06-28T09:30:00Z", 1.875, False, [("ada", SAID), ("zoë", "€5")]),
    ("r2", "2026-06-29T09:30:00Z", 1.0, True, [("ada", "Four"), ("zoë", None)]),
]
GERMAN = {"1.875": "1,875", "1.0": "1", "true": "WAHR", "false": "FALSCH"} | {
    "2026-06-28 09:30": "28.06.2026 09:30",
    "2026-06-29 09:30": "29.06.2026 09:30",
}


def german(rows):
    translated = [[GERMAN.get(cell, cell) for cell in row] for row in rows]
    return written(translated, delimiter=";").encode("cp1252")


SAVED = {
    "plainly": written,
    "by German Excel": german,
    "as Unicode text": lambda rows: written(rows, delimiter="\t").encode("utf-16"),
    "with a byte order mark": lambda rows: written(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "with a separator hint": lambda rows: "sep=|\n" + written(rows, delimiter="|"),
    "under a title": lambda rows: written(
        [["[Draft] Response"], ["Prompt", "all", "v2"], [], *rows]
    ),
    "with empty rows": lambda rows: written([rows[0], [""] * 6, rows[1], [], *rows[2:], [" "]]),
    "with a typed header": lambda rows: written(
        [[f" {name.title().replace('_', ' ')}" for name in rows[0]], *rows[1:]]
    ),
    "with empty columns": lambda rows: written([["", *row, "", ""] for row in rows]),
    "with its header again": lambda rows: written([*rows[:2], rows[0], *rows[2:]]),
    "without the last line end": lambda rows: written(rows).rstrip(),
    "with gzip": lambda rows: gzip.compress(written(rows).encode()),
}


def facts(project):
    names = ("id", "timestamp", "vendi_score", "collapsed")
    return [(*(record[name] for name in names), answers(record)) for record in stored(project)]


@pytest.mark.parametrize("rows", [BY_RESPONSE, BY_BATCH], ids=["by response", "by batch"])
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_both_forms_are_read_however_they_were_saved(project, rows, save):
    assert load(project, save(rows)).counts == {"created": 2}
    assert facts(project) == EXPECTED
    assert load(project, written(rows)).counts == {"duplicates": 2}


def test_one_row_in_windows_1252_does_not_garble_a_sheet_in_utf_8(project):
    rows = [["id", "student", "response"], *([n, "ada", "At the café"] for n in range(20))]
    stray = written([[20, "ada", "At the café"]]).encode("cp1252")
    (rejection,) = load(project, written(rows).encode() + stray).rejections
    assert rejection.startswith("22: the row is not in the file's encoding")
    assert [answers(record) for record in stored(project)] == [[("ada", "At the café")]] * 20


def test_a_sheet_sorted_by_student_still_gives_whole_batches(project):
    load(project, written([BY_RESPONSE[0], *sorted(BY_RESPONSE[1:], key=lambda row: row[4])]))
    assert facts(project) == EXPECTED


def test_rows_under_merged_cells_belong_to_the_batch_above(project):
    rows = [[""] * 4 + row[4:] if row[4] == "zoë" else row for row in BY_RESPONSE]
    load(project, written(rows))
    assert facts(project) == EXPECTED


def test_without_ids_the_task_makes_the_batch(project):
    load(project, "prompt,student,response\nAdd,a,1\nHalve,a,2\nAdd,b,3\nHalve,b,4\n")
    assert [(record["prompt"], answers(record)) for record in stored(project)] == [
        ("Add", [("a", "1"), ("b", "3")]),
        ("Halve", [("a", "2"), ("b", "4")]),
    ]


def test_a_column_that_varies_within_a_batch_stays_with_each_response(project):
    load(project, "batch_id,student,response,Host,Tokens,tag:release\n1,a,x,h,5,v2\n1,b,y,h,7,v2\n")
    (record,) = stored(project)
    assert (record["id"], record["Host"], record["tags"]) == ("1", "h", {"release": "v2"})
    assert [phase["Tokens"] for phase in record["phase_responses"]] == ["5", "7"]


def test_smaller_batches_leave_their_last_numbered_columns_empty(project):
    load(project, "response 1,response 2,response 3,vendi score\nx,y,,\n,,,2\n")
    first, second = stored(project)
    assert answers(first) == [("student-1", "x"), ("student-2", "y")]
    assert "phase_responses" not in second


def test_lists_and_tags_are_read_as_pandas_and_people_write_them(project):
    rows = [["students", "phase_responses", "tags"], [["a", "b"], ["it's", None], "k: v; n=1"]]
    load(project, written(rows))
    (record,) = stored(project)
    assert answers(record) == [("a", "it's"), ("b", None)]
    assert record["tags"] == {"k": "v", "n": "1"}


def test_a_table_inside_an_answer_is_not_taken_for_the_header(project):
    answer = "Like so:\nid,student,prompt,response\n1,a,b,c"
    load(project, written([["response_1", "response_2"], [answer, "No"]]))
    assert answers(stored(project)[0]) == [("student-1", answer), ("student-2", "No")]


def test_a_single_column_keeps_its_decimal_commas(project):
    load(project, "vendi_score\n2,5\n")
    assert stored(project)[0]["vendi_score"] == 2.5


def test_an_apostrophe_is_kept_in_a_file_that_is_no_export(project):
    load(project, "response_1,response_2\n'=a', b\n")
    assert [text for _, text in answers(stored(project)[0])] == ["'=a'", " b"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,01/02/2026,2", 'timestamp: "01/02/2026" is ambiguous: write the date as YYYY-MM-DD'),
        ("x,46201.4,2", "looks like a spreadsheet's day number"),
        ("x,1.78264E+12,2", "has lost digits"),
        ("x,,2,5", "the row has 4 cells but the header has 3"),
        ('"x"y,,2', "text follows a closing quote"),
        ("x,,#DIV/0!", 'vendi_score: "#DIV/0!" is not a score'),
        ("Total,,4.5", "a row of totals"),
    ],
)
def test_a_doubtful_row_is_named_by_line_and_the_others_are_kept(project, row, cause):
    loaded = load(project, f'Title\nid,timestamp,vendi_score\n"a\nb",,2\n{row}\nc,,3\n')
    assert loaded.counts == {"created": 2, "rejected": 1}
    assert loaded.rejections[0].startswith("5: ")
    assert cause in loaded.rejections[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,domain,response\n1,x,a\n1,y,b\n", 'the rows of this batch disagree: "x" and "y"'),
        ("id,response\n1,a\n1,b, c\n1,d\n", "its whole batch is left out"),
        ("prompt,student,response\nAdd,a,1\nAdd,a,2\n", "give each batch an id"),
        ("student,response\na,1\nb,2\n", "an id column must tell the batches apart"),
        ("id,response,Response\n1,a,b\n", 'the column "response" twice'),
        ("id;response;latency_ms\n1;a;12.500\n", '"12.500" could be 12.5 or 12500'),
        ('id,response_1\n1,"open\n2,b\n', "never closed"),
        ("id,response_1,response_2\n1,cut he", "cut off"),
        ("timestamp,student,response\n2026-06-28 09:30,a,x\n2026-06-28 09:31,b,x\n", "add an id"),
        ("id,student,response\nA note,,\n", "neither a student nor a response"),
        ("id,student,response\nA note\n", "too few cells"),
        ("students,vendi_score\n" + "a|" * 257 + ",2\n", "limit of 256 students"),
        ("id,response\n" + "1,a\n" * 257, "limit of 256"),
    ],
    ids=lambda value: value[:30],
)
def test_a_batch_that_may_be_wrong_is_not_stored(project, text, cause):
    loaded = load(project, text)
    assert loaded.counts == {"rejected": 1}
    assert cause in loaded.rejections[0]


@pytest.mark.parametrize("rows", [BY_RESPONSE, BY_BATCH], ids=["by response", "by batch"])
def test_wherever_gzip_is_cut_no_part_of_a_batch_is_stored(project, rows):
    # Uncompressed, so that every byte of the text is a place to cut.
    data = gzip.compress(written(rows).encode(), compresslevel=0)
    for end in range(2, len(data)):
        assert load(project, data[:end]).counts["rejected"] >= 1
        assert facts(project) in (EXPECTED[:0], EXPECTED[:1], EXPECTED)
    assert facts(project)[0] == EXPECTED[0]
