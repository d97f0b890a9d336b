"""Small records that were once misread, through the whole of ingest."""

import json

import pytest

from tests.benchmarks.grades import grades_of, stored
from tests.support.records import reference_file


@pytest.mark.django_db
def test_no_case_is_graded_against_its_answer_sheet():
    lines = reference_file("cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if "correct" in case["want"]]
    batches, _ = stored([case["record"] for case in cases])
    assert list(map(grades_of, batches)) == [case["want"]["correct"] for case in cases]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("prompt", "expected", "right", "wrong"),
    [
        ("", "'a  b'", """{"answer": "'a  b'"}""", """{"answer": "'a b'"}"""),
        ("", "[go(n=1), go(n=2)]", "[go(n=2), go(n=1)]", "[go(n=1), go(n=3)]"),
        ("Q: 1+1?\nA: 2\n\nQ: 2+2?\nA:", 4, "4\n\nQ: 1+4?\nA: 5", "5\n\nQ: 1+3?\nA: 4"),
    ],
)
def test_ingest_reads_and_grades(prompt, expected, right, wrong):
    record = {"prompt": prompt, "expected": expected, "phase_responses": [right, wrong]}
    [batch], _ = stored([record])
    assert (batch.ideas, grades_of(batch)) == (2, [True, False])
